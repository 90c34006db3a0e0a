/** Reads a definition as it is written. Every value is text here, because what it means is the server's to say. */
import {
  type Document,
  isAlias,
  isMap,
  isScalar,
  isSeq,
  type ParsedNode,
  parseDocument,
  type Scalar,
  visit,
} from "yaml";

export type Path = (string | number)[];

export function isEmpty(node: ParsedNode | null | undefined): boolean {
  return !node || (isScalar(node) && node.type === "PLAIN" && /^(~|null|)$/i.test(node.source));
}

const isMerge = (key: ParsedNode): boolean => isScalar(key) && key.type === "PLAIN" && key.source === "<<";

/** Where the key or index stands among the collection's own items, or -1. */
export function placeOf(node: ParsedNode, key: string | number): number {
  if (isMap(node)) return node.items.findIndex((pair) => (pair.key as Scalar.Parsed).source === String(key));
  return isSeq(node) && Number(key) < node.items.length ? Number(key) : -1;
}

/**
 * The server takes a `[…]` or `{…}` whose lines are not indented, and this parser does not. So each such line is joined
 * to the one before, with blanks that keep every offset.
 */
function parsed(text: string, joins = 100): Document.Parsed {
  const document = parseDocument(text, { schema: "failsafe", uniqueKeys: false, logLevel: "error" });
  const [first] = document.errors;
  const before = text.slice(0, first?.pos[0]);
  const gap =
    first?.code === "BAD_INDENT" && first.message.startsWith("Flow") ? /(?:\s#.*|\s)+$/.exec(before)?.[0] : undefined;
  if (!gap?.includes("\n") || !joins) return document;
  return parsed(before.slice(0, -gap.length) + " ".repeat(gap.length) + text.slice(before.length), joins - 1);
}

export class Source {
  private constructor(
    readonly document: Document.Parsed,
    readonly root: ParsedNode,
  ) {}

  /** Undefined while the text is no mapping. */
  static of(text: string): Source | undefined {
    const document = parsed(text);
    return !document.errors.length && isMap(document.contents) ? new Source(document, document.contents) : undefined;
  }

  resolve(node: ParsedNode | null | undefined): ParsedNode | null | undefined {
    return isAlias(node) ? (node.resolve(this.document) as ParsedNode | undefined) : node;
  }

  /** A mapping's own entries, and then those that `<<` brings. */
  private entries(node: ParsedNode | null | undefined, seen = new Set<ParsedNode>()): [string, ParsedNode | null][] {
    const held = this.resolve(node);
    if (!held || seen.has(held)) return [];
    seen.add(held);
    if (isSeq(held)) return held.items.flatMap((item) => this.entries(item as ParsedNode, seen));
    const pairs = isMap(held) ? (held.items as { key: Scalar.Parsed; value: ParsedNode | null }[]) : [];
    return [
      ...pairs
        .filter(({ key }) => !isMerge(key))
        .map(({ key, value }): [string, ParsedNode | null] => [key.source, value]),
      ...pairs.filter(({ key }) => isMerge(key)).flatMap(({ value }) => this.entries(value, seen)),
    ];
  }

  /** Null for a key without a value. */
  at(path: Path): ParsedNode | null | undefined {
    return path.reduce<ParsedNode | null | undefined>(
      (node, key) =>
        this.resolve(
          isSeq(node)
            ? (node.items[Number(key)] as ParsedNode | undefined)
            : this.entries(node).find(([name]) => name === String(key))?.[1],
        ),
      this.root,
    );
  }

  has(path: Path): boolean {
    return this.at(path) !== undefined;
  }

  text(path: Path): string | undefined {
    const node = this.at(path);
    return isScalar(node) && !isEmpty(node) ? node.source : undefined;
  }

  keys(path: Path): string[] {
    const node = this.at(path);
    return isMap(node) ? [...new Set(this.entries(node).map(([name]) => name))] : [];
  }

  /** The anchor through which other places may get what is written at this one. */
  anchorOver(path: Path): string | undefined {
    let node: ParsedNode | null | undefined = this.root;
    for (const key of path) {
      const place: number = node ? placeOf(node, key) : -1;
      node = (isMap(node) ? node.items[place]?.value : isSeq(node) ? node.items[place] : undefined) as typeof node;
      if (node?.anchor && this.isUsed(node)) return node.anchor;
    }
    return undefined;
  }

  private isUsed(anchored: ParsedNode): boolean {
    let used = false;
    visit(this.document, {
      Alias: (_, alias) => {
        used ||= alias.source === anchored.anchor;
      },
    });
    return used;
  }

  /** One that is no single value is empty. */
  items(path: Path): string[] {
    const node = this.at(path);
    return isSeq(node) ? node.items.map((_, index) => this.text([...path, index]) ?? "") : [];
  }
}
