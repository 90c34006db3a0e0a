import { readdirSync, readFileSync } from "node:fs";
import { join, posix } from "node:path";
import { Marked, type Tokens } from "marked";
import type { Plugin } from "vite";

/** As GitHub makes it, so that a link works in both places. */
function anchorOf(heading: string): string {
  return heading
    .toLowerCase()
    .replace(/[^a-z0-9 _-]/g, "")
    .replaceAll(" ", "-");
}

function escaped(text: string): string {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
}

/** `served` gets a file's place in the repository, and gives its address if the manual has it. */
function render(text: string, folder: string, served: (file: string) => string | undefined): string {
  const markdown = new Marked({
    renderer: {
      heading({ tokens, depth, text }: Tokens.Heading): string {
        return `<h${depth} id="${anchorOf(text)}">${this.parser.parseInline(tokens)}</h${depth}>\n`;
      },
      link({ href, tokens }: Tokens.Link): string {
        const [file = "", anchor] = href.split("#");
        const address = file ? served(posix.join(folder, file)) : "";
        const words = this.parser.parseInline(tokens);
        return address === undefined ? words : `<a href="${address}${anchor ? `#${anchor}` : ""}">${words}</a>`;
      },
      html: ({ text }: Tokens.HTML | Tokens.Tag): string => (text.startsWith("<!--") ? "" : escaped(text)),
    },
  });
  return markdown
    .parse(text, { async: false })
    .replaceAll("<pre>", '<pre tabindex="0">')
    .replaceAll("<table>", '<table tabindex="0">');
}

function page(title: string, body: string): string {
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="/manual/icon.svg" type="image/svg+xml">
<link rel="stylesheet" href="/manual/manual.css">
<title>${escaped(title)} · Slipway</title>
<header class="top">
<a class="brand" href="/"><img src="/manual/icon.svg" alt="" width="24" height="24">Slipway</a>
<nav aria-label="Sections"><a href="/">Dashboard</a><a href="/manual/">Manual</a><a href="/manual/runbooks.html">Runbooks</a></nav>
</header>
<main class="manual">
${body}</main>
</html>
`;
}

/** Adds docs/ as plain pages, which need no sign-in, no script and no internet. */
export function manual(): Plugin {
  let root = "";
  return {
    name: "manual",
    configResolved(config): void {
      root = join(config.root, "..");
    },
    generateBundle(): void {
      const read = (file: string): string => readFileSync(join(root, file), "utf8");
      const emit = (name: string, source: string): string =>
        `/${this.getFileName(this.emitFile({ type: "asset", fileName: `manual/${name}`, source }))}`;
      const examples = new Map<string, string>();
      const served = (file: string): string | undefined => {
        if (file === "README.md") return "/manual/";
        if (/^docs\/[\w-]+\.md$/.test(file)) return `/manual/${posix.basename(file, ".md")}.html`;
        if (file.startsWith("examples/") && !examples.has(file)) examples.set(file, emit(file, read(file)));
        return examples.get(file);
      };
      for (const name of readdirSync(join(root, "docs")).filter((name) => name.endsWith(".md"))) {
        const text = read(`docs/${name}`);
        emit(name.replace(/md$/, "html"), page(/^# (.*)/m.exec(text)?.[1] ?? name, render(text, "docs", served)));
      }
      const readme = read("README.md");
      const contents = readme.slice(readme.indexOf("## Manual")).replace(/^#/gm, "");
      emit("index.html", page("Manual", render(contents, "", served)));
      emit("manual.css", read("web/src/styles/base.css") + read("web/manual/manual.css"));
      emit("icon.svg", read("web/src/shared/icon.svg"));
    },
  };
}
