import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { ActionButton } from "../../shared/ui/action-button";
import { dropDraft, openDrafts } from "./drafts";
import { PRESETS } from "./presets";

/** Of that cluster, or with "" of new ones. */
export function DraftNotices({ cluster }: { cluster: string }): VNode {
  const [, setDropped] = useState("");
  const drafts = openDrafts().filter((draft) => draft.cluster === cluster);
  return (
    <>
      {drafts.map((draft) => (
        <div key={draft.at} class="notice row">
          <strong>
            {cluster
              ? "You have edits that are not applied yet."
              : `You have a definition that is not applied yet: ${PRESETS.find(({ id }) => draft.at.endsWith(`/${id}`))?.title}.`}
          </strong>
          <div class="actions">
            <ActionButton
              ask="Discard what you have written?"
              run={async () => {
                dropDraft(draft);
                setDropped(draft.at);
              }}
            >
              Discard
            </ActionButton>
            <a class="button" href={draft.at}>
              Go on with it
            </a>
          </div>
        </div>
      ))}
    </>
  );
}
