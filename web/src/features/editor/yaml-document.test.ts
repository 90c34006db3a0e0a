import { expect, test } from "vitest";
import { parse } from "yaml";
import { addDisk, removeDisk, removePool, scale, toggleDevice } from "./edits";
import { type Value, write } from "./yaml-document";
import type { Path } from "./yaml-source";

const AWKWARD = `# Mine.
name:   homelab   # Aligned.
protect: no
os:
  flavor: 'linux'
  cloudConfig:
    write_files:
      - path: /etc/motd
        permissions: 0644
        content: |
          Hello,
            world

    serial: 12345678901234567890
ssh:
  authorizedKeys:
  # Ada's.
  - ssh-ed25519 AAAA ada # Laptop.
  # Bob's.
  - "ssh-ed25519 BBBB bob"
network: {subnet: 192.0.2.0/24,   dns: [192.0.2.1, 192.0.2.2], vlan: 030}
defaults:
  tags: [
    007, # Licensed.
    1e3,
  ]
  hosts:
addons: # None yet.
pools:
  work:
    count: 2
    dataDisks:
      - size: 10GiB # First.
        mount: yes
      # Second.
      - {size: 20GiB, storage: ceph}
  spare: {count: 0}
`;

const ANCHORED = `pools:
  work: &big
    memory: &memory 8GiB
    dataDisks: &disks [{size: 1GiB, name: "a,b"}]
    tags: [007]
  gpu: *big # Alike.
  db:
    <<: *big
    count: 1
  web: {memory: *memory, dataDisks: *disks}
`;

const valuesOf = (text: string): Value =>
  JSON.parse(
    JSON.stringify(parse(text, { schema: "failsafe", merge: true }), (_, value) =>
      /^(null|)$/.test(value) && !Array.isArray(value) ? null : value,
    ),
  );

function pathsIn(value: Value, path: Path = []): Path[] {
  const members = value && typeof value === "object" ? Object.entries(value) : [];
  return members.flatMap(([key, member]) => {
    const own = [...path, Array.isArray(value) ? Number(key) : key];
    return [own, ...pathsIn(member, own)];
  });
}

const valueAt = (value: Value, path: Path): Value | undefined =>
  path.reduce<Value | undefined>((held, key) => (held as Record<string, Value> | undefined)?.[key], value);

function changed(value: Value | undefined, [key, ...rest]: Path, put: Value | undefined): Value | undefined {
  if (key === undefined) return put;
  const member = changed(valueAt(value ?? null, [key]), rest, put);
  if (typeof key === "string") return JSON.parse(JSON.stringify({ ...(value as object), [key]: member }));
  const items = [...((value as Value[] | null) ?? [])];
  items.splice(key, 1, ...(member === undefined ? [] : [member]));
  return items;
}

/** An emptied collection and a key without a value mean the same. */
const meaningOf = (value: Value | undefined): string =>
  JSON.stringify(value, (_, held) =>
    held && typeof held === "object"
      ? Array.isArray(held)
        ? held.length
          ? held
          : null
        : Object.keys(held).length
          ? Object.fromEntries(Object.entries(held).sort(([left], [right]) => left.localeCompare(right)))
          : null
      : held,
  );

/** What one text has and the other lacks, between their common beginning and their common end. */
function difference(before: string, after: string): [string, string] {
  let [start, end] = [0, 0];
  const most = Math.min(before.length, after.length);
  while (start < most && before[start] === after[start]) start++;
  while (start + end < most && before.at(-1 - end) === after.at(-1 - end)) end++;
  return [before.slice(start, before.length - end), after.slice(start, after.length - end)];
}

const isSubsequence = (part: string, whole: string): boolean =>
  [...whole].reduce((found, character) => found + Number(character === part[found]), 0) === part.length;

const TEXTS = {
  block: AWKWARD,
  windows: `\uFEFF${AWKWARD.replaceAll("\n", "\r\n")}`,
  json: JSON.stringify(valuesOf(AWKWARD), null, 2),
};
const TYPED = ["8GiB", "007", "no", "a: b # c", "two words", 'it\'s "x"', "[", "*a", "é\n"];

