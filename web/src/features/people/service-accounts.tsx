import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { api } from "../../shared/api/client";
import type { User } from "../../shared/api/types";
import { type Fields, Form } from "../../shared/ui/form";
import { Input } from "../../shared/ui/inputs";
import { Shell } from "../../shared/ui/text";
import { RoleFields, rolesIn } from "./roles";

export function NewServiceAccount({ onMade }: { onMade: (account: User) => void }): VNode {
  const [open, setOpen] = useState(false);
  const create = async (fields: Fields): Promise<void> => {
    onMade(await api("POST /service-accounts", { body: { name: fields.name?.toLowerCase(), ...rolesIn(fields) } }));
    setOpen(false);
  };
  return open ? (
    <Form title="Add a service account" look="primary" submit="Add" run={create} onCancel={() => setOpen(false)}>
      <RoleFields />
      <small>It is for a pipeline. It cannot sign in, and its tokens belong to no person.</small>
    </Form>
  ) : (
    <div class="actions">
      <button type="button" onClick={() => setOpen(true)}>
        Add a service account
      </button>
    </div>
  );
}

export function ServiceToken(props: { account: User; onMade: () => void; onClose: () => void }): VNode {
  const [secret, setSecret] = useState("");
  const create = async ({ name, days }: Fields): Promise<void> => {
    const made = await api("POST /service-accounts/{name}/tokens", {
      path: { name: props.account.name },
      body: { name, expiresInDays: Number(days) || undefined },
    });
    setSecret(made.token);
    props.onMade();
  };
  return secret ? (
    <div class="notice good" role="status">
      <strong>This is the token of {props.account.name}. Copy it now. It is not shown again.</strong>
      <Shell text={secret} />
      <div class="actions">
        <button type="button" onClick={props.onClose}>
          Done
        </button>
      </div>
    </div>
  ) : (
    <Form
      title={`A token for ${props.account.name}`}
      look="primary"
      submit="Create a token"
      run={create}
      onCancel={props.onClose}
    >
      <div class="fields">
        <Input label="Token name" name="name" required defaultValue="ci" />
        <Input
          label="Days until it expires"
          name="days"
          data-field="expiresInDays"
          type="number"
          min={1}
          max={3650}
          defaultValue="365"
          help="Empty for never."
        />
      </div>
    </Form>
  );
}
