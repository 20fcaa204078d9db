"""The layouts of shop systems: one TOML file each, applied on top of `generic.toml`. See docs/input.md."""

import tomllib
from collections.abc import Collection
from functools import cache
from pathlib import Path
from typing import Any

type Layout = dict[str, Any]


@cache
def read_layouts() -> dict[str, dict[str, Layout]]:
    return {path.stem: tomllib.loads(path.read_text("utf-8")) for path in sorted(Path(__file__).parent.glob("*.toml"))}


def get_vocabulary(name: str) -> dict[str, str]:
    """Return a table of regular expressions from `generic.toml`, without the line breaks that wrap them."""
    return {key: pattern.replace("\n", "") for key, pattern in read_layouts()["generic"][name].items()}


@cache
def list_known_headers() -> frozenset[str]:
    sections = (section for layout in read_layouts().values() for section in layout.values())
    return frozenset(" ".join(names for section in sections for names in section.get("headers", {}).values()).split())


def detect_layout(role: str, headers: Collection[str]) -> Layout:
    """Merge the generic layout for `role` with the first whose signature the normalised `headers` contain."""
    generic = read_layouts()["generic"]
    merged: Layout = {"name": "shop", "derived": {}, "filters": {}, "fallbacks": {}} | generic[role]
    for name, layout in read_layouts().items():
        if any(set(signature) <= set(headers) for signature in layout.get(role, {}).get("signatures", ())):
            tables = {
                key: merged.get(key, {}) | value for key, value in layout[role].items() if isinstance(value, dict)
            }
            merged |= {"name": name} | layout[role] | tables
            break
    defaults = generic["events"]["headers"]
    expanded = {field: names.replace("*", defaults.get(field, "")) for field, names in merged["headers"].items()}
    return merged | {"headers": {field: names.split() for field, names in expanded.items()}}
