/** Edits of the form's that take more than one value. */
import { isCollection } from "yaml";
import { copy, write } from "./yaml-document";
import { isEmpty, type Path, Source } from "./yaml-source";

/** Other pools that get that key from this one through an anchor keep what they have, in a copy of their own. */
function detached(text: string, pool: string, key: string): string {
  const path = ["pools", pool, key];
  const source = Source.of(text);
  if (!source?.anchorOver(path)) return text;
  const mark = `${pool}.${key}`;
  const marked = Source.of(isCollection(source.at(path)) ? write(text, [...path, 0], mark) : write(text, path, mark));
  const follows = (other: string): boolean =>
    other !== pool && [marked?.text(["pools", other, key]), marked?.text(["pools", other, key, 0])].includes(mark);
  return source
    .keys(["pools"])
    .filter(follows)
    .reduce((sum, other) => copy(sum, path, ["pools", other, key]), text);
}

export function scale(text: string, pool: string, count: string): string {
  const path = ["pools", pool, "count"];
  return Source.of(text)?.text(path) === count ? text : write(detached(text, pool, "count"), path, count);
}

/** The keys under `nodes` that belong to it. */
export function nodesOf(source: Source, pool: string): string[] {
  return source.keys(["nodes"]).filter((node) => node.replace(/-\d+$/, "") === pool);
}

export function removePool(text: string, pool: string): string {
  const source = Source.of(text);
  const nodes = source ? nodesOf(source, pool) : [];
  const all = nodes.length > 0 && nodes.length === source?.keys(["nodes"]).length;
  return [...(all ? [["nodes"]] : nodes.map((node) => ["nodes", node])), ["pools", pool]].reduce(
    (sum, path) => write(sum, path, undefined),
    text,
  );
}

/** Where that list of the pool's is written. */
export function listOf(source: Source, pool: string, key: string): Path {
  const own = ["pools", pool, key];
  return isEmpty(source.at(own)) ? ["defaults", key] : own;
}

export const disksOf = (source: Source, pool: string): Path => listOf(source, pool, "dataDisks");

/** A pool's own list takes the place of the default one, so it starts as a copy of that. */
function withOwnList(text: string, source: Source, pool: string, key: string): string {
  const [list, alone] = [listOf(source, pool, key), detached(text, pool, key)];
  return list[0] === "defaults" && source.items(list).length ? copy(alone, list, ["pools", pool, key]) : alone;
}

/** Without its last item the key goes, unless the pool would then inherit others. */
function withoutList(text: string, pool: string, key: string): string {
  const without = write(text, ["pools", pool, key], undefined);
  const source = Source.of(without);
  return source?.items(listOf(source, pool, key)).length ? write(text, ["pools", pool, key], []) : without;
}

export function toggleDevice(text: string, pool: string, kind: string, name: string): string {
  const source = Source.of(text);
  if (!source) return text;
  const [list, path] = [listOf(source, pool, "devices"), ["pools", pool, "devices"]];
  const names = source.items(list).map((_, index) => source.text([...list, index, kind]));
  const own = withOwnList(text, source, pool, "devices");
  if (!names.includes(name)) return write(own, [...path, names.length], { [kind]: name });
  if (names.every((other) => other === name)) return withoutList(own, pool, "devices");
  return names.reduceRight<string>(
    (sum, other, index) => (other === name ? write(sum, [...path, index], undefined) : sum),
    own,
  );
}

/** A disk without a name is named by its place. */
export function diskNames(source: Source, disks: Path): string[] {
  return source.items(disks).map((_, index) => source.text([...disks, index, "name"]) ?? `data${index + 1}`);
}

export function editDisks(
  text: string,
  pool: string,
  edit: (text: string, disks: Path, names: string[]) => string,
): string {
  const [source, own] = [Source.of(text), ["pools", pool, "dataDisks"]];
  if (!source) return text;
  const names = diskNames(source, disksOf(source, pool));
  return edit(withOwnList(text, source, pool, "dataDisks"), own, names);
}

export function addDisk(text: string, pool: string): string {
  return editDisks(text, pool, (own, disks, names) => {
    let number = names.length + 1;
    while (names.includes(`data${number}`)) number++;
    const size = "100GiB";
    return write(own, [...disks, names.length], number > names.length + 1 ? { name: `data${number}`, size } : { size });
  });
}

/** Those after it keep their names, and with them their data. */
export function removeDisk(text: string, pool: string, index: number): string {
  return editDisks(text, pool, (own, disks, names) => {
    const named = names.reduce((sum, name, at) => (at > index ? write(sum, [...disks, at, "name"], name) : sum), own);
    return names.length > 1 ? write(named, [...disks, index], undefined) : withoutList(own, pool, "dataDisks");
  });
}

export const attachFile = (text: string, name: string, content: string): string =>
  write(text, ["files", name], content);

/** Attaches it, and names it in that list of `os`. */
export function addFile(text: string, key: string, name: string, content: string): string {
  const [source, path] = [Source.of(text), ["os", key]];
  const single = isEmpty(source?.at(path)) ? undefined : source?.text(path);
  const items = single === undefined ? (source?.items(path) ?? []) : [single];
  if (items.includes(`@${name}`)) return attachFile(text, name, content);
  const named =
    single === undefined ? write(text, [...path, items.length], `@${name}`) : write(text, path, [single, `@${name}`]);
  return attachFile(named, name, content);
}

/** Left empty, these would still mean something, so they go with their last key. */
export function unset(text: string, path: Path): string {
  const parent = path.slice(0, -1);
  const goes =
    /^(diskOptions|password)$/.test(String(parent.at(-1))) || (parent[0] === "pools" && parent.at(-1) === "ipv6");
  return write(text, goes && Source.of(text)?.keys(parent).join() === path.at(-1) ? parent : path, undefined);
}
