import type { VNode } from "preact";
import { api } from "../../shared/api/client";
import type { Limits } from "../../shared/api/types";
import { useResource } from "../../shared/api/use-resource";
import { words } from "../../shared/format";
import { useMay } from "../../shared/session";
import { type Fields, Form } from "../../shared/ui/form";
import { Input } from "../../shared/ui/inputs";
import { Facts } from "../../shared/ui/layout";
import { Loaded } from "../../shared/ui/notices";

const FIELDS: { name: keyof Limits; label: string; help?: string; pattern?: string }[] = [
  { name: "sites", label: "Sites" },
  { name: "bridges", label: "Bridges" },
  {
    name: "vlans",
    label: "VLANs",
    help: "Numbers. `none` allows a network card without a tag.",
    pattern: "([0-9, ]|none)*",
  },
  { name: "storages", label: "Storages" },
  { name: "devices", label: "Devices", help: "Names of resource mappings, or `none`." },
  { name: "cores", label: "Cores in all", help: "A number.", pattern: " *[0-9]* *" },
  { name: "memory", label: "Memory in all", help: "A size such as 64GiB." },
  { name: "disk", label: "Disk in all", help: "A size such as 500GiB." },
];

function textOf(value: Limits[keyof Limits]): string {
  return Array.isArray(value) ? value.map((item) => item || "none").join(", ") || "none" : String(value ?? "");
}

function limitsFrom({ sites, bridges, vlans, storages, devices, cores, memory, disk }: Fields): Limits {
  const list = (text?: string): string[] | undefined => (text ? words(text) : undefined);
  return {
    sites: list(sites),
    bridges: list(bridges),
    vlans: list(vlans)?.map((vlan) => (vlan === "none" ? 0 : Number(vlan))),
    storages: list(storages),
    devices: list(devices)?.filter((name) => name !== "none"),
    cores: cores ? Number(cores) : undefined,
    memory,
    disk,
  };
}

/** Those who work within the limits see them. An admin of the whole appliance sets them. */
export function LimitsCard({ name }: { name: string }): VNode {
  const admin = useMay("admin");
  const path = { name };
  return (
    <Loaded of={useResource("GET /clusters/{name}/limits", { path })}>
      {(limits) =>
        admin ? (
          <Form
            title="Limits"
            submit="Save the limits"
            done="Saved."
            run={(fields) => api("PUT /clusters/{name}/limits", { path, body: limitsFrom(fields) })}
          >
            <p>A plan that goes beyond them is refused. Put commas between names. An empty field sets no limit.</p>
            <div class="fields">
              {FIELDS.map((field) => (
                <Input key={field.name} {...field} defaultValue={textOf(limits[field.name])} placeholder="Any" />
              ))}
            </div>
          </Form>
        ) : (
          Object.keys(limits).length > 0 && (
            <section class="card form">
              <h2>Limits</h2>
              <p>An admin set these. A plan that goes beyond them is refused.</p>
              <Facts list={FIELDS.map((field) => [field.label, textOf(limits[field.name])])} />
            </section>
          )
        )
      }
    </Loaded>
  );
}
