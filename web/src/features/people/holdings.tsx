import type { VNode } from "preact";
import { useResource } from "../../shared/api/use-resource";
import { moment } from "../../shared/format";
import { useSummoned } from "../../shared/hooks";
import { Heading, Table } from "../../shared/ui/layout";
import { Loaded } from "../../shared/ui/notices";
import { Prose } from "../../shared/ui/text";

export function Holdings({ name }: { name: string }): VNode {
  return (
    <section class="stack" ref={useSummoned<HTMLElement>()}>
      <Heading title={`What ${name} still holds`} />
      <Loaded of={useResource("GET /users/{name}/holdings", { path: { name } })}>
        {(list) =>
          list.length ? (
            <Table head={["What", "Of", "Since", "Until", "To end it"]}>
              {list.map((held) => (
                <tr key={`${held.subject} ${held.what}`}>
                  <th scope="row" class="wrap">
                    {held.what}
                  </th>
                  <td>{held.subject}</td>
                  <td>{moment(held.since)}</td>
                  <td>{held.until ? moment(held.until) : "No end"}</td>
                  <td class="wrap">
                    <Prose>{held.cure}</Prose>
                  </td>
                </tr>
              ))}
            </Table>
          ) : (
            <p class="card note">No credential or secret from Slipway that works without their account.</p>
          )
        }
      </Loaded>
    </section>
  );
}
