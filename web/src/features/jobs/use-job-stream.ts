import { useEffect, useState } from "preact/hooks";
import { linkTo } from "../../shared/api/client";
import type { LogEvent, Step } from "../../shared/api/types";

/** One row of the log. */
export type LogLine = LogEvent & { id: string };

interface Events {
  lines: LogLine[];
  steps: Map<number, Step>;
}

export interface JobStream extends Events {
  connected: boolean;
  /** False while the start of a long log is still on its way. */
  whole: boolean;
}

/** So many of the newest events come first, since the log opens at its end. */
const TAIL = 300;
/** The rest keeps the browser busy, so it waits until the end is on the screen. */
const EARLIER_AFTER_MS = 500;

function add({ lines, steps }: Events, { type, data, lastEventId }: MessageEvent<string>): void {
  if (type === "log") {
    const entry: LogEvent = JSON.parse(data);
    // One row each, since the log's rows are all of one height.
    for (const [row, message] of entry.message.split("\n").entries())
      lines.push({ ...entry, message, id: `${lastEventId}.${row}` });
  }
  if (type === "step") {
    const step: Step = JSON.parse(data);
    steps.set(step.id, step);
  }
}

/** Reconnects after the last event that it has, so that none is lost or doubled. Returns what stops it. */
function subscribe(
  id: string,
  tail: number | undefined,
  onEvent: (event: MessageEvent<string>) => void,
  onConnection?: (connected: boolean) => void,
): () => void {
  let source: EventSource;
  let after = 0;
  let retrying = 0;
  const connect = (): void => {
    source = new EventSource(linkTo("GET /jobs/{id}/events", { path: { id }, query: after ? { after } : { tail } }));
    for (const type of ["log", "step", "state", "end"])
      source.addEventListener(type, (event) => {
        after = Number(event.lastEventId);
        if (type === "end") source.close();
        onEvent(event);
      });
    source.onopen = () => onConnection?.(true);
    source.onerror = () => {
      source.close();
      onConnection?.(false);
      retrying = window.setTimeout(connect, 1000);
    };
  };
  connect();
  return () => {
    source.close();
    clearTimeout(retrying);
  };
}

export function useJobStream(id: string | undefined, onState: () => void): JobStream {
  const [stream, setStream] = useState<JobStream>({ lines: [], steps: new Map(), connected: true, whole: true });
  useEffect(() => {
    if (!id) return;
    const known: JobStream = { lines: [], steps: new Map(), connected: true, whole: true };
    let first = 0;
    let drawing = 0;
    let fetching = 0;
    let stopEarlier: (() => void) | undefined;
    const fetchEarlier = (): void => {
      const earlier: Events = { lines: [], steps: new Map() };
      stopEarlier = subscribe(id, undefined, (event) => {
        add(earlier, event);
        if (Number(event.lastEventId) < first - 1) return;
        stopEarlier?.();
        known.lines = earlier.lines.concat(known.lines);
        known.steps = new Map([...earlier.steps, ...known.steps]);
        known.whole = true;
        draw();
      });
    };
    const draw = (): void => {
      // Each drawing goes through all lines, so a long log is drawn less often.
      drawing ||= window.setTimeout(
        () => {
          drawing = 0;
          setStream({ ...known, lines: [...known.lines], steps: new Map(known.steps) });
          if (!known.whole) fetching ||= window.setTimeout(fetchEarlier, EARLIER_AFTER_MS);
        },
        120 + Math.min(known.lines.length / 100, 400),
      );
    };
    const take = (event: MessageEvent<string>): void => {
      if (!first) {
        first = Number(event.lastEventId);
        known.whole = first === 1;
      }
      add(known, event);
      if (event.type === "end" || event.type === "state") onState();
      draw();
    };
    const stop = subscribe(id, TAIL, take, (connected) => {
      known.connected = connected;
      draw();
    });
    return () => {
      stop();
      stopEarlier?.();
      clearTimeout(drawing);
      clearTimeout(fetching);
    };
  }, [id, onState]);
  return stream;
}
