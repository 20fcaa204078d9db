"""A stored run, and the reading of a format version 1 workspace as one."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.resources import files
from pathlib import Path
from typing import Any

from basketry.errors import UsageError
from basketry.publish.files import list_files
from basketry.publish.layout import (
    EVIDENCE,
    FORMAT_VERSION,
    LISTS,
    METRICS,
    MIRRORED,
    PUBLISHED_RECORD,
    RANKERS,
    RECORD,
    RELATED_PRODUCTS,
    REPORT,
)

PRUNED_MARKER = "pruned"
_VERSION_1_RANKER_SUFFIXES = {".json", ".npz", ".ubj", ".cbm"}


@dataclass(frozen=True)
class Run:
    """`directory` holds `basketry.yml`, `rankers/`, `published/` and `serving/`. `record` is its `run.json`."""

    directory: Path
    record: dict[str, Any]

    @classmethod
    def read(cls, directory: Path) -> Run:
        try:
            record = json.loads((directory / RECORD).read_bytes())
        except ValueError, RecursionError:
            raise UsageError(f"{directory / RECORD} is not valid JSON. Restore it from a backup.") from None
        if record["format_version"] > FORMAT_VERSION:
            raise UsageError(f"{directory} has format version {record['format_version']}. Upgrade Basketry.")
        return cls(directory, record)

    @property
    def run_id(self) -> str:
        return str(self.record["run_id"])

    @property
    def sequence(self) -> int:
        return int(self.run_id.partition("-")[0])

    @property
    def is_published(self) -> bool:
        """False for a run that was trained but not scored."""
        return bool(self.record["is_published"])

    @property
    def is_pruned(self) -> bool:
        return (self.directory / PRUNED_MARKER).exists()

    @property
    def settings(self) -> dict[str, Any]:
        return self.record.get("settings") or {}

    @property
    def tasks(self) -> list[str]:
        task = self.record.get("recipe", {}).get("task") or []
        return [task] if isinstance(task, str) else list(task)

    def list_mirrored_files(self) -> list[Path]:
        """The run's files in `published/` and `rankers/`. A workspace's own directories may hold others too."""
        if (self.directory / RECORD).exists():
            return list_files(self.directory, *MIRRORED)
        return [path for name in self.record["files"] if (self.directory / (path := Path(name))).is_file()]


def format_run_id(sequence: int, timestamp: str) -> str:
    return f"{sequence:04}-{datetime.fromisoformat(timestamp):%Y%m%dT%H%M%SZ}"


def list_version_1_relations() -> set[str]:
    return set((files(__package__) / "version_1_relations.txt").read_text().split())


def read_unmigrated_run(workspace: Path) -> Run | None:
    """The run in a workspace that has no history, read in place."""
    record = _read_versioned_json(workspace / PUBLISHED_RECORD, "finished_at")
    manifest = workspace / RANKERS / "manifest.json"
    has_rankers = bool(_read_versioned_json(manifest, "heads"))
    if "run_id" in record:
        return Run(workspace, record)
    if not record and not has_rankers:
        return None
    owned: list[Path] = []
    trained_at = None
    if record:
        owned += [Path(name) for name in (LISTS, RELATED_PRODUCTS, METRICS, REPORT, PUBLISHED_RECORD)]
        owned += list_files(workspace, LISTS)
    if has_rankers:
        owned += [path for path in list_files(workspace, RANKERS) if _is_version_1_ranker_file(workspace, path)]
        trained_at = datetime.fromtimestamp(manifest.stat().st_mtime, UTC).isoformat(timespec="seconds")
        if "train" in (record.get("seconds") or {}):
            trained_at = record["finished_at"]
    finished_at = record.get("finished_at") or str(trained_at)
    counts = {"events": record.get("row_counts", {}).get("events")}
    if record.get("settings", {}).get("task") != "session":
        counts["users"] = record.get("plan", {}).get("users")
    additions = {
        "format_version": FORMAT_VERSION,
        "run_id": format_run_id(1, finished_at),
        "finished_at": finished_at,
        "trained_at": trained_at,
        "is_published": bool(record),
        "is_migrated": True,
        "input_counts": {name: count for name, count in counts.items() if count},
        "files": list(map(str, owned)),
    }
    return Run(workspace, record | additions)


def _is_version_1_ranker_file(workspace: Path, path: Path) -> bool:
    if path.parent == Path(EVIDENCE):
        return path.suffix == ".parquet" and path.stem in list_version_1_relations()
    if (workspace / path.with_name("ranker.json")).exists():
        return path.suffix in _VERSION_1_RANKER_SUFFIXES or path.name == "model.txt"
    return path == Path(RANKERS, "manifest.json")


def _read_versioned_json(path: Path, required_key: str) -> dict[str, Any]:
    """The file's content if Basketry wrote it, else nothing."""
    try:
        content = json.loads(path.read_bytes())
    except OSError, ValueError, RecursionError:
        return {}
    return content if isinstance(content, dict) and {"format_version", required_key} <= content.keys() else {}
