/** Puts text into YAML and cuts text out of it, and leaves every other byte where it is. */
import { isCollection, isPair, isScalar, isSeq, type ParsedNode, type YAMLMap, type YAMLSeq } from "yaml";

export type Collection = YAMLMap.Parsed | YAMLSeq.Parsed;
type Item = Collection["items"][number];

export const splice = (text: string, from: number, to: number, put = ""): string =>
  text.slice(0, from) + put + text.slice(to);
export const lineBreak = (text: string): string => (text.includes("\r\n") ? "\r\n" : "\n");
const lineStart = (text: string, at: number): number => (at ? text.lastIndexOf("\n", at - 1) + 1 : 0);
const lineEnd = (text: string, at: number): number => at + text.slice(at).search(/\r?\n|$/);
const leadOf = (text: string, at: number): string => text.slice(lineStart(text, at), at).replace("\uFEFF", "");
const beginsLine = (text: string, at: number): boolean => !leadOf(text, at).trim();
const indentAt = (text: string, at: number): string => " ".repeat(leadOf(text, at).length);

/** Without the comments and line breaks that the parser counts to it. */
export function endOf(text: string, node: Item): number {
  if (isPair(node)) return endOf(text, node.value ?? node.key);
  const last = isCollection(node) && !node.flow ? node.items.at(-1) : undefined;
  if (last) return endOf(text, last as Item);
  const block = isScalar(node) && node.type?.startsWith("BLOCK");
  return node.range[1] - (block ? (/\r?\n$/.exec(text.slice(0, node.range[1]))?.[0].length ?? 0) : 0);
}

/** With its dash and its anchor. */
function startOf(text: string, parent: Collection, index: number): number {
  const before = parent.items[index - 1];
  const from = before ? endOf(text, before) : parent.range[0] + Number(!!parent.flow);
  return from + (/^(?:[\s,]|#.*)*/.exec(text.slice(from))?.[0].length ?? 0);
}

/** Its lines go too if nothing else but its own comment is on them. */
function cut(text: string, from: number, to: number): string {
  if (!beginsLine(text, from) || !/^\s*(#|$)/.test(text.slice(to, lineEnd(text, to)))) return splice(text, from, to);
  const next = text.indexOf("\n", to) + 1;
  const first = from - leadOf(text, from).length;
  return next ? splice(text, first, next) : text.slice(0, first).replace(/\r?\n$/, "");
}

/** `entry` is `KEY: VALUE`, or a list's value. Its further lines are indented like its first. */
export function insertItem(text: string, parent: Collection, index: number, entry: string): string {
  const before = parent.items[index - 1];
  const beside = startOf(text, parent, Math.max(index - 1, 0));
  const newLine = lineBreak(text) + indentAt(text, beside);
  if (!parent.flow) {
    const line = (isSeq(parent) ? "- " : "") + entry.replaceAll("\n", newLine);
    const at = before ? lineEnd(text, endOf(text, before)) : beside;
    return splice(text, at, at, before ? newLine + line : line + newLine);
  }
  if (!parent.items.length) return splice(text, parent.range[0] + 1, parent.range[0] + 1, entry);
  const at = before ? endOf(text, before) : beside;
  const gap = beginsLine(text, beside) && !text.slice(at, lineEnd(text, at)).includes("#") ? newLine : " ";
  return splice(text, at, at, before ? `,${gap}${entry}` : `${entry},${gap}`);
}

export function removeItem(text: string, parent: Collection, index: number): string {
  const start = startOf(text, parent, index);
  const end = endOf(text, parent.items[index] as Item);
  if (!parent.flow) {
    if (beginsLine(text, start)) return cut(text, start, end);
    // The first key after a list's dash.
    return parent.items.length > 1 ? splice(text, start, startOf(text, parent, 1)) : splice(text, start, end, "{}");
  }
  const comma = /^((?:\s|#.*\r?\n)*),[ \t]*/.exec(text.slice(end));
  if (comma?.[1]?.includes("#")) return cut(splice(text, end + comma[1].length, end + comma[0].length), start, end);
  if (comma) return cut(text, start, end + comma[0].length);
  const before = parent.items[index - 1];
  const gap = before && text.slice(endOf(text, before), start);
  return gap && !gap.includes("#") ? splice(text, start - gap.length, end) : cut(text, start, end);
}

/** Its anchor stays. A collection on lines of its own is first emptied by the caller. */
export function replaceValue(text: string, node: ParsedNode, put: string): string {
  const [from, to] = [node.range[0], endOf(text, node)];
  if (from < to) return splice(text, from, to, put);
  return splice(text, from, to, (text[from - 1] === " " ? "" : " ") + put + (text[from] === "#" ? " " : ""));
}
