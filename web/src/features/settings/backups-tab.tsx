import type { VNode } from "preact";
import { api, linkTo } from "../../shared/api/client";
import type { Settings } from "../../shared/api/types";
import { useResource } from "../../shared/api/use-resource";
import { moment, size } from "../../shared/format";
import { ActionButton } from "../../shared/ui/action-button";
import { type Fields, Form } from "../../shared/ui/form";
import { Input } from "../../shared/ui/inputs";
import { Table } from "../../shared/ui/layout";
import { Loaded } from "../../shared/ui/notices";
import { State } from "../../shared/ui/state";

const S3_FIELDS = [
  ["endpoint", "Endpoint"],
  ["bucket", "Bucket"],
  ["region", "Region"],
  ["accessKey", "Access key"],
  ["secretKey", "Stored secret with the secret key"],
] as const;

export function BackupsTab({ stored, onChange }: { stored: Settings["backup"]; onChange: () => void }): VNode {
  const backups = useResource("GET /backups", { everyMs: 5000 });
  const save = ({ every, keep, passphrase, ...s3 }: Fields): Promise<void> => {
    const { endpoint, bucket, region, accessKey, secretKey } = s3;
    return api("PUT /settings/backup", {
      body: {
        every,
        passphrase,
        keep: Number(keep) || undefined,
        s3: Object.keys(s3).length ? { endpoint, bucket, region, accessKey, secretKey } : undefined,
      },
    }).then(onChange);
  };
  const passphrase = (label: string, required: boolean): VNode => (
    <Input
      {...{ label, required }}
      name="passphrase"
      type="password"
      minLength={12}
      autocomplete="new-password"
      placeholder={stored.passphrase ? "The stored one" : ""}
    />
  );
  return (
    <>
      <div class="pair">
        <Form
          title="Back up now"
          clears
          look="primary"
          submit="Make a backup"
          run={(fields) => api("POST /backups", { body: { passphrase: fields.passphrase } }).then(backups.reload)}
        >
          <p>
            One file with all that Slipway knows. With its passphrase it opens every cluster; without, nothing does.
            Keep a copy away from the appliance.
          </p>
          {passphrase("Passphrase", !stored.passphrase)}
        </Form>
        <Form title="On a schedule" submit="Save" done="Saved." run={save}>
          <div class="fields">
            <Input label="Every" name="every" defaultValue={stored.every} placeholder="Never" help="Such as 24h." />
            <Input label="Keep" name="keep" type="number" min={1} defaultValue={stored.keep} placeholder="7" />
          </div>
          {passphrase("Passphrase for these", false)}
          <details open={!!stored.s3}>
            <summary>A copy in S3</summary>
            <div class="form">
              {S3_FIELDS.map(([name, label]) => (
                <Input key={name} {...{ name, label }} defaultValue={stored.s3?.[name]} />
              ))}
            </div>
          </details>
        </Form>
      </div>
      <Loaded of={backups}>
        {(list) =>
          list.length ? (
            <Table head={["Made", "Reason", "Size", "Copy in S3", "Actions"]}>
              {list.map(({ name, ...backup }) => (
                <tr key={name}>
                  <th scope="row">{moment(backup.created)}</th>
                  <td>{backup.reason}</td>
                  <td>{size(backup.size)}</td>
                  <td class="wrap">
                    {backup.copy ? <State is={backup.copy} /> : "None"} {backup.copyError}
                  </td>
                  <td class="links">
                    <a href={linkTo("GET /backups/{name}", { path: { name } })} download={name}>
                      Download
                    </a>
                    <ActionButton
                      look="link danger"
                      ask="Delete this backup?"
                      run={() => api("DELETE /backups/{name}", { path: { name } }).then(backups.reload)}
                    >
                      Delete
                    </ActionButton>
                  </td>
                </tr>
              ))}
            </Table>
          ) : (
            <p class="card note">There is no backup yet.</p>
          )
        }
      </Loaded>
    </>
  );
}
