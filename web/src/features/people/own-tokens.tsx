import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { api } from "../../shared/api/client";
import type { Role } from "../../shared/api/types";
import { useResource } from "../../shared/api/use-resource";
import { words } from "../../shared/format";
import { ROLES } from "../../shared/session";
import { type Fields, Form } from "../../shared/ui/form";
import { Input, Select } from "../../shared/ui/inputs";
import { Heading } from "../../shared/ui/layout";
import { Shell } from "../../shared/ui/text";
import { CredentialTable } from "./credential-table";

export function OwnTokens(): VNode {
  const tokens = useResource("GET /tokens");
  const [secret, setSecret] = useState("");
  const create = async ({ name, days, role, clusters }: Fields): Promise<void> => {
    const made = await api("POST /tokens", {
      body: {
        name,
        role: role as Role | undefined,
        expiresInDays: Number(days) || undefined,
        clusters: clusters ? words(clusters) : undefined,
      },
    });
    setSecret(made.token);
    tokens.reload();
  };
  return (
    <>
      <Heading title="API tokens" />
      <Form clears submit="Create a token" run={create}>
        <p>
          For scripts and the <a href="/reference">API</a>. A token acts as you, within its own limits. On your own
          computer, <code>slipway login {location.origin}</code> makes one for you.
        </p>
        <div class="fields">
          <Input label="Token name" name="name" required placeholder="laptop" />
          <Select label="At most" name="role" choices={[["", "My own role"], ...ROLES]} />
          <Input label="Only these clusters" name="clusters" placeholder="All" />
          <Input
            label="Days until it expires"
            name="days"
            data-field="expiresInDays"
            type="number"
            min={1}
            max={3650}
            defaultValue="90"
            help="Empty for never."
          />
        </div>
      </Form>
      {secret && (
        <div class="notice good" role="status">
          <strong>Copy it now. It is not shown again.</strong>
          <Shell text={secret} />
          <p>
            On your computer, run <code>slipway login {location.origin} --with-token</code> and paste it.
          </p>
        </div>
      )}
      <CredentialTable kind="tokens" of={tokens} />
    </>
  );
}
