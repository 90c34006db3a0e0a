/** Unsaved text, kept for this tab so that it outlives a reload, an expired session, and leaving the editor. */
export interface Draft {
  /** "" for a new one. */
  cluster: string;
  text: string;
  base: number;
  /** The address of the view that it was written in. Each has a draft of its own. */
  at: string;
  /** Its plan waits for a second person or a window. It is kept in case that plan never starts. */
  submitted?: boolean;
}

const PREFIX = "draft:";

export function allDrafts(): Draft[] {
  return Object.keys(sessionStorage)
    .filter((key) => key.startsWith(PREFIX))
    .map((key): Draft => JSON.parse(sessionStorage.getItem(key) ?? "{}"));
}

export function openDrafts(): Draft[] {
  return allDrafts().filter((draft) => !draft.submitted);
}

export function saveDraft(draft: Draft): void {
  sessionStorage.setItem(PREFIX + draft.at, JSON.stringify(draft));
}

export function dropDraft({ at }: Draft): void {
  sessionStorage.removeItem(PREFIX + at);
}

/** Its plan was approved. */
export function settleDraft(text: string, started: boolean): void {
  for (const draft of allDrafts().filter((candidate) => candidate.text === text))
    if (started) dropDraft(draft);
    else saveDraft({ ...draft, submitted: true });
}

/** Closing the tab ends its drafts, so the browser asks first. */
export function guardDrafts(): void {
  window.addEventListener("beforeunload", (event) => openDrafts().length > 0 && event.preventDefault());
}
