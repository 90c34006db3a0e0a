import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { api } from "../../shared/api/client";
import { useResource } from "../../shared/api/use-resource";
import { moment } from "../../shared/format";
import { ActionButton } from "../../shared/ui/action-button";
import { type Fields, Form } from "../../shared/ui/form";
import { Area, Input } from "../../shared/ui/inputs";
import { Table } from "../../shared/ui/layout";
import { Loaded } from "../../shared/ui/notices";

export function SecretsTab(): VNode {
  const secrets = useResource("GET /secrets", { everyMs: 30_000 });
  const [replaced, setReplaced] = useState<string>();
  const store = ({ name = "", value = "" }: Fields): Promise<void> => {
    // A key needs its last line break, and a password must not have one.
    const text = value.trim().includes("\n") ? `${value.trim()}\n` : value.replace(/\n+$/, "");
    return api("PUT /secrets/{name}", { path: { name }, query: { create: !replaced }, body: { value: text } }).then(
      () => {
        setReplaced(undefined);
        secrets.reload();
      },
    );
  };
  return (
    <>
      <Loaded of={secrets}>
        {(list) =>
          list.length > 0 && (
            <Table head={["Secret", "Set", "Used by", "Actions"]}>
              {list.map(({ name, updated, author, clusters }) => (
                <tr key={name}>
                  <th scope="row">{name}</th>
                  <td>
                    {moment(updated)} by {author}
                  </td>
                  <td>{clusters.join(", ") || "No cluster"}</td>
                  <td class="links">
                    <button type="button" class="link" onClick={() => setReplaced(name)}>
                      Replace
                    </button>
                    <ActionButton
                      look="link danger"
                      ask={`Remove the secret ${name}?`}
                      run={() => api("DELETE /secrets/{name}", { path: { name } }).then(secrets.reload)}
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
      <Form
        key={replaced}
        title={replaced ? `Replace ${replaced}` : "Store a secret"}
        clears
        look="primary"
        submit={replaced ? "Replace the secret" : "Store the secret"}
        run={store}
        onCancel={replaced ? () => setReplaced(undefined) : undefined}
      >
        <p>
          Git keys and chart values that definitions refer to by name, as <code>sshKey: NAME</code> or{" "}
          <code>{"{$secret: NAME}"}</code>. A value is never shown again.
        </p>
        <Input
          label="Secret name"
          name="name"
          required
          placeholder="deploy-key"
          defaultValue={replaced}
          readOnly={!!replaced}
        />
        <Area label="Secret value" name="value" required autocomplete="off" />
      </Form>
    </>
  );
}
