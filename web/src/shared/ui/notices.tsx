import type { ComponentChildren, VNode } from "preact";
import { type ApiError, inPeoplesWords } from "../api/client";
import type { Problem } from "../api/types";
import type { Resource } from "../api/use-resource";
import { clock, withLocalTimes } from "../format";
import { State } from "./state";
import { Prose } from "./text";

export function Failure({ error }: { error?: ApiError }): VNode | null {
  if (!error) return null;
  return (
    <div class="notice bad" role="alert">
      <strong>{error.status === 400 ? inPeoplesWords(error).message : withLocalTimes(error.message)}</strong>
      {error.hint && (
        <p>
          <Prose>{error.hint}</Prose>
        </p>
      )}
    </div>
  );
}

export function Loaded<T>({
  of,
  children,
}: {
  of: Omit<Resource<T>, "reload">;
  children: (data: T) => ComponentChildren;
}): VNode {
  return (
    <>
      <Failure error={of.error} />
      {of.error && of.seen && <p class="notice warn">What you see is from {clock(of.seen)}, and may be out of date.</p>}
      {of.data !== undefined
        ? children(of.data)
        : !of.error && (
            <p class="loading" role="status">
              Loading…
            </p>
          )}
    </>
  );
}

export function Problems({ list, onPick }: { list: Problem[]; onPick?: (problem: Problem) => void }): VNode {
  return (
    <>
      {list.map((problem) => (
        <div key={problem.path + problem.message} class={`notice ${problem.severity === "error" ? "bad" : "warn"}`}>
          <div class="row">
            <State is={problem.severity} />
            {onPick && problem.line > 0 && (
              <button type="button" class="link" onClick={() => onPick(problem)}>
                Line {problem.line}
                {problem.path && `: ${problem.path}`}
              </button>
            )}
          </div>
          <strong>
            <Prose>{problem.message}</Prose>
          </strong>
          <p>
            <Prose>{problem.hint}</Prose>
          </p>
        </div>
      ))}
    </>
  );
}
