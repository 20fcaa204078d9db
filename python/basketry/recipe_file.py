"""Reading `basketry.yml`, and updating it without losing its comments or concurrent edits."""

from io import StringIO
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.constructor import DuplicateKeyError
from ruamel.yaml.error import YAMLError
from ruamel.yaml.events import AliasEvent, CollectionEndEvent, CollectionStartEvent, NodeEvent
from ruamel.yaml.resolver import VersionedResolver

from basketry.errors import UsageError
from basketry.recipe import FORMAT_VERSION, Recipe, validate_recipe

MAX_BYTES = 4_000_000
MAX_DEPTH = 20
MAX_NODES = 200_000
_TEMPLATE = f"""\
# Basketry's recipe for this workspace. Edit it and run again; docs/recipe.md lists every setting. For example:
#   max_age_days: 2
#   rules:
#     blocked_products: []
#     blocked_categories: []
format_version: {FORMAT_VERSION}
"""
_SCALAR_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("bool", "int", "float", "timestamp", "value")}


class _TextResolver(VersionedResolver):
    """Resolves every plain scalar but null as text. YAML would make the product 007 the number 7."""

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        tag = super().resolve(kind, value, implicit)
        return self.DEFAULT_SCALAR_TAG if str(tag) in _SCALAR_TAGS else tag


def read_recipe(path: Path) -> Recipe:
    content = _parse_document(_read_text(path), path) or {}
    return validate_recipe({name: value for name, value in content.items() if value is not None}, str(path))


def render_recipe(path: Path, before: Recipe, after: Recipe) -> str:
    """The text of `path` with the changes from `before` to `after`. A key edited since `before` was read is kept."""
    text = _read_text(path) if path.exists() else _TEMPLATE
    if before == after:
        return text
    document = _parse_document(text, path)
    # A file of comments alone has no node to attach them to.
    prefix = f"{text.rstrip()}\n".lstrip() if document is None else ""
    document = CommentedMap() if document is None else document
    current = read_recipe(path) if path.exists() else before
    _merge_changes(document, *(recipe.dump_settings() for recipe in (before, after, current)))
    output = StringIO()
    _create_yaml().dump(document, output)
    return prefix + output.getvalue()


def _merge_changes(document: Any, before: dict[str, Any], after: dict[str, Any], current: dict[str, Any]) -> None:
    for key in after | before:
        old, new, edited = (settings.get(key, ...) for settings in (before, after, current))
        if old == new:
            continue
        if isinstance(new, dict) and isinstance(document.get(key), dict):
            _merge_changes(document[key], before.get(key, {}), new, current.get(key, {}))
        elif edited == old and new is ...:
            document.pop(key, None)
        elif edited == old and isinstance(new, list):
            document[key] = _replace_items(document.get(key), new)
        elif edited == old:
            document[key] = new


def _replace_items(previous: Any, items: list[Any]) -> Any:
    """A sequence of `items` with the comments of `previous`, which ruamel.yaml attaches to item indices."""
    if not isinstance(previous, CommentedSeq):
        # In flow style, a comment that followed a scalar value still follows the whole value.
        sequence = CommentedSeq(items)
        sequence.fa.set_flow_style()
        return sequence
    tokens = [slots[0] for _, slots in sorted(previous.ca.items.items()) if slots[0]]
    previous.clear()
    previous.ca.items.clear()
    previous.extend(items)
    if tokens:
        tokens[0].value = "".join(token.value for token in tokens)
        previous.ca.items[len(items) - 1] = [tokens[0], None, None, None]
    return previous


def _create_yaml() -> YAML:
    yaml = YAML()
    yaml.Resolver = _TextResolver
    yaml.preserve_quotes = True
    yaml.width = 4096
    yaml.indent(mapping=2, sequence=4, offset=2)
    return yaml


def _read_text(path: Path) -> str:
    if path.stat().st_size > MAX_BYTES:
        raise UsageError(f"{path}: the recipe exceeds the limit of {MAX_BYTES:,} bytes.")
    content = path.read_bytes()
    try:
        return content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError as error:
        raise UsageError(f"{path}: byte {error.start} is not valid UTF-8. Save the recipe as UTF-8.") from None


def _parse_document(text: str, path: Path) -> Any:
    try:
        _check_size(text, path)
        document = _create_yaml().load(text)
    except DuplicateKeyError as error:
        key = str(error.problem).split(" with value")[0].removeprefix("found ")
        raise UsageError(f"{path}: line {error.problem_mark.line + 1} has the {key}. Merge the two.") from None
    except (YAMLError, ValueError, TypeError) as error:
        raise UsageError(f"{path}: this is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(document, dict | None):
        raise UsageError(f"{path}: a recipe is a mapping of `name: value` settings.")
    return document


def _check_size(text: str, path: Path) -> None:
    """Measure depth and alias expansion on the event stream, before anything recursive runs."""
    node_count = 0
    anchor_sizes: dict[str | None, int] = {}
    open_collections: list[tuple[str | None, int]] = []
    for event in _create_yaml().parse(text):
        if isinstance(event, AliasEvent):
            node_count += anchor_sizes.get(event.anchor, 1)
        elif isinstance(event, CollectionStartEvent):
            open_collections.append((event.anchor, node_count))
            # An alias to a collection that is still open is a cycle.
            anchor_sizes[event.anchor] = MAX_NODES
            node_count += 1
        elif isinstance(event, CollectionEndEvent):
            anchor, start_count = open_collections.pop()
            anchor_sizes[anchor] = node_count - start_count
        elif isinstance(event, NodeEvent):
            node_count += 1
        if len(open_collections) > MAX_DEPTH:
            raise UsageError(f"{path}: the recipe is nested more than {MAX_DEPTH} levels deep.")
        if node_count > MAX_NODES:
            raise UsageError(f"{path}: with its aliases expanded, the recipe has more than {MAX_NODES:,} values.")