test.each(Object.entries(TEXTS))("after any edit of %s text, all other bytes are the same", (kind, original) => {
  let seed = 1;
  const pick = <T>(items: T[]): T => {
    seed = (seed * 48271) % 2147483647;
    return items[seed % items.length] as T;
  };
  for (let round = 0, text = original; round < 400; round++, text = round % 5 ? text : original) {
    const before = valuesOf(text);
    const path = pick(pathsIn(before));
    const held = valueAt(before, path);
    const removes = pick([true, false, false]);
    const adds = !removes && typeof held === "object";
    const place = adds ? [...path, Array.isArray(held) ? held.length : `key${round}`] : path;
    const value = removes ? undefined : pick(TYPED);
    const edited = write(text, place, value);
    const story = `${place.join(".")} = ${value} in\n${text}\ngave\n${edited}`;
    expect(meaningOf(valuesOf(edited)), story).toBe(meaningOf(changed(before, place, value)));
    const [gone, come] = difference(text, edited);
    if (removes) expect(come.replace("{}", ""), story).toBe("");
    else if (adds && held) expect(gone, story).toBe("");
    else if (!String(held).includes("\n")) expect(isSubsequence(gone, `'${JSON.stringify(held)}'`), story).toBe(true);
    if (removes && typeof held === "string" && !held.includes("\n"))
      expect(gone.split("\n").length, story).toBeLessThan(3);
    if (kind === "json") JSON.parse(edited);
    if (kind === "windows") expect(edited, story).not.toMatch(/[^\r]\n/);
    text = edited;
  }
});

test("a list's other items keep their spelling and their comments", () => {
  const keys = ["ssh", "authorizedKeys"];
  const [ada, bob] = ["ssh-ed25519 AAAA ada", "ssh-ed25519 BBBB bob"];
  expect(write(AWKWARD, keys, [ada, "new", bob])).toBe(AWKWARD.replace("Laptop.\n", "Laptop.\n  - new\n"));
  expect(write(AWKWARD, keys, ["new", ada, bob])).toBe(AWKWARD.replace("Ada's.\n", "Ada's.\n  - new\n"));
  expect(write(AWKWARD, keys, [bob])).toBe(AWKWARD.replace(`  - ${ada} # Laptop.\n`, ""));
  expect(write(AWKWARD, ["defaults", "tags"], ["007", "2"])).toBe(AWKWARD.replace("1e3", "2"));
  expect(write(AWKWARD, ["network", "dns"], ["192.0.2.2"])).toBe(AWKWARD.replace("192.0.2.1, ", ""));
});

test("any edit of a list keeps the comments of the items that stay", () => {
  const list = "dns:\n  - a # A\n  - | # B\n    b\n  - c # C\n";
  for (let choice = 1; choice < 128; choice++) {
    const items = ["w", "a", "x", "b", "y", "c", "z"].filter((_, bit) => choice & (1 << bit));
    const edited = write(list, ["dns"], items);
    expect((valueAt(valuesOf(edited), ["dns"]) as string[]).map((item) => item.trim())).toEqual(items);
    for (const [item, line] of Object.entries({ a: "- a # A", b: "- | # B\n    b", c: "- c # C" }))
      if (items.includes(item)) expect(edited).toContain(line);
  }
});

test("a list whose lines are not indented is edited like any other", () => {
  const loose = "defaults:\n  tags: [\n  a, # A\n  # B\n  b\n]\n  cores: 2\n";
  expect(write(loose, ["defaults", "cores"], "4")).toBe(loose.replace("2", "4"));
  expect(write(loose, ["defaults", "tags"], ["a", "c"])).toBe(loose.replace("  b\n", "  c\n"));
});

test("scaling a pool or changing its disks leaves the pools that use its anchor as they were", () => {
  const shared =
    "pools:\n  a: &a {count: 3, dataDisks: [{size: 1GiB}]}\n  b: {<<: *a}\n  c: *a\n  d: {<<: *a, count: 1}\n";
  const others = (text: string): string =>
    meaningOf(changed(valuesOf(text), ["pools", "a"], undefined)).replaceAll(',"dataDisks":null', "");
  for (const text of [shared, shared.replace(", dataDisks: [{size: 1GiB}]", "")])
    for (const edited of [scale(text, "a", "1"), addDisk(text, "a")]) {
      expect(edited).not.toBe(text);
      expect(others(edited)).toBe(others(text));
    }
  expect(others(removeDisk(shared, "a", 0))).toBe(others(shared));
  expect(scale(shared, "d", "2")).toBe(shared.replace("count: 1", "count: 2"));
});

