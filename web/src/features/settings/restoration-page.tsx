import { Fragment, type VNode } from "preact";
import { api } from "../../shared/api/client";
import type { Restoration } from "../../shared/api/types";
import { useResource } from "../../shared/api/use-resource";
import { moment } from "../../shared/format";
import { useMay } from "../../shared/session";
import { Form } from "../../shared/ui/form";
import { Empty, Heading, Page } from "../../shared/ui/layout";
import { Loaded, Problems } from "../../shared/ui/notices";
import { State } from "../../shared/ui/state";
import { Prose } from "../../shared/ui/text";
import { Changes } from "../plans/changes";

/** Shown above every other page until an admin has accepted the restore. */
export function HeldNotice(): VNode {
  return (
    <div class="notice row warn">
      <div>
        <strong>This appliance was restored from a backup.</strong>
        <p>It runs no job or schedule until an admin has reviewed what differs.</p>
      </div>
      {useMay("admin") && (
        <a class="button" href="/restoration">
          Review
        </a>
      )}
    </div>
  );
}

function Twin({ twin }: { twin: NonNullable<Restoration["twin"]> }): VNode {
  if (twin.url)
    return (
      <div class="notice bad" role="alert">
        <strong>The appliance that made the backup still runs at {twin.url}.</strong>
        <p>Turn it off. Two appliances must not look after the same clusters.</p>
      </div>
    );
  return (
    <p>
      {twin.asked.length
        ? `The appliance that made it does not answer at ${twin.asked.join(" or ")}.`
        : "The backup does not say where its appliance ran. Make sure that it is off."}
    </p>
  );
}

function Review({ review }: { review: Restoration }): VNode {
  const accept = async (): Promise<void> => {
    await api("POST /restoration/acceptance", { body: { seen: review.seen } });
    location.assign("/");
  };
  return (
    <>
      <p>The backup was made on {moment(review.made ?? "")}. Slipway has compared it with what exists now.</p>
      {review.twin && <Twin twin={review.twin} />}
      {review.clusters?.map((cluster) => (
        <Fragment key={cluster.name}>
          <Heading title={cluster.name}>
            <State is={cluster.health} />
          </Heading>
          <p>
            <Prose>{cluster.summary}</Prose>
          </p>
          <Problems list={cluster.problems} />
          {cluster.drift.length > 0 && (
            <p>
              {cluster.problems.some(({ severity }) => severity === "error")
                ? "The backup's definition of it cannot be applied. It differs in this:"
                : "Applying the backup's definition of it would do this:"}
            </p>
          )}
          <Changes list={cluster.drift} />
        </Fragment>
      ))}
      {!!review.problems?.length && <Heading title="On the sites" />}
      <Problems list={review.problems ?? []} />
      <Form title="Go on" submit="Let jobs and schedules run again" run={accept}>
        <p>This changes no cluster. Afterwards, apply each cluster's current definition to take back its nodes.</p>
      </Form>
    </>
  );
}

export function RestorationPage(): VNode {
  return (
    <Page title="What differs from the backup">
      <Loaded of={useResource("GET /restoration")}>
        {(review) =>
          review.held ? (
            <Review review={review} />
          ) : (
            <Empty title="No restored backup waits to be accepted">
              <a href="/">Go to the clusters</a>
            </Empty>
          )
        }
      </Loaded>
    </Page>
  );
}
