import type { VNode } from "preact";
import type { SiteCheck } from "../../shared/api/types";
import { Check, Remarks } from "../../shared/ui/inputs";
import { Pick, Text, useBinding } from "./bound-fields";
import { addDisk, diskNames, disksOf, listOf, nodesOf, removeDisk, removePool, toggleDevice } from "./edits";
import { KeyFields, More } from "./more-fields";
import { PoolNetwork } from "./network-fields";

function DataDisks({ pool }: { pool: string }): VNode {
  const { source, edit } = useBinding();
  const disks = disksOf(source, pool);
  const remove = (name: string, index: number): void => {
    const more = source.keys([...disks, index]).filter((key) => key !== "size");
    if (!more.length || window.confirm(`Remove the data disk ${name} from ${pool}, with its ${more.join(", ")}?`))
      edit((text) => removeDisk(text, pool, index));
  };
  return (
    <div class="fields narrow">
      {diskNames(source, disks).map((name, index) => (
        <div key={name}>
          <Text
            label={`Data disk ${name}`}
            path={[...disks, index, "size"].join(".")}
            help={disks[0] === "defaults" ? "From the defaults, for every pool." : undefined}
          />
          <button type="button" class="link danger" onClick={() => remove(name, index)}>
            Remove {name}
          </button>
        </div>
      ))}
    </div>
  );
}

const HARDWARE = {
  sockets: "Sockets",
  numa: "NUMA",
  hugePages: "Huge pages",
  cpuFlags: "CPU flags",
  cpuLimit: "CPU limit",
  cpuWeight: "CPU weight",
  balloon: "Balloon down to",
  machineType: "Machine type",
  firmware: "Firmware",
  tpm: "TPM",
  nicQueues: "NIC queues",
  extensions: "More extensions",
  kernelArgs: "Kernel arguments",
};

const DISK_OPTIONS = {
  ssd: "Show as SSD",
  discard: "Discard",
  cache: "Cache",
  aio: "Async IO",
  iothread: "IO thread",
  backup: "In backups",
  replicate: "In replication",
  format: "Format",
};

type Mappings = NonNullable<SiteCheck["mappings"]>;

function Devices({ pool, mappings }: { pool: string; mappings: Mappings }): VNode {
  const { source, edit } = useBinding();
  const devices = listOf(source, pool, "devices");
  const has = (kind: string, name: string): boolean =>
    source.items(devices).some((_, index) => source.text([...devices, index, kind]) === name);
  return (
    <div class="checks">
      {mappings.map(({ kind, name, hosts, grant }) => (
        <Check
          key={kind + name}
          label={`${kind.toUpperCase()} device ${name}`}
          help={`On ${hosts.map((host) => host.name).join(", ")}.${grant ? " The site's token may not use it yet." : ""}`}
          checked={has(kind, name)}
          onChange={() => edit((text) => toggleDevice(text, pool, kind, name))}
        />
      ))}
    </div>
  );
}

export function Pool({ name, mappings = [] }: { name: string; mappings?: Mappings }): VNode {
  const { source, set, edit, applies, problems } = useBinding();
  const at = `pools.${name}`;
  const shown =
    /^\.(role|count|autoscale\.(min|max|idleFor)|cores|memory|disk|dataDisks\[\d+]\.size|network\.(bridge|vlan|subnet|gateway|nodeRange|ipv6\.\w+))$/;
  const autoscaled = source.has(["pools", name, "autoscale"]);
  const switchAutoscaling = (): void => {
    const size = source.text(["pools", name, ...(autoscaled ? ["autoscale", "max"] : ["count"])]) ?? "1";
    set({
      [`${at}.count`]: autoscaled ? size : undefined,
      [`${at}.autoscale`]: autoscaled ? undefined : { min: size, max: String(Number(size) + 2 || 3) },
    });
  };
  const inherited = ["cores", "memory", "disk"].filter((key) => !source.has(["pools", name, key]));
  const others = problems.filter(
    ({ path }) =>
      (`${path}.`.startsWith(`${at}.`) && !shown.test(path.slice(at.length))) ||
      inherited.some((key) => path === `defaults.${key}`),
  );
  const unshown = source
    .keys(["pools", name])
    .filter((key) => !/^(role|count|autoscale|cores|memory|disk|dataDisks|devices|network|<<)$/.test(key));
  const remove = (): void => {
    const parts = [...source.keys(["pools", name]), ...nodesOf(source, name).map((node) => `nodes.${node}`)];
    if (!parts.length || window.confirm(`Remove the pool ${name} from the definition, with its ${parts.join(", ")}?`))
      edit((text) => removePool(text, name));
  };
  return (
    <fieldset>
      <legend>{name}</legend>
      <div class="fields tight">
        {applies("kubernetes") && (
          <Pick
            label="Role"
            path={`${at}.role`}
            choices={[
              ["controlplane", "Control plane"],
              ["worker", "Worker"],
            ]}
          />
        )}
        {autoscaled && <Text label="Fewest nodes" path={`${at}.autoscale.min`} fallback="0" />}
        <Text label={autoscaled ? "Most nodes" : "Nodes"} path={`${at}.${autoscaled ? "autoscale.max" : "count"}`} />
        <Text label="Cores" path={`${at}.cores`} fallback={source.text(["defaults", "cores"])} />
        <Text label="Memory" path={`${at}.memory`} fallback={source.text(["defaults", "memory"])} />
        <Text label="Disk" path={`${at}.disk`} fallback={source.text(["defaults", "disk"])} />
      </div>
      {applies("kubernetes") && (autoscaled || source.text(["pools", name, "role"]) !== "controlplane") && (
        <Check
          label={`Autoscale ${name}`}
          help="Adds nodes for pods that find no room, and removes idle ones."
          checked={autoscaled}
          onChange={switchAutoscaling}
        />
      )}
      {autoscaled && <Text label="Remove a node that is idle for" path={`${at}.autoscale.idleFor`} fallback="10m" />}
      {source.items(disksOf(source, name)).length > 0 && <DataDisks pool={name} />}
      {mappings.length > 0 && <Devices pool={name} mappings={mappings} />}
      {(source.text(["pools", name, "role"]) !== "controlplane" || source.has(["pools", name, "network"])) && (
        <PoolNetwork pool={name} />
      )}
      <More title="More hardware">
        <KeyFields at={at} labels={HARDWARE} />
        {source.has(["defaults", "diskOptions"]) && <small>Disk options here replace all those in the defaults.</small>}
        <KeyFields at={`${at}.diskOptions`} labels={DISK_OPTIONS} />
      </More>
      {unshown.length > 0 && <small>It has its own {unshown.join(", ")}, which the YAML view shows.</small>}
      <Remarks list={others} />
      <div class="row">
        <button type="button" class="link" onClick={() => edit((text) => addDisk(text, name))}>
          Add a data disk
        </button>
        {source.keys(["pools"]).length > 1 && (
          <button type="button" class="link danger" onClick={remove}>
            Remove {name}
          </button>
        )}
      </div>
    </fieldset>
  );
}
