"""Checks requests and answers against Proxmox's published API description."""

import json
import re
from collections import defaultdict, deque
from pathlib import Path
from typing import Any

from ..common import Json
from .settings import parse_properties

FORMS = {"integer": re.compile(r"-?\d+"), "number": re.compile(r"-?[\d.e]+"), "boolean": re.compile("[01]")}


def _lookup(properties: Json, name: str) -> Json | None:
    found: Json | None = properties.get(name) or properties.get(re.sub(r"\d+$", "[n]", name))
    return found


def _scalar_complaint(schema: Json, value: Any) -> str | None:
    """Perl does not tell numbers from strings, so neither does this."""
    text, kind = str(value), schema.get("type", "string")
    if kind in FORMS and not FORMS[kind].fullmatch(text):
        return f"is not of type {kind}"
    if kind in ("integer", "number") and not float(schema.get("minimum", "-inf")) <= float(text) <= float(
        schema.get("maximum", "inf")
    ):
        return "is out of range"
    if schema.get("enum") and text not in schema["enum"]:
        return "is not in the enumeration"
    if len(text) > int(schema.get("maxLength", len(text))):
        return "is too long"
    if "pattern" in schema and not re.fullmatch(re.sub(r"\(\?\^(i?):", r"(?\1:", schema["pattern"]), text):
        return "does not match the pattern"
    return None


def _property_string_complaints(layout: Json, value: str, place: str) -> list[str]:
    default_key = next((key for key, part in layout.items() if part.get("default_key")), "")
    found = []
    for key, item in parse_properties(value, default_key).items():
        if key not in layout:
            found.append(f"{place}.{key} is not defined")
        elif complaint := _scalar_complaint(layout.get(layout[key].get("alias"), layout[key]), item):
            found.append(f"{place}.{key} {complaint}")
    return found


def complaints(schema: Json, value: Any, place: str) -> list[str]:
    if value is None:
        return [] if schema.get("optional") or schema.get("type", "null") == "null" else [f"{place} is null"]
    if schema.get("type") == "array":
        return [found for item in value for found in complaints(schema.get("items", {}), item, f"{place}[]")]
    if isinstance(value, dict):
        properties = schema.get("properties") or {}
        found = [
            f"{place}.{name} is missing"
            for name, part in properties.items()
            if not part.get("optional") and name not in value
        ]
        for name, item in value.items():
            if part := _lookup(properties, name):
                found += complaints(part, item, f"{place}.{name}")
                found += [f"{place}.{name} needs {part['requires']}"] if part.get("requires", name) not in value else []
            elif schema.get("additionalProperties") == 0:
                found.append(f"{place}.{name} is not defined")
        return found
    if schema.get("type") in ("object", "null"):
        return [f"{place} is not {schema['type']}"]
    if isinstance(schema.get("format"), dict):
        return _property_string_complaints(schema["format"], str(value), place)
    complaint = _scalar_complaint(schema, value)
    return [f"{place} {complaint}"] if complaint else []


class Schema:
    def __init__(self, path: str) -> None:
        self.routes: dict[str, Json] = json.loads(Path(path).read_text())
        # Most answers are like a recent one.
        self.recently_valid: defaultdict[str, deque[str]] = defaultdict(lambda: deque(maxlen=16))

    def check_request(self, route: str, parameters: dict[str, str], *, by_token: bool = True) -> list[str]:
        if route not in self.routes or (by_token and not self.routes[route].get("allowtoken", 1)):
            return [f"{route} is not open to tokens"]
        return complaints(self.routes[route]["parameters"], parameters, "request")

    def check_answer(self, route: str, answer: Any) -> list[str]:
        if (text := repr(answer)) in self.recently_valid[route]:
            return []
        found = complaints(self.routes[route]["returns"], answer, "answer")
        if not found:
            self.recently_valid[route].append(text)
        # The description demands `error`, where API2/Cluster/Mapping/USB.pm gives `errors`.
        return [one for one in found if (route, one) != ("GET /cluster/mapping/usb", "answer[].error is missing")]
