import type { VNode } from "preact";

const TONES: Record<string, string> = {
  good: "healthy ready succeeded done ok online passed deployed stored valid active copied",
  busy: "running cancelling starting working",
  warn: "degraded incomplete not-ready unknown warning paused expiring invited cordoned maintenance drained",
  bad: "down failed missing refused offline lost removed error expired",
};
const SHAPES: Record<string, string> = { good: "✓", busy: "", warn: "!", bad: "✕", idle: "–" };

export function toneOf(state: string): string {
  return Object.keys(TONES).find((name) => TONES[name]?.split(" ").includes(state)) ?? "idle";
}

/** A state by shape and word as well as colour. */
export function State({ is, tone = toneOf(is) }: { is: string; tone?: string }): VNode {
  return (
    <span class={`state ${tone}`}>
      <i aria-hidden="true">{SHAPES[tone]}</i>
      {is.replace("-", " ")}
    </span>
  );
}
