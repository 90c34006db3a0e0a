import type { VNode } from "preact";
import { api } from "../../shared/api/client";
import type { OidcSettings, Role, Settings } from "../../shared/api/types";
import { ActionButton } from "../../shared/ui/action-button";
import { type Fields, Form } from "../../shared/ui/form";
import { Area, Input } from "../../shared/ui/inputs";
import { Id } from "../../shared/ui/text";

export function SignOnTab({
  stored: { oidc, oidcRedirect },
  onChange,
}: {
  stored: Settings;
  onChange: () => void;
}): VNode {
  const save = async ({
    rules = "",
    issuer,
    clientId,
    clientSecret,
    label,
    scopes,
    groupsClaim,
    authority,
  }: Fields): Promise<void> => {
    const groups = rules
      .split("\n")
      .filter((line) => line.trim())
      .map((line): OidcSettings["groups"][number] => {
        const [, group, role, cluster] = /^\s*(.+?)\s*=\s*(\w+)(?:\s+of\s+([\w-]+))?\s*$/.exec(line) ?? [];
        if (!group) throw new Error(`"${line}" is neither GROUP = ROLE nor GROUP = ROLE of CLUSTER.`);
        return { group, role: role as Role, cluster };
      });
    await api("PUT /settings/oidc", {
      body: { issuer, clientId, clientSecret, label, scopes, groupsClaim, authority, groups },
    }).then(onChange);
  };
  return (
    <>
      <Form
        key={oidc.issuer === undefined}
        title="OpenID Connect"
        look="primary"
        submit="Save"
        done="Saved. The provider answers."
        run={save}
      >
        <p>
          At the provider, register a client with the redirect address <Id>{oidcRedirect}</Id>
        </p>
        <div class="fields">
          <Input
            label="Issuer"
            name="issuer"
            type="url"
            required
            defaultValue={oidc.issuer}
            placeholder="https://id.example.com"
          />
          <Input label="Client ID" name="clientId" required defaultValue={oidc.clientId} />
          <Input
            label="Client secret"
            name="clientSecret"
            type="password"
            autocomplete="off"
            placeholder={oidc.clientSecret ? "Stored" : "None"}
          />
          <Input label="Name on the button" name="label" defaultValue={oidc.label} placeholder="single sign-on" />
        </div>
        <Area
          label="Groups and their roles"
          name="rules"
          data-field="groups"
          required
          placeholder={"platform = admin\ndevelopers = operator of staging"}
          defaultValue={oidc.groups
            ?.map(({ group, role, cluster }) => `${group} = ${role}${cluster ? ` of ${cluster}` : ""}`)
            .join("\n")}
          help="One a line. Someone in none of these groups is refused."
        />
        <details>
          <summary>Scopes, claim and certificate</summary>
          <div class="form">
            <Input
              label="Scopes"
              name="scopes"
              defaultValue={oidc.scopes}
              help="By default openid, profile and email, and groups if the provider offers it."
            />
            <Input
              label="Claim with the groups"
              name="groupsClaim"
              defaultValue={oidc.groupsClaim}
              placeholder="groups"
            />
            <Area
              label="Certificate authority"
              name="authority"
              defaultValue={oidc.authority}
              help="In PEM, if the system's authorities do not vouch for the provider."
            />
          </div>
        </details>
      </Form>
      {oidc.issuer && (
        <div class="actions">
          <ActionButton
            look="danger"
            ask="Turn single sign-on off? That ends the sessions and tokens of all who use it."
            run={() => api("DELETE /settings/oidc").then(onChange)}
          >
            Turn it off
          </ActionButton>
        </div>
      )}
    </>
  );
}
