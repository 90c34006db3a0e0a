import { useCallback, useEffect, useState } from "preact/hooks";
import { type AnyParts, type ApiError, send, urlOf } from "./client";
import type { Answer, GetRoute, LastArgument, RequestParts } from "./routes";

export interface Resource<T> {
  data?: T;
  error?: ApiError;
  /** When `data` came. */
  seen?: string;
  /** While a `reload` is under way. */
  reloading?: boolean;
  reload: () => void;
}

const POLL_PATIENCE = 20_000;
const LONG_ABSENCE = 60_000;

/** Asking again will not change it. */
export const isFinal = (error?: ApiError): boolean => error?.status === 403 || error?.status === 404;

/**
 * A route's answer, asked for again `everyMs` if that is given, and not at all while `parts` is null.
 * Keeps the last answer while it asks again, so that a page does not flicker.
 */
export function useResource<R extends GetRoute>(
  route: R,
  ...[parts]: LastArgument<RequestParts<R> & { everyMs?: number }, null>
): Resource<Answer<R>> {
  const url = parts === null ? null : urlOf(route, parts as AnyParts | undefined);
  return useUrl(url, parts?.everyMs ?? 0);
}

function useUrl<T>(url: string | null, everyMs: number): Resource<T> {
  const [state, setState] = useState<{ url?: string; round?: number } & Omit<Resource<T>, "reload">>({});
  const [round, setRound] = useState(0);
  useEffect(() => {
    if (!url) return;
    let current = round >= 0;
    let timer = 0;
    const load = async (): Promise<void> => {
      const outcome = await send("GET", url, undefined, everyMs ? AbortSignal.timeout(POLL_PATIENCE) : undefined).then(
        (data) => ({ data: data as T, error: undefined, seen: new Date().toISOString() }),
        (error: ApiError) => ({ error }),
      );
      if (!current) return;
      setState((last) => ({ ...(last.url === url ? last : {}), url, round, ...outcome }));
      if (everyMs && !isFinal(outcome.error)) timer = window.setTimeout(poll, everyMs);
    };
    const poll = (): void => {
      if (document.hidden) timer = window.setTimeout(poll, 1000);
      else void load();
    };
    void load();
    return () => {
      current = false;
      clearTimeout(timer);
    };
  }, [url, everyMs, round]);
  const reload = useCallback(() => setRound((last) => last + 1), []);
  // What is not polled is asked for again when someone comes back to the tab.
  useEffect(() => {
    let left = Date.now();
    const notice = (): void => {
      if (document.hidden) left = Date.now();
      else if (!everyMs && Date.now() - left > LONG_ABSENCE) reload();
    };
    document.addEventListener("visibilitychange", notice);
    return () => document.removeEventListener("visibilitychange", notice);
  }, [everyMs, reload]);
  return { ...(state.url === url ? { ...state, reloading: state.round !== round } : {}), reload };
}
