/** Changes one value in a definition's text. */
import { isAlias, isCollection, isMap, isScalar, isSeq, type ParsedNode, visit } from "yaml";
import { isEmpty, type Path, placeOf, Source } from "./yaml-source";
import { type Collection, endOf, insertItem, removeItem, replaceValue, splice } from "./yaml-splices";

export type Value = string | boolean | null | Value[] | { [key: string]: Value };

function sourceOf(text: string): Source {
  const source = Source.of(text);
  if (!source) throw new Error("The definition cannot be read as YAML.");
  return source;
}

/** In a definition that is JSON, it stays JSON. */
function written(value: Value, json: boolean): string {
  if (Array.isArray(value)) return `[${value.map((item) => written(item, json)).join(", ")}]`;
  if (value && typeof value === "object")
    return `{${Object.entries(value)
      .map(([key, member]) => `${json ? JSON.stringify(key) : written(key, json)}: ${written(member, json)}`)
      .join(", ")}}`;
  const plain = json ? /^(0|[1-9]\d*)$/ : /^(?!null$)\w[\w./@+=-]*( [\w./@+=-]+)*$/i;
  return typeof value === "string" && plain.test(value) ? value : JSON.stringify(value);
}

/** On one line, with each value spelt as it was. An alias stays one only if its anchor comes before `destination`. */
function copied(text: string, source: Source, node: ParsedNode | null | undefined, destination: number): string {
  const inner = (part: unknown): string => copied(text, source, part as ParsedNode, destination);
  if (!node || isEmpty(node)) return "null";
  if (isSeq(node)) return `[${node.items.map(inner).join(", ")}]`;
  if (isMap(node)) return `{${node.items.map(({ key, value }) => `${inner(key)}: ${inner(value)}`).join(", ")}}`;
  const spelling = text.slice(node.range[0], node.range[1]);
  if (isAlias(node))
    return (source.resolve(node)?.range[0] ?? 0) < destination ? spelling : inner(source.resolve(node));
  const tag = node.tag ? `${node.tag.replace("tag:yaml.org,2002:", "!!")} ` : "";
  return tag + (/^(["'].*|[^,[\]{}:?#\n]*)$/.test(spelling) ? spelling : JSON.stringify(node.source));
}

/** What else uses an anchor within the node gets that anchor, and so keeps its value when the node goes. */
function withAnchorsMoved(text: string, source: Source, node: ParsedNode): string | undefined {
  const within = ({ range }: ParsedNode): boolean => range[0] >= node.range[0] && range[0] <= endOf(text, node);
  let moved: string | undefined;
  visit(source.document, {
    Alias: (_, found) => {
      const alias = found as ParsedNode;
      const target = source.resolve(alias);
      if (within(alias) || !target || !within(target)) return undefined;
      moved = replaceValue(text, alias, `&${found.source} ${copied(text, source, target, alias.range[0])}`);
      return visit.BREAK;
    },
  });
  return moved;
}

const nested = (path: Path, value: Value): Value =>
  path.reduceRight<Value>((inner, key) => (typeof key === "number" ? [inner] : { [key]: inner }), value);

/** Puts the values in the place of the list's items from `from` up to `to`. */
function writeRun(text: string, path: Path, from: number, to: number, values: Value[]): string {
  let result = text;
  for (const [offset, value] of values.entries()) {
    const source = sourceOf(result);
    result =
      from + offset < to
        ? write(result, [...path, from + offset], value)
        : insertItem(result, source.at(path) as Collection, from + offset, written(value, isJson(source)));
  }
  for (let index = to; index-- > from + values.length; ) result = write(result, [...path, index], undefined);
  return result;
}

/** Items that stay are left alone, and so keep their comments. It works from the end, so that their places hold. */
function writeList(text: string, path: Path, before: string[], after: Value[]): string {
  let [result, to, end] = [text, before.length, after.length];
  for (let index = after.length; index-- > 0; ) {
    const place = before
      .slice(0, to)
      .map((item): Value => item.trim())
      .lastIndexOf(after[index] ?? null);
    if (place < 0) continue;
    result = writeRun(result, path, place + 1, to, after.slice(index + 1, end));
    [to, end] = [place, index];
  }
  return writeRun(result, path, 0, to, after.slice(0, end));
}

function isJson({ root }: Source): boolean {
  const first = isMap(root) && root.flow ? root.items[0]?.key : undefined;
  return isScalar(first) && first.type === "QUOTE_DOUBLE";
}

/** The last step: `parent` has the path's last key as its own item. */
function writeItem(
  text: string,
  source: Source,
  path: Path,
  parent: Collection,
  node: ParsedNode,
  value?: Value,
): string {
  const list = isSeq(node) && Array.isArray(value) && value.length > 0;
  if (list) return writeList(text, path, source.items(path), value);
  const moved = (value === undefined || isCollection(node)) && withAnchorsMoved(text, source, node);
  if (moved) return write(moved, path, value);
  if (value === undefined) {
    const rest = removeItem(text, parent, placeOf(parent, path.at(-1) ?? 0));
    // Others may merge it, and an empty value is no mapping.
    const emptied = parent.anchor && !parent.flow && parent.items.length === 1;
    return emptied ? write(rest, path.slice(0, -1), isSeq(parent) ? [] : {}) : rest;
  }
  if (isCollection(node) && !node.flow) return write(removeItem(text, node, node.items.length - 1), path, value);
  const quoted = isScalar(node) && node.type?.startsWith("QUOTE") && typeof value === "string";
  return replaceValue(text, node, quoted ? JSON.stringify(value) : written(value, isJson(source)));
}

/**
 * With undefined, it removes the key or the item. A value that others use through its anchor changes for them too. One
 * that comes from elsewhere, through an alias or `<<`, changes at this place alone.
 */
export function write(text: string, path: Path, value: Value | undefined): string {
  const source = sourceOf(text);
  if (value === undefined ? !source.has(path) : value === source.text(path)) return text;
  const json = isJson(source);
  let parent = source.root as Collection;
  for (const [depth, key] of path.entries()) {
    const [place, rest, there] = [placeOf(parent, key), path.slice(depth + 1), source.at(path.slice(0, depth + 1))];
    const goesInside = isCollection(there) && (rest.length > 0 || Array.isArray(value));
    const name = isSeq(parent) ? "" : written({ [key]: null }, json).slice(1, -"null}".length);
    const add = (entry: string): string => insertItem(text, parent, parent.items.length, entry);
    if (place < 0 && goesInside) return write(add(name + copied(text, source, there, parent.range[0])), path, value);
    const fresh = written(nested(rest, value ?? null), json);
    const asSection = !depth && !parent.flow && typeof rest[0] === "string";
    if (place < 0) return add(asSection ? `${name.trim()}\n  ${fresh.slice(1, -1)}` : name + fresh);
    const node = (isMap(parent) ? parent.items[place]?.value : parent.items[place]) as ParsedNode | null;
    if (!node) {
      const end = endOf(text, parent.items[place] as ParsedNode);
      return write(splice(text, end, end, ": null"), path, value);
    }
    if (isAlias(node) && goesInside)
      return write(
        replaceValue(text, node, isMap(there) ? `{<<: *${node.source}}` : copied(text, source, there, node.range[0])),
        path,
        value,
      );
    if (!rest.length) return writeItem(text, source, path, parent, node, value);
    if (!isCollection(node)) return replaceValue(text, node, fresh);
    parent = node;
  }
  return text;
}

/** Gives `to` a copy of what `from` has, or no value if that has none. */
export function copy(text: string, from: Path, to: Path): string {
  const made = write(text, to, "copy");
  const source = sourceOf(made);
  const place = source.at(to) as ParsedNode;
  return replaceValue(made, place, copied(made, source, source.at(from), place.range[0]));
}
