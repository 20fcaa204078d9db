"""From paths, glob patterns, directories and archives to plain files."""

import filecmp
import glob
import gzip
import mmap
import os
import re
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from io import BufferedIOBase
from pathlib import Path, PurePosixPath
from typing import IO, Literal

from basketry.errors import InputError
from basketry.load import limits
from basketry.load.context import LoadContext
from basketry.progress import escape_control_characters
from basketry.warehouse import quote_literal

type Format = Literal["text", "parquet", "workbook", "json", "zip", "gzip"]
_SUFFIXES = (".csv", ".tsv", ".txt", ".parquet", ".pq", ".xlsx", ".xlsm", ".xls", ".jsonl", ".gz", ".zip")
_IGNORED_NAME = re.compile(r"\.[^.]|~\$|__MACOSX$|(readme|licen[cs]e)\b", re.IGNORECASE)
_JSON_START = re.compile(rb'(\xef\xbb\xbf)?([\s\[]*\{\s*"|[\s\[]{100})')
_MAGIC_NUMBERS: dict[bytes, Format] = {b"\x1f\x8b": "gzip", b"PAR1": "parquet", b"\xd0\xcf\x11\xe0": "workbook"}


@dataclass(frozen=True)
class File:
    """An uncompressed file. `label` is its name in messages, and `origin` is the user's path that contains it."""

    path: Path
    label: str
    origin: Path | None
    format: Format
    # Columns that a database driver returned as text, and that have a numeric type in the database.
    numeric_columns: frozenset[int] = frozenset()

    @property
    def name(self) -> str:
        return Path(self.label).name.lower().removesuffix(".gz")


def find_files(context: LoadContext, pattern: str) -> list[File]:
    try:
        files = [file for path in _list_paths(pattern) for file in _unpack(context, path, str(path), path.resolve(), 0)]
    except PermissionError as error:
        raise InputError(f"{error.filename}: permission denied. Let this account read it.") from None
    if not files:
        raise InputError(f"{pattern}: holds no CSV, TSV, Excel or Parquet file. Name the export itself.")
    return files


def remove_identical_files(files: Iterable[File]) -> list[File]:
    """Keep one of each set of identical files, such as a file and its copy in a zip."""
    distinct: list[File] = []
    for file in files:
        if not any(filecmp.cmp(file.path, other.path, shallow=False) for other in distinct):
            distinct.append(file)
    return distinct


def quote_path(path: Path) -> str:
    """DuckDB takes every path as a glob pattern, so `orders[1].csv` would otherwise read `orders1.csv`."""
    return quote_literal(glob.escape(str(path.absolute())))


def check_line_lengths(path: Path, label: str, max_bytes: int) -> None:
    """DuckDB's own limits apply only to a line that crosses its buffers. This reads one page per `max_bytes`."""
    if path.stat().st_size <= max_bytes:
        return
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        offset = 0
        while offset + max_bytes < len(content):
            if (line_end := content.rfind(b"\n", offset, offset + max_bytes + 1)) < 0:
                line = 1 + sum(file.read(min(1 << 22, offset - n)).count(b"\n") for n in range(0, offset, 1 << 22))
                raise InputError(f"{label}, line {line}: is longer than {max_bytes:,} bytes, the limit. Shorten it.")
            offset = line_end + 1


