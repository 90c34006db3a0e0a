"""Proves that planner/, autopilot/ and policy/ call no client, store or clock: purity.py STAMP OBJECT...

Each function and table lies in a section of its own, so the relocations say what refers to what, through function
pointers too. All that those folders can reach is followed, and the way to anything else is printed.
"""

import re
import subprocess
import sys
from collections import deque
from pathlib import Path

PURE_LAYERS = ("planner", "autopilot", "policy")
# What they may reach of the libraries: memory, text, patterns, JSON, YAML, digests, and the compiler's own helpers.
PURE_IMPORTS = re.compile(
    r"""(__)?(mem(cpy|pcpy|move|set|cmp|chr) | v?snprintf | explicit_bzero | (isoc23_)?strto[dl]l?)(_chk)?
    | str(n?(case)?cmp | (case)?str | r?chr | c?spn | pbrk | n?len | n?dup | verscmp) | to(lower|upper)
    | calloc | free | malloc_usable_size | abort | atexit | qsort | inet_(pton|ntop|aton) | htonl | ntohl
    | reg(comp|exec|free) | pthread_(once|mutex_\w+) | EVP_(Digest|sha256|DecodeBlock) | HMAC | d2i_X509 | X509_free
    | json_(array|object|string|integer|real|number)\w* | json_(true|false|null|equal|delete|copy|deep_copy|loads|dump_callback|vpack_ex)
    | yaml_(event_delete | parser_(initialize|set_input_string|parse|delete))
    | __(ctype|errno|stack_chk|asan|ubsan|tsan|aarch64)_\w+ | __u?(div|mod)ti3 | _GLOBAL_OFFSET_TABLE_""",
    re.VERBOSE,
)
JSON_READERS = re.compile(
    r"j(get|str|int|bool|count|strings|keys|find|text|parse|dump\w*|clone|merge)|decode|yaml_\w+|json_(?!true|false|null)\w+"
)
# It compares values of the definition, which are the user's own and of any shape.
MAY_READ_JSON = ("planner", "settings.c")

Section = tuple[Path, str]


def source_of(path: Path) -> tuple[str, str]:
    """The layer and the file, from `server/libplanner-layer.a.p/planner_plan.c.o`."""
    layer = path.parent.name.removeprefix("lib").partition("-layer")[0]
    return layer, path.stem.removeprefix(f"{layer}_")


class Program:
    def __init__(self, objects: list[Path]) -> None:
        self.exported: dict[str, Section] = {}
        self.local: dict[tuple[Path, str], Section] = {}
        self.references: dict[Section, set[str]] = {}
        for path in objects:
            self.read(path)

    def read(self, path: Path) -> None:
        listing = subprocess.run(["objdump", "-t", "-r", path], check=True, capture_output=True, text=True).stdout
        references: set[str] = set()
        for line in listing.splitlines():
            if symbol := re.fullmatch(r"[0-9a-f]+ ([lg]).{6} (\.\S+)\t[0-9a-f]+ +(?:\.hidden )?(\S+)", line):
                scope, section, name = symbol.groups()
                self.local[path, name] = path, section
                if scope == "g":
                    self.exported[name] = path, section
            elif heading := re.fullmatch(r"RELOCATION RECORDS FOR \[(.*)\]:", line):
                references = self.references.setdefault((path, heading[1]), set())
            elif relocation := re.fullmatch(r"[0-9a-f]+ R_\S+ +([^\s+-]+).*", line):
                references.add(relocation[1])

    def find(self, user: Section, name: str) -> Section | None:
        return self.local.get((user[0], name)) or self.exported.get(name)


def describe(section: Section) -> str:
    name = re.sub(r"^\.(text|data|rodata|bss)(\.(rel|ro|local|unlikely|hot))*\.", "", section[1])
    return f"{name} ({'/'.join(source_of(section[0]))})"


def violations(program: Program) -> list[str]:
    roots = [section for section in program.exported.values() if source_of(section[0])[0] in PURE_LAYERS]
    if {source_of(path)[0] for path, _ in roots} != set(PURE_LAYERS):
        return [f"No code was found in one of {PURE_LAYERS}."]
    ways = {section: describe(section) for section in roots}
    waiting, found = deque(roots), []
    while waiting:
        section = waiting.popleft()
        source = source_of(section[0])
        for name in sorted(program.references.get(section, ())):
            # jpack logs on its way to an abort.
            if (source, name) == (("base", "json.c"), "log_line"):
                continue
            target = program.find(section, name)
            if source[0] in PURE_LAYERS and source != MAY_READ_JSON and JSON_READERS.fullmatch(name):
                found.append(f"{describe(section)} reads JSON with {name}. Give the value a C type in model/.")
            elif not target and not PURE_IMPORTS.fullmatch(name):
                found.append(f"{ways[section]} -> {name}, which is not known to be pure.")
            elif target and source_of(target[0])[0] in ("store", "jobs", "clients"):
                found.append(f"{ways[section]} -> {describe(target)}. Read it in observe/, and pass it in the World.")
            elif target and target not in ways:
                ways[target] = f"{ways[section]} -> {describe(target)}"
                waiting.append(target)
    return found


def main() -> None:
    stamp, *objects = map(Path, sys.argv[1:])
    if found := violations(Program(objects)):
        sys.exit("\n".join(f"error: {line}" for line in found))
    stamp.touch()


if __name__ == "__main__":
    main()
