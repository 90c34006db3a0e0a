import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import type { Problem, SiteCheck } from "../../shared/api/types";
import { useResource } from "../../shared/api/use-resource";
import { size } from "../../shared/format";
import type { Schema } from "../../shared/json-schema";
import { type Choice, Remarks } from "../../shared/ui/inputs";
import {
  type Binding,
  BindingContext,
  Pick,
  Presence,
  pathOf,
  Section,
  Several,
  Text,
  Toggle,
  useBinding,
  useProblems,
} from "./bound-fields";
import { KeyFields, More, StorageByHost } from "./more-fields";
import { Network } from "./network-fields";
import { Pool } from "./pool-fields";
import { Source } from "./yaml-source";

function System({ site, isNew }: { site: string; isNew: boolean }): VNode {
  const { source, meaning, set, applies, schemaOf } = useBinding();
  const version = meaning("os.version");
  const offers = useResource(
    "GET /sites/{name}/offers",
    site ? { path: { name: site }, query: { version } } : null,
  ).data;
  const own = offers?.flavors.find((flavor) => flavor.name === meaning("os.flavor"));
  const siblings =
    offers?.flavors.filter(({ name }) => isNew && applies("kubernetes", name) === applies("kubernetes")) ?? [];
  const changeFlavor = (flavor: string): boolean => {
    const foreign = ["", "os.", "kubernetes."]
      .flatMap((group) => source.keys(pathOf(group)).map((key) => group + key))
      .filter((path) => !applies(path, flavor));
    const sources = ["os.version", "os.image"];
    const lost = foreign.filter((path) => !sources.includes(path));
    if (lost.length && !window.confirm(`${flavor} has no ${lost.join(", ")}. Remove that from the definition?`))
      return false;
    set({
      "os.flavor": flavor,
      ...Object.fromEntries(foreign.map((path) => [path, undefined])),
      ...Object.fromEntries(
        sources.filter((path) => applies(path, flavor)).map((path) => [path, String(schemaOf(path)?.examples?.[0])]),
      ),
    });
    return true;
  };
  return (
    <section class="card form">
      <h2>System</h2>
      <div class="fields narrow">
        <Text label="Name" path="name" fixed={!isNew} />
        {siblings.length > 1 && (
          <Pick
            label="Flavor"
            path="os.flavor"
            choices={siblings.map(({ name, title }) => [name, title])}
            onPick={changeFlavor}
          />
        )}
        <Pick
          label={`${own?.title ?? "System"} version`}
          path="os.version"
          choices={[...(own?.versions ?? [])].reverse().slice(0, 30)}
        />
        {!source.has(["os", "imageUrl"]) && !source.has(["os", "template"]) && <Pick label="Image" path="os.image" />}
        <Pick label="Kubernetes version" path="kubernetes.version" choices={offers?.kubernetes ?? []} />
        <Text label="SSH user" path="ssh.user" />
        <Text label="SSH port" path="ssh.port" />
      </div>
      <Text label="Public SSH keys" path="ssh.authorizedKeys" lines help="One a line, as in `~/.ssh/id_ed25519.pub`." />
      <Several label="Extensions" path="os.extensions" help="none" choices={own?.extensions ?? []} />
    </section>
  );
}

function Machines({ check }: { check?: SiteCheck }): VNode {
  const { source, set, applies } = useBinding();
  const names = source.keys(["pools"]);
  const storage = ["defaults", "storage"];
  const storageProblems = useProblems("defaults.storage");
  const storages = new Map(
    check?.hosts
      .flatMap((host) => host.storages)
      .filter((storage) => storage.content.includes("images"))
      .map((storage) => [storage.name, storage]),
  );
  const choices = [...storages.values()].map(
    ({ name, available, shared }): Choice => [name, `${name}, ${size(available)} free${shared ? ", shared" : ""}`],
  );
  const hosts = (check?.hosts ?? []).map((host) => ({
    name: host.name,
    storages: host.storages.filter(({ content }) => content.includes("images")).map(({ name }) => name),
  }));
  const add = (): void => {
    const name = ["work", ...names.map((_, index) => `pool${index + 2}`)].find(
      (candidate) => !names.includes(candidate),
    );
    set({ [`pools.${name}`]: applies("kubernetes") ? { role: "worker", count: "1" } : { count: "1" } });
  };
  return (
    <section class="card form">
      <div class="row">
        <h2>Machines</h2>
        <button type="button" onClick={add}>
          Add a pool
        </button>
      </div>
      {names.map((name) => (
        <Pool key={name} name={name} mappings={check?.mappings} />
      ))}
      {source.keys(storage).length > 0 && (
        <StorageByHost hosts={hosts.filter(({ name }) => source.has([...storage, name]))} />
      )}
      {source.keys(storage).length + source.items(storage).length ? (
        <div>
          <small>Change which {source.keys(storage).length ? "hosts" : "storages"} it lists in the YAML view.</small>
          <Remarks list={storageProblems} />
        </div>
      ) : (
        <Pick
          label="Storage"
          path="defaults.storage"
          choices={choices}
          help={
            names.some((name) => source.has(["pools", name, "storage"])) ? "For pools without their own." : undefined
          }
        />
      )}
      <Several label="Hosts" path="defaults.hosts" help="any" choices={check?.hosts.map((host) => host.name) ?? []} />
      <More title="Overcommit">
        <KeyFields at="placement.overcommit" labels={{ memory: "Memory, times", storage: "Thin storage, times" }} />
      </More>
    </section>
  );
}

