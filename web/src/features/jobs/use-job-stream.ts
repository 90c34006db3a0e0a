import { useEffect, useState } from "preact/hooks";
import { linkTo } from "../../shared/api/client";
import type { LogEvent, Step } from "../../shared/api/types";

/** One row of the log. */
export type LogLine = LogEvent & { id: number };

export interface JobStream {
  lines: LogLine[];
  steps: Map<number, Step>;
  connected: boolean;
}

/** A job's events. It reconnects after the last one that it has, so that no line is lost or doubled. */
export function useJobStream(id: string | undefined, onState: () => void): JobStream {
  const [stream, setStream] = useState<JobStream>({ lines: [], steps: new Map(), connected: true });
  useEffect(() => {
    if (!id) return;
    const lines: LogLine[] = [];
    const steps = new Map<number, Step>();
    let source: EventSource;
    let last = 0;
    let connected = true;
    let drawing = 0;
    let retrying = 0;
    const draw = (): void => {
      // Each drawing goes through all lines, so a long log is drawn less often.
      drawing ||= window.setTimeout(
        () => {
          drawing = 0;
          setStream({ lines: [...lines], steps: new Map(steps), connected });
        },
        120 + Math.min(lines.length / 100, 400),
      );
    };
    const take = (event: MessageEvent<string>): void => {
      last = Number(event.lastEventId);
      if (event.type === "log") {
        const entry: LogEvent = JSON.parse(event.data);
        // One row each, since the log's rows are all of one height.
        for (const message of entry.message.split("\n")) lines.push({ ...entry, message, id: lines.length });
      }
      if (event.type === "step") {
        const step: Step = JSON.parse(event.data);
        steps.set(step.id, step);
      }
      if (event.type === "end") source.close();
      if (event.type === "end" || event.type === "state") onState();
      draw();
    };
    const connect = (): void => {
      source = new EventSource(linkTo("GET /jobs/{id}/events", { path: { id }, query: { after: last } }));
      for (const type of ["log", "step", "state", "end"]) source.addEventListener(type, take);
      source.onopen = () => {
        connected = true;
        draw();
      };
      source.onerror = () => {
        source.close();
        connected = false;
        draw();
        retrying = window.setTimeout(connect, 1000);
      };
    };
    connect();
    return () => {
      source.close();
      clearTimeout(drawing);
      clearTimeout(retrying);
    };
  }, [id, onState]);
  return stream;
}
