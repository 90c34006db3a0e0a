import type { VNode } from "preact";
import { api } from "../../shared/api/client";
import type { Host } from "../../shared/api/types";
import { useMay } from "../../shared/session";
import { Form } from "../../shared/ui/form";
import { Input } from "../../shared/ui/inputs";

export function HostNodes({ host }: { host: Host }): VNode {
  const clusters = [...new Set(host.nodes.map(({ cluster }) => cluster))];
  return (
    <>
      {clusters.map((cluster) => (
        <p key={cluster}>
          <a href={`/clusters/${cluster}`}>{cluster}</a>:{" "}
          {host.nodes
            .filter((node) => node.cluster === cluster)
            .map(({ name }) => name)
            .join(", ")}
        </p>
      ))}
      {host.away.length > 0 && (
        <small>
          Away until it is restored: {host.away.map(({ cluster, name }) => `${cluster}/${name}`).join(", ")}
        </small>
      )}
      {host.state === "offline" && host.drained && <small>It was drained. Restore it once it is back.</small>}
      {host.state === "lost" &&
        clusters.map((cluster) => (
          <a key={cluster} href={`/clusters/${cluster}/plan/apply`}>
            Replace the nodes of {cluster}…
          </a>
        ))}
      {host.abandoned.map(({ cluster, name, vmid }) => (
        <small key={vmid}>
          VM {vmid} was {name} of {cluster}. It is abandoned, and Slipway keeps it off.
        </small>
      ))}
    </>
  );
}

export function HostActions({ site, host, changed }: { site: string; host: Host; changed: () => void }): VNode {
  const admin = useMay("admin");
  const operator = useMay("operator");
  const plan = (verb: string): string => `/sites/${site}/${verb}?host=${host.name}`;
  return (
    <>
      {operator && ["online", "drained", "maintenance"].includes(host.state) && (
        <div class="actions">
          {(!host.drained || host.nodes.length > 0) && (
            <a class="button" href={plan("drain")}>
              {host.drained ? "Drain again…" : "Drain…"}
            </a>
          )}
          {(host.drained || host.away.length > 0) && (
            <a class="button primary" href={plan("restore")}>
              Restore…
            </a>
          )}
        </div>
      )}
      {admin && (host.state === "offline" || host.state === "removed") && (
        <details>
          <summary>Is it gone for good?</summary>
          <Form
            bare
            look="danger"
            submit="Declare it lost"
            run={({ confirm }) =>
              api("POST /sites/{name}/hosts/{host}/lost", {
                path: { name: site, host: host.name },
                body: { confirm },
              }).then(changed)
            }
          >
            <Input
              label={`Type ${host.name} to confirm`}
              name="confirm"
              required
              autocomplete="off"
              help="Make sure that it is off. Plans will then replace its nodes, and give up their data."
            />
          </Form>
        </details>
      )}
    </>
  );
}