function Addons(): VNode {
  const { source, schemaOf } = useBinding();
  const entries = Object.entries(schemaOf("addons")?.properties ?? {}).filter(([name]) => name !== "cilium");
  return (
    <section class="card form">
      <h2>Add-ons</h2>
      <div class="checks">
        <Toggle label="Ingress" path="addons.cilium.ingress" help="Cilium's ingress controller." />
        {entries.map(([name, { description = "" }]) => (
          <Presence key={name} label={name} path={`addons.${name}`} help={`${description.split(/\.(?: |$)/)[0]}.`} />
        ))}
      </div>
      {source.has(["addons", "argocd"]) && (
        <div class="fields">
          <Text label="Git repository for Argo CD" path="addons.argocd.repository" fallback="Optional" />
          <Text label="Path in it" path="addons.argocd.path" />
        </div>
      )}
      {source.has(["addons", "flux"]) && (
        <div class="fields">
          <Text label="Git repository for Flux" path="addons.flux.repository" fallback="Optional" />
          <Text label="Folder for Flux" path="addons.flux.path" />
          <Text label="Stored secret for SOPS" path="addons.flux.sopsKey" fallback="Optional" />
        </div>
      )}
    </section>
  );
}

function Autopilot(): VNode {
  return (
    <section class="card form">
      <h2>Autopilot</h2>
      <Section
        label="Repair nodes"
        path="repair"
        help="Starts, restarts and at last replaces a node that stays unwell."
      >
        <Text label="After it was unwell for" path="repair.after" fallback="10m" />
      </Section>
      <Section
        label="Install patches and updates"
        path="autoUpdate"
        help="In a weekly window, one node first."
        initial={{ day: "sunday", at: "03:00" }}
      >
        <KeyFields
          at="autoUpdate"
          labels={{ day: "Day", at: "Time, in UTC", window: "Length", minAge: "Age of a release" }}
        />
      </Section>
    </section>
  );
}

function Safety(): VNode {
  return (
    <section class="card form">
      <h2>Safety</h2>
      <div class="fields">
        <Pick
          label="A second person approves"
          path="approval"
          choices={[
            ["none", "Nothing"],
            ["destructive", "Destructive plans"],
            ["all", "Every plan"],
          ]}
        />
        <Text label="Snapshot etcd every" path="snapshots.every" fallback="Never" />
      </div>
      <Toggle label="Protect it" path="protect" help="Refuses to delete any node, in Proxmox too." />

      <small>Every other key is in the YAML view.</small>
    </section>
  );
}

export function FormView(props: {
  text: string;
  schema: Schema;
  problems: Problem[];
  /** The text that the server last read, and what it made of it. */
  read?: { text: string; spec: object | null };
  check?: SiteCheck;
  site: string;
  isNew: boolean;
  onChange: (edit: (text: string) => string) => void;
}): VNode {
  const source = useMemo(() => Source.of(props.text), [props.text]);
  const readSource = useMemo(() => Source.of(props.read?.text ?? ""), [props.read?.text]);
  if (!source)
    return (
      <p class="card note">The text cannot be read as YAML. Correct it in the YAML view, and the form comes back.</p>
    );
  const meaning = (path: string): string | undefined => {
    const written = source.text(pathOf(path));
    if (!readSource || readSource.text(pathOf(path)) !== written) return written;
    return pathOf(path)
      .reduce<unknown>((value, key) => (value as Record<string, unknown> | undefined)?.[key], props.read?.spec)
      ?.toString();
  };
  const along = (path: string): (Schema | undefined)[] => {
    let here: Schema | undefined = props.schema;
    return pathOf(path).map((key) => {
      here =
        typeof key === "number" ? here?.items : (here?.properties?.[key] ?? (here?.additionalProperties || undefined));
      return here;
    });
  };
  const binding: Binding = {
    source,
    meaning,
    edit: props.onChange,
    schemaOf: (path) => along(path).at(-1),
    applies: (path, flavor = meaning("os.flavor") ?? "") =>
      along(path).every((key) => key?.["x-flavors"]?.includes(flavor) ?? true),
    problems: props.problems,
  };
  return (
    <BindingContext.Provider value={binding}>
      <div class="form">
        <System site={props.site} isNew={props.isNew} />
        <Machines check={props.check} />
        <Network site={props.site} check={props.check} isNew={props.isNew} />
        {binding.applies("addons") && <Addons />}
        <Autopilot />
        <Safety />
      </div>
    </BindingContext.Provider>
  );
}