test("a copy keeps its tags, and no alias comes to stand before its anchor", () => {
  expect(write("a: &a {tag: !!str 007}\nb: *a\n", ["a"], undefined)).toBe("b: &a {tag: !!str 007}\n");
  const late = "pools:\n  work: {count: 1}\ndefaults: {disk: &s 9GiB, dataDisks: [{size: *s}]}\n";
  expect(addDisk(late, "work")).toContain("dataDisks: [{size: 9GiB}, {size: 100GiB}]}");
});

test("a value from an anchor changes at one place, and outlasts the place that it came from", () => {
  expect(write(ANCHORED, ["pools", "gpu", "memory"], "1GiB")).toBe(
    ANCHORED.replace("*big #", "{<<: *big, memory: 1GiB} #"),
  );
  expect(write(ANCHORED, ["pools", "work", "memory"], "1GiB")).toBe(ANCHORED.replace("8GiB", "1GiB"));
  const before = valuesOf(ANCHORED);
  for (const path of pathsIn(before).filter(([, pool]) => pool && pool !== "work")) {
    const value = typeof valueAt(before, path) === "string" ? "other" : undefined;
    const after = valuesOf(write(ANCHORED, path, value));
    expect(valueAt(after, path) ?? undefined, path.join(".")).toBe(value);
    expect(meaningOf(changed(after, path.slice(0, 2), undefined))).toBe(
      meaningOf(changed(before, path.slice(0, 2), undefined)),
    );
  }
  const without = write(ANCHORED, ["pools", "work"], undefined);
  expect(valuesOf(without)).toEqual(changed(before, ["pools", "work"], undefined));
  expect(without).toContain("tags: [007]} # Alike.");
});

test("adding or removing a data disk leaves the others their names and their keys", () => {
  const disks = (text: string, pool = "work"): Value | undefined =>
    valueAt(valuesOf(text), ["pools", pool, "dataDisks"]);
  const second = { size: "20GiB", storage: "ceph", name: "data2" };
  const fewer = removeDisk(AWKWARD, "work", 0);
  expect(disks(fewer)).toEqual([second]);
  expect(disks(addDisk(fewer, "work"))).toEqual([second, { name: "data3", size: "100GiB" }]);
  expect(removeDisk(addDisk(AWKWARD, "spare"), "spare", 0)).toBe(AWKWARD);
  const inheriting = "defaults: {dataDisks: [{size: 1GiB, mount: yes}]}\npools:\n  work:\n    count: 1\n";
  expect(disks(addDisk(inheriting, "work"))).toEqual([{ size: "1GiB", mount: "yes" }, { size: "100GiB" }]);
  expect(removeDisk(inheriting, "work", 0)).toBe(`${inheriting}    dataDisks: []\n`);
});

test("a pool takes its nodes' keys with it, and no other pool's", () => {
  const text = "pools:\n  b: {count: 2}\n  b-c: {count: 1}\nnodes:\n  b-2: {cores: 4}\n  b-c-1: {cores: 3}\n";
  expect(removePool(text, "b")).toBe("pools:\n  b-c: {count: 1}\nnodes:\n  b-c-1: {cores: 3}\n");
  expect(removePool("pools:\n  a: {}\n  b: {}\nnodes:\n  b-1: {cores: 4}\n", "b")).toBe("pools:\n  a: {}\n");
});

test("a device is given to one pool, and taken from it, without touching the others' or its own further keys", () => {
  const text = "defaults: {devices: [{pci: gpu, mdev: half}]}\npools:\n  a:\n    count: 1\n";
  const more = toggleDevice(text, "a", "usb", "zigbee");
  expect(more).toBe(`${text}    devices: [{pci: gpu, mdev: half}, {usb: zigbee}]\n`);
  expect(toggleDevice(more, "a", "pci", "gpu")).toBe(`${text}    devices: [{usb: zigbee}]\n`);
  expect(toggleDevice(text, "a", "pci", "gpu")).toBe(`${text}    devices: []\n`);
  const plain = "pools:\n  a:\n    count: 1\n";
  expect(toggleDevice(toggleDevice(plain, "a", "pci", "gpu"), "a", "pci", "gpu")).toBe(plain);
});
