import type { VNode } from "preact";
import { clock, duration } from "../../shared/format";
import { useNow } from "../../shared/hooks";

function Age({ since }: { since: string }): VNode {
  return <>{duration(useNow() - Date.parse(since))}</>;
}

/** Says how old an answer is when no newer one came in time. */
export function Stale({ what, of }: { what: string; of?: { stale?: boolean; checked?: string | null } }): VNode | null {
  if (!of?.stale) return null;
  return (
    <div class="notice warn">
      {of.checked ? (
        <p>
          {what} as last seen at {clock(of.checked)}, <Age since={of.checked} /> ago. Slipway is waiting for a newer
          answer.
        </p>
      ) : (
        <p>Slipway is waiting for the first answer.</p>
      )}
    </div>
  );
}
