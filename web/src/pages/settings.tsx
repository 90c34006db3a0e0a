import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { api } from "../api";
import { fieldsOf, moment } from "../format";
import { useAction, useResource } from "../hooks";
import type { Token } from "../types";
import { Failure, Input, Loaded, Page, Shell, Table } from "../ui";
import { Secrets } from "./secrets";

function Tokens(): VNode {
  const tokens = useResource<Token[]>("/tokens");
  const [secret, setSecret] = useState("");
  const action = useAction();
  const create = async (event: Event): Promise<void> => {
    const { name, days } = fieldsOf(event);
    setSecret(
      (await api<{ token: string }>("POST", "/tokens", { name, expiresInDays: Number(days) || undefined })).token,
    );
    tokens.reload();
  };
  return (
    <>
      <form class="card form" onSubmit={(event) => action.on(() => create(event))(event)}>
        <h2>API tokens</h2>
        <p>
          For the command line and the <a href="/api/v1/openapi.json">API</a>. A token can do all that you can.
        </p>
        <Input label="Token name" name="name" required placeholder="laptop" />
        <Input
          label="Days until it expires"
          name="days"
          type="number"
          min={1}
          max={3650}
          defaultValue="90"
          help="Empty for never."
        />
        <Failure error={action.error} />
        <button type="submit" disabled={action.busy}>
          Create a token
        </button>
        {secret && (
          <>
            <strong>Copy it now. It is not shown again.</strong>
            <Shell
              text={`export SLIPWAY_URL=${location.origin}\nexport SLIPWAY_TOKEN=${secret}\n# With the self-signed certificate: a copy of tls.crt from the server's data folder\nexport SLIPWAY_CACERT=tls.crt`}
            />
          </>
        )}
      </form>
      <Loaded of={tokens}>
        {(list) =>
          list.length > 0 && (
            <Table head={["Token", "Created", "Expires", "Actions"]}>
              {list.map((token) => (
                <tr key={token.id}>
                  <th scope="row">{token.name}</th>
                  <td>{moment(token.created)}</td>
                  <td>{token.expires ? moment(token.expires) : "never"}</td>
                  <td>
                    <button
                      type="button"
                      class="link"
                      onClick={action.on(() => api("DELETE", `/tokens/${token.id}`).then(tokens.reload))}
                    >
                      Revoke
                    </button>
                  </td>
                </tr>
              ))}
            </Table>
          )
        }
      </Loaded>
    </>
  );
}

function Password(): VNode {
  const [changed, setChanged] = useState(false);
  const action = useAction();
  const change = async (event: Event): Promise<void> => {
    setChanged(false);
    await api("PUT", "/password", fieldsOf(event));
    (event.target as HTMLFormElement).reset();
    setChanged(true);
  };
  return (
    <form class="card form" onSubmit={(event) => action.on(() => change(event))(event)}>
      <h2>Password</h2>
      <Input label="Current password" name="current" type="password" required autocomplete="current-password" />
      <Input label="New password" name="password" type="password" required minLength={12} autocomplete="new-password" />
      <Failure error={action.error} />
      {changed && <div class="notice good">Changed. Your other sessions have ended.</div>}
      <button type="submit" disabled={action.busy}>
        Change the password
      </button>
    </form>
  );
}

export function Settings(): VNode {
  return (
    <Page title="Settings">
      <Tokens />
      <Secrets />
      <Password />
    </Page>
  );
}
