import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { api, linkTo } from "../../shared/api/client";
import type { Channel } from "../../shared/api/types";
import { useResource } from "../../shared/api/use-resource";
import { ago, count, moment } from "../../shared/format";
import { ActionButton } from "../../shared/ui/action-button";
import { Table } from "../../shared/ui/layout";
import { Loaded } from "../../shared/ui/notices";
import { State } from "../../shared/ui/state";
import { ChannelForm, kindTitle } from "./channel-form";

function LastDelivery({ channel: { lastDelivery: last, waiting = 0 } }: { channel: Channel }): VNode {
  return (
    <>
      {last?.at ? (
        <>
          <State is={last.error ? "failed" : "ok"} /> {ago(last.at)}
          {last.error && `: ${last.error}.`}
        </>
      ) : (
        "None yet."
      )}
      {last?.failingSince && last.failingSince !== last.at && ` It has failed since ${moment(last.failingSince)}.`}
      {waiting > 0 && ` Waiting: ${count(waiting, "notification")}.`}
      {last?.givenUp && ` Given up: ${count(last.givenUp, "notification")}.`}
    </>
  );
}

export function NotificationsTab(): VNode {
  const channels = useResource("GET /channels", { everyMs: 10000 });
  const [edited, setEdited] = useState<Channel>();
  const finish = (): void => {
    setEdited(undefined);
    channels.reload();
  };
  return (
    <>
      <Loaded of={channels}>
        {(list) =>
          list.length > 0 && (
            <Table head={["Channel", "Kind", "Last delivery", "Actions"]}>
              {list.map((channel) => (
                <tr key={channel.name}>
                  <th scope="row">{channel.name}</th>
                  <td>{kindTitle(channel)}</td>
                  <td class="wrap">
                    <LastDelivery channel={channel} />
                  </td>
                  <td class="links">
                    <ActionButton
                      look="link"
                      run={() =>
                        api("POST /channels/{name}/test", { path: { name: channel.name } }).finally(channels.reload)
                      }
                    >
                      Send a test
                    </ActionButton>
                    <button type="button" class="link" onClick={() => setEdited(channel)}>
                      Edit
                    </button>
                    <ActionButton
                      look="link danger"
                      ask={`Remove the channel ${channel.name}?`}
                      run={() => api("DELETE /channels/{name}", { path: { name: channel.name } }).then(finish)}
                    >
                      Remove
                    </ActionButton>
                  </td>
                </tr>
              ))}
            </Table>
          )
        }
      </Loaded>
      <ChannelForm key={edited?.name} channel={edited} onDone={finish} />
      <p>
        Prometheus can read <a href={linkTo("GET /metrics")}>/api/v1/metrics</a> with a viewer's token.
      </p>
    </>
  );
}