def _list_paths(pattern: str) -> Iterator[Path]:
    path = Path(os.path.expanduser(pattern))  # noqa: PTH111 - Path.expanduser raises on "~orders.csv"
    matches = [path] if path.exists() else sorted(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
    if not pattern or not matches:
        raise InputError(f"{escape_control_characters(pattern)}: no such file or directory. Check the path.")
    for match in matches:
        if match.is_dir():
            yield from _walk_directory(match)
        elif match == path or not _IGNORED_NAME.match(match.name):
            yield match


def _walk_directory(directory: Path) -> Iterator[Path]:
    for path in sorted(directory.iterdir()):
        if path.is_dir():
            is_workspace = any((path / name).exists() for name in ("basketry.yml", "warehouse.duckdb", "published"))
            if not (is_workspace or path.is_symlink() or _IGNORED_NAME.match(path.name) or path.name == "published"):
                yield from _walk_directory(path)
        elif _is_data_file(path.name):
            yield path


def _is_data_file(name: str) -> bool:
    return name.lower().endswith(_SUFFIXES) and not any(map(_IGNORED_NAME.match, PurePosixPath(name).parts))


def _detect_format(path: Path, label: str) -> Format:
    text = path.absolute().as_posix()
    # In a glob pattern, DuckDB takes a backslash as a separator.
    if re.search(r"[\ud800-\udfff]", text) or ("\\" in text and glob.escape(text) != text):
        raise InputError(f"{label!a}: the path contains characters that DuckDB can't open. Rename it.")
    if not path.is_file():
        raise InputError(f"{label}: is not a regular file. Save the export to a file and name that.")
    with path.open("rb") as file:
        start = file.read(1024)
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        with zipfile.ZipFile(path) as archive:
            if "xl/workbook.xml" not in archive.namelist():
                return "zip"
            _check_expanded_size(label, sum(member.file_size for member in archive.infolist()), path)
            return "workbook"
    is_json = _JSON_START.match(start) or label.lower().removesuffix(".gz").endswith((".json", ".jsonl"))
    default: Format = "json" if is_json else "text"
    return next((name for magic, name in _MAGIC_NUMBERS.items() if start.startswith(magic)), default)


def _unpack(context: LoadContext, path: Path, label: str, origin: Path, depth: int) -> Iterator[File]:
    label = escape_control_characters(label)
    try:
        file_format = _detect_format(path, label)
        if file_format not in ("zip", "gzip"):
            yield File(path, label, origin, file_format)
        elif depth == limits.MAX_ARCHIVE_DEPTH:
            raise InputError(f"{label}: archives are nested more than {depth} deep, the limit. Unpack it first.")
        elif file_format == "gzip":
            with gzip.open(path) as compressed:
                yield from _unpack(context, _extract(context, compressed, label, path), label, origin, depth + 1)
        else:
            with zipfile.ZipFile(path) as archive:
                members = [member for member in archive.infolist() if _is_data_file(member.filename)]
                _check_expanded_size(label, sum(member.file_size for member in members), path)
                for member in sorted(members, key=lambda member: member.filename):
                    if member.flag_bits & 1:
                        raise InputError(f"{label}: is protected by a password. Unpack it first.")
                    with archive.open(member) as stream:
                        extracted = _extract(context, stream, label, path)
                    yield from _unpack(context, extracted, f"{label}/{member.filename}", origin, depth + 1)
    except zipfile.BadZipFile, gzip.BadGzipFile, EOFError, zlib.error:
        raise InputError(f"{label}: the file is damaged or truncated. Export or download it again.") from None
    except NotImplementedError:
        raise InputError(f"{label}: its compression method is not supported. Unpack it first.") from None


def _extract(context: LoadContext, stream: IO[bytes] | BufferedIOBase, label: str, archive: Path) -> Path:
    # A member's name is never used as a path, so it can't escape the scratch directory.
    with tempfile.NamedTemporaryFile(dir=context.scratch_directory, delete=False) as target:
        while chunk := stream.read(1 << 22):
            _check_expanded_size(label, target.tell() + len(chunk), archive)
            target.write(chunk)
    return Path(target.name)


def _check_expanded_size(label: str, expanded_bytes: int, archive: Path) -> None:
    ratio_limit = max(limits.RATIO_EXEMPT_BYTES, limits.MAX_EXPANSION_RATIO * archive.stat().st_size)
    if expanded_bytes > (limit := min(limits.MAX_EXPANDED_BYTES, ratio_limit)):
        raise InputError(
            f"{label}: expands to more than {limit // 1_000_000:,} MB, the limit for an archive of its size. "
            "If it really is an export, unpack it first."
        )
