import type { VNode } from "preact";
import { api } from "../../shared/api/client";
import type { Settings } from "../../shared/api/types";
import { Form } from "../../shared/ui/form";
import { Check, Input } from "../../shared/ui/inputs";

export function GeneralTab({ stored, onChange }: { stored: Settings; onChange: () => void }): VNode {
  return (
    <div class="pair">
      <Form
        title="General"
        submit="Save"
        done="Saved."
        run={({ publicUrl, days }) =>
          api("PUT /settings/general", { body: { publicUrl, jobRetentionDays: Number(days) || undefined } })
        }
      >
        <Input
          label="Slipway's address"
          name="publicUrl"
          type="url"
          defaultValue={stored.general.publicUrl}
          placeholder={location.origin}
          help="For links in notifications and invitations."
        />
        <Input
          label="Days to keep jobs"
          name="days"
          data-field="jobRetentionDays"
          type="number"
          min={1}
          defaultValue={stored.general.jobRetentionDays}
          placeholder="For good"
          help="A cluster's last job and the audit trail always stay."
        />
      </Form>
      <Form
        title="Master key"
        clears
        submit="Rotate the keys"
        done="Everything is sealed under new keys."
        run={({ passphrase, none }) =>
          api("POST /key-rotations", { body: { passphrase, removePassphrase: !!none } }).then(onChange)
        }
      >
        <p>
          It has {stored.keyHasPassphrase ? "a" : "no"} passphrase. After a rotation, copies of the old key open nothing
          new.
        </p>
        <Input
          label="Passphrase for the new key"
          name="passphrase"
          type="password"
          minLength={12}
          autocomplete="new-password"
          help="Optional. Slipway then waits after each start for `slipway unlock` on the appliance."
        />
        {stored.keyHasPassphrase && <Check label="Let the new key have none" name="none" />}
      </Form>
    </div>
  );
}
