"""YAML through libyaml, which is ten times as fast as the default."""

from typing import Any

import yaml


def load(text: str | bytes) -> Any:
    return yaml.load(text, yaml.CSafeLoader)


def load_all(text: str) -> list[Any]:
    return list(yaml.load_all(text, yaml.CSafeLoader))


def dump(*documents: Any, **options: Any) -> str:
    return str(yaml.dump_all(documents, Dumper=yaml.CSafeDumper, **options))
