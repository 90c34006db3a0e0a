import type { Answer, GetRoute, LastArgument, RequestParts, Route } from "./routes";
import type { Plan, ProblemDocument, Session } from "./types";

export class ApiError extends Error {
  readonly plan?: Plan;
  readonly code?: string;
  readonly field?: string;

  constructor(
    message: string,
    readonly status: number,
    readonly hint?: string,
    more: Pick<ProblemDocument, "plan" | "code" | "field"> = {},
  ) {
    super(message);
    ({ plan: this.plan, code: this.code, field: this.field } = more);
  }
}

/** With the field's label in the place of its name in the API. */
export function inPeoplesWords(error: ApiError, label?: string): ApiError {
  const { field, message } = error;
  if (!field || !message.startsWith(`${field} `)) return error;
  const name = (/(\w+)(\[\d+])?$/.exec(field)?.[1] ?? field).replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`);
  const words = label ?? name.replace(/^./, (first) => first.toUpperCase());
  return new ApiError(words + message.slice(field.length), error.status, error.hint, error);
}

let csrfToken = "";

/** Fires when the server no longer knows the session. */
export const SIGNED_OUT = "slipway-signed-out";

export function adoptSession(session: Session): Session {
  csrfToken = session.csrfToken ?? "";
  return session;
}

export interface AnyParts {
  path?: Record<string, string | number>;
  query?: object;
  body?: unknown;
}

/** Unchecked. Views use `api`, `useResource` and `linkTo`. */
export function urlOf(route: Route, { path = {}, query = {} }: AnyParts = {}): string {
  const filled = route
    .replace(/^\w+ /, "")
    .replace(/{(\w+)}/g, (_, name: string) => encodeURIComponent(path[name] ?? ""));
  const given = query instanceof URLSearchParams ? [...query] : Object.entries(query);
  const search = String(new URLSearchParams(given.filter(([, value]) => value !== undefined)));
  return `/api/v1${filled}${search && `?${search}`}`;
}

/** Unchecked, like `urlOf`. */
export async function send(method: string, url: string, body?: unknown, signal?: AbortSignal): Promise<unknown> {
  const response = await fetch(url, {
    signal,
    method,
    headers: { "Content-Type": "application/json", "X-CSRF-Token": csrfToken },
    body: body === undefined ? undefined : JSON.stringify(body),
  }).catch(() => {
    throw new ApiError("Slipway does not answer.", 0, "Check that the server runs. Jobs go on when it is back.");
  });
  const answer: unknown = await response.json().catch(() => null);
  if (signal?.aborted) throw new ApiError("Slipway does not answer.", 0);
  if (response.status === 401) window.dispatchEvent(new Event(SIGNED_OUT));
  if (response.ok) return answer;
  const problem = answer as ProblemDocument | null;
  throw new ApiError(problem?.detail ?? response.statusText, response.status, problem?.hint, problem ?? {});
}

/** Calls a route, as in `api("PUT /secrets/{name}", { path: { name }, body: { value } })`. Rejects with an ApiError. */
export function api<R extends Route>(route: R, ...[parts]: LastArgument<RequestParts<R>>): Promise<Answer<R>> {
  const given = parts as AnyParts | undefined;
  return send(route.slice(0, route.indexOf(" ")), urlOf(route, given), given?.body) as Promise<Answer<R>>;
}

/** The address of a download or an event stream. */
export function linkTo<R extends GetRoute>(route: R, ...[parts]: LastArgument<RequestParts<R>>): string {
  return urlOf(route, parts as AnyParts | undefined);
}
