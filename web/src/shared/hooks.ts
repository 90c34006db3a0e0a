import type { RefObject } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { ApiError } from "./api/client";
import type { Resource } from "./api/use-resource";

/** The outcome of work that is done once for each `key`. */
export function useOutcome<T>(key: string, work: () => Promise<T>): Omit<Resource<T>, "reload"> {
  const [state, setState] = useState<{ key?: string; data?: T; error?: ApiError }>({});
  const latest = useRef({ key, work });
  latest.current = { key, work };
  useEffect(() => {
    const settle = (outcome: object): unknown => latest.current.key === key && setState({ key, ...outcome });
    latest.current.work().then(
      (data) => settle({ data }),
      (error: ApiError) => settle({ error }),
    );
  }, [key]);
  return state.key === key ? state : {};
}

export interface Action {
  busy: boolean;
  error?: ApiError;
  /** An event handler that runs the work. */
  on: (work: () => Promise<unknown>) => (event?: Event) => void;
}

export function useAction(): Action {
  const [state, setState] = useState<{ busy: boolean; error?: ApiError }>({ busy: false });
  const on: Action["on"] = (work) => (event) => {
    event?.preventDefault();
    // A busy button stays enabled, so that it keeps the focus.
    if (state.busy) return;
    setState({ busy: true });
    work().then(
      () => setState({ busy: false }),
      (error: Error) =>
        setState({ busy: false, error: error instanceof ApiError ? error : new ApiError(error.message, 0) }),
    );
  };
  return { ...state, on };
}

/** For what appears on a click elsewhere on the page: it comes into sight, and takes the focus. */
export function useSummoned<T extends HTMLElement>(summoned = true): RefObject<T> {
  const element = useRef<T>(null);
  useEffect(() => {
    if (!summoned) return;
    element.current?.scrollIntoView({ block: "center" });
    element.current
      ?.querySelector<HTMLElement>("input:not([readonly]), select, textarea, button")
      ?.focus({ preventScroll: true });
  }, [summoned]);
  return element;
}

export function useNow(): number {
  const [now, setNow] = useState(Date.now());
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  return now;
}
