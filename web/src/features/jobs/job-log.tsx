import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Step } from "../../shared/api/types";
import { clock, count } from "../../shared/format";
import { saveFile } from "../../shared/save-file";
import { Heading } from "../../shared/ui/layout";
import type { LogLine } from "./use-job-stream";

/** As in the style sheet. Only the rows in sight exist, so a log of any length scrolls alike. */
const ROW = 20;
const WINDOW = 100;

export interface Filter {
  node?: string;
  step?: number;
}

export const owner = (item: { node: string | null }): string => item.node ?? "cluster";

export function JobLog({
  id,
  lines,
  whole,
  steps,
  filter,
  onFilter,
}: {
  id: string;
  lines: LogLine[];
  whole: boolean;
  steps: Step[];
  filter: Filter;
  onFilter: (filter: Filter) => void;
}): VNode {
  const [search, setSearch] = useState("");
  const [top, setTop] = useState(0);
  const [following, setFollowing] = useState(true);
  const box = useRef<HTMLDivElement>(null);
  const shown = useMemo(() => {
    const wanted = search.toLowerCase();
    return lines.filter(
      (line) =>
        (!filter.node || owner(line) === filter.node) &&
        (!filter.step || line.step === filter.step) &&
        (!wanted || line.message.toLowerCase().includes(wanted)),
    );
  }, [lines, filter, search]);
  useLayoutEffect(() => {
    if (following) box.current?.scrollTo({ top: shown.length * ROW });
  }, [following, shown.length]);
  const noteScroll = ({
    currentTarget: { scrollTop, scrollHeight, clientHeight },
  }: {
    currentTarget: HTMLElement;
  }): void => {
    setTop(Math.floor(scrollTop / ROW));
    setFollowing(scrollHeight - scrollTop - clientHeight < 2 * ROW);
  };
  const first = Math.max(0, Math.min(following ? shown.length : top - WINDOW / 4, shown.length - WINDOW));
  const download = (): void =>
    saveFile(`job-${id}.log`, lines.map((line) => `${line.at} ${owner(line)} ${line.message}\n`).join(""));
  return (
    <>
      <Heading title="Log">
        <small>{whole ? count(shown.length, "line") : "Earlier lines are loading"}</small>
        {!following && (
          <button type="button" onClick={() => setFollowing(true)}>
            Follow
          </button>
        )}
        <select
          aria-label="Node"
          value={filter.node ?? ""}
          onChange={(event) => onFilter({ node: event.currentTarget.value })}
        >
          <option value="">All nodes</option>
          {[...new Set(steps.map(owner))].map((name) => (
            <option key={name}>{name}</option>
          ))}
        </select>
        {filter.node && (
          <select
            aria-label="Step"
            value={filter.step ?? 0}
            onChange={(event) => onFilter({ ...filter, step: Number(event.currentTarget.value) })}
          >
            <option value={0}>All steps</option>
            {steps.map(
              (step) =>
                owner(step) === filter.node && (
                  <option key={step.id} value={step.id}>
                    {step.title}
                  </option>
                ),
            )}
          </select>
        )}
        <input
          type="search"
          placeholder="Search"
          aria-label="Search the log"
          value={search}
          onInput={(event) => setSearch(event.currentTarget.value)}
        />
        <button type="button" disabled={!whole} onClick={download}>
          Download
        </button>
      </Heading>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it */}
      <div class="card log" role="log" aria-label="Log" aria-live="off" tabIndex={0} ref={box} onScroll={noteScroll}>
        <div style={{ height: `${shown.length * ROW}px`, paddingTop: `${first * ROW}px` }}>
          {shown.slice(first, first + WINDOW).map((line) => (
            <div key={line.id} class={line.level === "error" ? "bad" : ""}>
              <time>{clock(line.at)}</time>
              <b>{owner(line)}</b>
              {line.message}
            </div>
          ))}
        </div>
        {!shown.length && <small>No lines.</small>}
      </div>
    </>
  );
}
