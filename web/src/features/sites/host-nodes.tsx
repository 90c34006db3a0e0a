import type { VNode } from "preact";
import { api } from "../../shared/api/client";
import type { Host } from "../../shared/api/types";
import { useMay } from "../../shared/session";
import { Form } from "../../shared/ui/form";
import { Input } from "../../shared/ui/inputs";

/** The nodes that a host carries, and the way to give it up. */
export function HostNodes({ site, host, changed }: { site: string; host: Host; changed: () => void }): VNode {
  const admin = useMay("admin");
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
      {host.state === "lost" && clusters.length > 0 && <small>Plan each cluster to replace these nodes.</small>}
      {host.abandoned.map(({ cluster, name, vmid }) => (
        <small key={vmid}>
          VM {vmid} was {name} of {cluster}. It is abandoned, and Slipway keeps it off.
        </small>
      ))}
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
