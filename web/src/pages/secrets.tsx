import type { VNode } from "preact";
import { api } from "../api";
import { fieldsOf, moment } from "../format";
import { useAction, useResource } from "../hooks";
import type { Site, SiteSetup, StoredSecret } from "../types";
import { Failure, Input, Loaded, Shell, State, Table } from "../ui";

export function Secrets(): VNode {
  const secrets = useResource<StoredSecret[]>("/secrets");
  const action = useAction();
  const store = async (event: Event): Promise<void> => {
    const { name = "", value = "" } = fieldsOf(event);
    // A key needs its last line break, and a password must not have one.
    const text = value.trim().includes("\n") ? `${value.trim()}\n` : value.replace(/\n+$/, "");
    await api("PUT", `/secrets/${encodeURIComponent(name.trim())}`, { value: text });
    (event.target as HTMLFormElement).reset();
    secrets.reload();
  };
  return (
    <>
      <form class="card form" onSubmit={(event) => action.on(() => store(event))(event)}>
        <h2>Stored secrets</h2>
        <p>
          Git keys and chart values that definitions refer to by name, as <code>sshKey: NAME</code> or{" "}
          <code>{"{$secret: NAME}"}</code>. A value is never shown again.
        </p>
        <Input label="Secret name" name="name" required placeholder="deploy-key" />
        <label class="field">
          <span>Secret value</span>
          <textarea name="value" rows={3} required spellcheck={false} autocomplete="off" />
        </label>
        <Failure error={action.error} />
        <button type="submit" disabled={action.busy}>
          Store the secret
        </button>
      </form>
      <Loaded of={secrets}>
        {(list) =>
          list.length > 0 && (
            <Table head={["Secret", "Set", "Used by", "Actions"]}>
              {list.map((secret) => (
                <tr key={secret.name}>
                  <th scope="row">{secret.name}</th>
                  <td>
                    {moment(secret.updated)} by {secret.author}
                  </td>
                  <td>{secret.clusters.join(", ") || "none"}</td>
                  <td>
                    <button
                      type="button"
                      class="link"
                      onClick={action.on(async () => {
                        if (window.confirm(`Remove the secret ${secret.name}?`))
                          await api("DELETE", `/secrets/${secret.name}`).then(secrets.reload);
                      })}
                    >
                      Remove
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

export function AddonTokens({ name }: { name: string }): VNode {
  const offers = useResource<SiteSetup>("/site-setup").data?.addonTokens ?? [];
  const site = useResource<Site>(`/sites/${name}`);
  const action = useAction();
  const save = async (event: Event, addon: string): Promise<void> => {
    const { tokenId, tokenSecret } = fieldsOf(event);
    await api("PUT", `/sites/${name}/addon-tokens/${addon}`, {
      tokenId: tokenId?.trim(),
      tokenSecret: tokenSecret?.trim(),
    });
    (event.target as HTMLFormElement).reset();
    site.reload();
  };
  return (
    <section class="card form">
      <h2>Tokens for add-ons</h2>
      <p>These two add-ons call Proxmox from inside a cluster. Each gets a narrow token of its own, never Slipway's.</p>
      {offers.map(({ addon, tokenId, commands }) => (
        <details key={addon}>
          <summary>
            {addon} <State is={site.data?.addonTokens[addon] ? "stored" : "none"} />
          </summary>
          <form class="form" onSubmit={(event) => action.on(() => save(event, addon))(event)}>
            <Shell text={commands.map(({ command }) => command).join("\n")} />
            <Input
              label={`Token ID for ${addon}`}
              name="tokenId"
              required
              defaultValue={site.data?.addonTokens[addon]?.tokenId ?? tokenId}
            />
            <Input label={`Token secret for ${addon}`} name="tokenSecret" type="password" required autocomplete="off" />
            <button type="submit" disabled={action.busy}>
              Save the token for {addon}
            </button>
          </form>
        </details>
      ))}
      <Failure error={action.error} />
    </section>
  );
}
