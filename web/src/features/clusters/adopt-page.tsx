import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { api } from "../../shared/api/client";
import type { Export, Plan } from "../../shared/api/types";
import { useResource } from "../../shared/api/use-resource";
import { vmidsIn, words } from "../../shared/format";
import { navigate } from "../../shared/navigation";
import { type Fields, Form } from "../../shared/ui/form";
import { Input, Select } from "../../shared/ui/inputs";
import { Page } from "../../shared/ui/layout";
import { Loaded, Problems } from "../../shared/ui/notices";

const ACCESS_FILES = ["definition.yaml", "secrets.yaml", "ledger.json", "talosconfig", "ssh-config"];

/** The dashboard saves an export as one file, and the command line as a folder. */
async function filesOf(chosen: File[]): Promise<Export["files"] | undefined> {
  const [only] = chosen;
  if (chosen.length !== 1 || !only)
    return Object.fromEntries(await Promise.all(chosen.map(async (file) => [file.name, await file.text()])));
  try {
    return (JSON.parse(await only.text()) as Export).files;
  } catch {
    return undefined;
  }
}

async function accessIn(chosen: File[]): Promise<string> {
  const files = await filesOf(chosen);
  if (!files?.["definition.yaml"])
    throw new Error(
      "That is not a whole export. Choose the file that the dashboard saved, or all files in the folder that the command line wrote.",
    );
  return JSON.stringify({ files: Object.fromEntries(ACCESS_FILES.map((name) => [name, files[name]])) });
}

export function AdoptPage(): VNode {
  const [flavor, setFlavor] = useState("talos");
  const [refused, setRefused] = useState<Plan>();
  const survey = async (
    { name, site, vmids, tag, pool, address, sshUser, sshPort, releases }: Fields,
    form: HTMLFormElement,
  ): Promise<void> => {
    const read = (field: string): Promise<string> | undefined => (new FormData(form).get(field) as File | null)?.text();
    const exported = new FormData(form).getAll("export") as File[];
    const plan = await api("POST /plans", {
      body: {
        operation: "adopt",
        cluster: name,
        adopt: {
          site,
          flavor,
          clientConfig: exported.length ? await accessIn(exported) : ((await read("clientConfig")) ?? ""),
          knownHosts: await read("knownHosts"),
          address,
          sshUser,
          sshPort: Number(sshPort) || undefined,
          releases: releases ? words(releases) : undefined,
          vmids: vmidsIn(vmids),
          tag,
          pool,
        },
      },
    });
    if (plan.id) navigate(`/plans/${plan.id}`);
    else setRefused(plan);
  };
  return (
    <Page title="Adopt a cluster" above={["Clusters", "/"]}>
      <Loaded of={useResource("GET /sites")}>
        {(sites) => (
          <Form look="primary" submit="Show the plan" run={survey}>
            <p>
              Slipway reads the cluster and writes its definition. No node is restarted or reconfigured; each VM gets
              two tags.
            </p>
            <div class="fields">
              <Input label="Name" name="name" data-field="cluster" required />
              <Select label="Site" name="site" choices={sites.map((site) => site.name)} />
              <Select
                label="You have"
                choices={[
                  ["talos", "A Talos cluster"],
                  ["kubeadm", "A kubeadm cluster"],
                  ["export", "An export from Slipway"],
                ]}
                value={flavor}
                onChange={(event) => setFlavor(event.currentTarget.value)}
              />
            </div>
            <h2>Access</h2>
            {flavor === "export" ? (
              <Input
                key="export"
                label="Export"
                name="export"
                type="file"
                required
                multiple
                help="Its one file, or all files in its folder. Under its own name, the cluster keeps its definition, and you need not name its VMs."
              />
            ) : flavor === "talos" ? (
              <Input
                label="talosconfig"
                name="clientConfig"
                type="file"
                required
                help="With the os:admin role, and a control-plane node as an endpoint."
              />
            ) : (
              <div class="fields">
                <Input label="A control-plane node's address" name="address" required />
                <Input label="SSH user" name="sshUser" required help="With sudo, without a password." />
                <Input label="SSH port" name="sshPort" type="number" defaultValue="22" />
                <Input
                  label="Private Ed25519 key"
                  name="clientConfig"
                  type="file"
                  required
                  help="It becomes the cluster's own."
                />
                <Input
                  label="known_hosts"
                  name="knownHosts"
                  type="file"
                  required
                  help="With every node's Ed25519 key."
                />
              </div>
            )}
            <h2>Its VMs</h2>
            <div class="fields">
              <Input label="VMIDs" name="vmids" placeholder="100-105, 110" />
              <Input label="Or a Proxmox tag" name="tag" />
              <Input label="Or a Proxmox pool" name="pool" />
            </div>
            {flavor !== "export" && (
              <Input
                label="Helm releases to take over"
                name="releases"
                placeholder="cilium, longhorn"
                help="With their values. The plan lists the others, which keep running."
              />
            )}
            <Problems list={refused?.problems ?? []} />
          </Form>
        )}
      </Loaded>
    </Page>
  );
}
