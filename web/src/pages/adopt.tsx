import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { api } from "../api";
import { fieldsOf } from "../format";
import { useAction, useResource } from "../hooks";
import type { Plan, Site } from "../types";
import { Failure, Input, Page } from "../ui";
import { PlanReview } from "./plan";

export function Adopt(): VNode {
  const sites = useResource<Site[]>("/sites").data ?? [];
  const [plan, setPlan] = useState<Plan>();
  const action = useAction();
  const survey = async (event: Event): Promise<void> => {
    const { name, site, vmids, tag, pool } = fieldsOf(event);
    const file = new FormData(event.target as HTMLFormElement).get("config") as File;
    const chosen = { vmids: vmids?.match(/\d+/g)?.map(Number), tag: tag || undefined, pool: pool || undefined };
    setPlan(
      await api("POST", "/plans", {
        operation: "adopt",
        cluster: name,
        adopt: { site, flavor: "talos", clientConfig: await file.text(), ...chosen },
      }),
    );
  };
  return (
    <Page title="Adopt a Talos cluster" above={["Clusters", "/"]}>
      {plan ? (
        <PlanReview initial={plan} />
      ) : (
        <form class="card form narrow" onSubmit={(event) => action.on(() => survey(event))(event)}>
          <p>
            Slipway reads the cluster and writes its definition. No node is restarted or reconfigured; each VM gets two
            tags.
          </p>
          <Input label="Name" name="name" required />
          <label class="field">
            <span>Site</span>
            <select name="site">
              {sites.map((site) => (
                <option key={site.name}>{site.name}</option>
              ))}
            </select>
          </label>
          <Input
            label="talosconfig"
            name="config"
            type="file"
            required
            help="With the os:admin role, and a control-plane node as an endpoint."
          />
          <Input label="VMIDs" name="vmids" placeholder="101, 102, 103" />
          <Input label="Or a Proxmox tag" name="tag" />
          <Input label="Or a Proxmox pool" name="pool" />
          <Failure error={action.error} />
          <button type="submit" class="primary" disabled={action.busy}>
            {action.busy ? "Reading the cluster…" : "Show the plan"}
          </button>
        </form>
      )}
    </Page>
  );
}
