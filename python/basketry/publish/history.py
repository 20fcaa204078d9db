"""The runs of a workspace, and the atomic switch from one to another.

At rest, the current run's files in `published/` and `rankers/` are hard links, and `.basketry/current` names the run.
A switch has three phases, and a reader sees one whole run at every point:

1. Each file becomes a symbolic link through `.basketry/switch`, which points at the old run.
2. One rename points `.basketry/switch` at the new run. This is the commit.
3. Each symbolic link becomes a hard link to the same content, and `.basketry/switch` is removed.

`recover` does phase 3, for whichever run is current. Only the holder of the workspace lock may call a mutating method.
"""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from basketry.errors import UsageError
from basketry.publish.files import link_file, list_files, remove_path, sync_paths, write_text_atomically
from basketry.publish.layout import MIRRORED, PRIVATE, RECORD
from basketry.publish.run import Run, read_unmigrated_run


class RunHistory:
    def __init__(self, workspace: Path) -> None:
        self.workspace = workspace
        private = workspace / PRIVATE
        self.runs_directory = private / "runs"
        # Rankers from `train` that `score` has not published yet.
        self.pending_directory = private / "pending"
        self._pointer = private / "current"
        self._switch = private / "switch"
        self._intent = private / "switch.json"
        self._trash = private / "trash"

    def get_current_run(self) -> Run | None:
        name = self.get_current_name()
        return Run.read(self.runs_directory / name) if name else read_unmigrated_run(self.workspace)

    def get_pending_run(self) -> Run | None:
        directories = sorted(self.pending_directory.glob("*"), key=lambda path: int(path.name))
        return Run.read(directories[-1]) if directories else None

    def list_runs(self) -> list[Run]:
        """Newest first, with only the last revision of each."""
        uncommitted = self._get_uncommitted_name()
        runs = [Run.read(path.parent) for path in self.runs_directory.glob(f"*/{RECORD}")]
        runs.sort(key=lambda run: (run.sequence, run.record.get("revision", 0)))
        by_id = {run.run_id: run for run in runs if run.directory.name != uncommitted}
        if current := self.get_current_run():
            by_id[current.run_id] = current
        return sorted(by_id.values(), key=lambda run: -run.sequence)

    def add_run(self, staged: Path) -> Run:
        """Store a run without making it current."""
        return self._move_directory(staged, self._get_directory(Run.read(staged)))

    def add_pending_run(self, staged: Path) -> Run:
        previous = self.get_pending_run()
        index = int(previous.directory.name) + 1 if previous else 1
        run = self._move_directory(staged, self.pending_directory / str(index))
        if previous:
            self.remove_directory(previous.directory)
        return run

    def adopt_run(self, staged: Path) -> None:
        """Make a run current whose files are in the workspace already."""
        directory = self._get_directory(Run.read(staged))
        self.remove_directory(directory)
        write_text_atomically(self._pointer, self._move_directory(staged, directory).directory.name)

    def switch_to(self, run: Run, before_commit: Callable[[], None] = lambda: None) -> Run:
        """Make a staged or a retained run current. If this raises, the previous run is still current."""
        previous = self.get_current_run()
        old_files = set(previous.list_mirrored_files() if previous else ())
        new_files = set(run.list_mirrored_files())
        self.check_conflicts(new_files)
        directory = self._get_directory(run)
        intent = {
            "target": directory.name,
            "is_new": directory != run.directory,
            "files": sorted(map(str, old_files | new_files)),
        }
        write_text_atomically(self._intent, json.dumps(intent))
        try:
            if directory != run.directory:
                run = self._move_directory(run.directory, directory)
            if previous:
                self._point_switch(previous.directory.name)
            self._create_symlinks(old_files | new_files)
            before_commit()
            self._point_switch(directory.name)
        except OSError:
            if self.get_current_name() != directory.name:
                raise
        finally:
            # After a failure here the symbolic links still resolve to the current run, and the next command retries.
            with suppress(OSError):
                self.recover()
        return run

    def check_conflicts(self, paths: set[Path]) -> None:
        """Refuse to publish over a file that Basketry did not write."""
        current = self.get_current_run()
        owned = set(current.list_mirrored_files() if current else ())
        for path in sorted(paths - owned - {parent for file in owned for parent in file.parents}):
            if os.path.lexists(self.workspace / path):
                raise UsageError(
                    f"{self.workspace / path} is not a file of this workspace's current run, and publishing would "
                    "replace it. Move it, or choose another --out."
                )

    def recover(self) -> None:
        """Finish or undo an interrupted switch."""
        remove_path(self._trash)
        if not self._intent.exists():
            return
        intent = json.loads(self._intent.read_bytes())
        name = self.get_current_name()
        for path in map(Path, intent["files"]):
            link = self.workspace / path
            if link.parent.is_dir():
                remove_path(_get_temporary_path(link))
            if link.is_symlink() and not (name and (self.runs_directory / name / path).is_file()):
                link.unlink()
                self._remove_empty_parents(path)
        if name:
            self.link_current_files()
            write_text_atomically(self._pointer, name)
        if name == intent["target"]:
            self.remove_directory(self.pending_directory)
        elif intent["is_new"]:
            self.remove_directory(self.runs_directory / intent["target"])
        remove_path(_get_temporary_path(self._switch))
        remove_path(self._switch)
        self._intent.unlink()
        sync_paths([self._intent.parent])

    def link_current_files(self) -> None:
        """Make the workspace's `published/` and `rankers/` hold hard links to the current run's files."""
        directory = self.runs_directory / str(self.get_current_name())
        paths = list_files(directory, *MIRRORED)
        for path in paths:
            source, target = directory / path, self.workspace / path
            if target.is_symlink() or not target.exists() or not target.samefile(source):
                remove_path(temporary := _get_temporary_path(target))
                link_file(source, temporary)
                temporary.replace(target)
        sync_paths({(self.workspace / path).parent for path in paths})

    def remove_directory(self, directory: Path) -> None:
        """Renames first, so that an interruption leaves no partial run."""
        if directory.exists():
            remove_path(self._trash)
            remove_path(directory.replace(self._trash))

    def _create_symlinks(self, paths: set[Path]) -> None:
        switch = self._switch.parent.resolve() / self._switch.name
        parents = set()
        for path in sorted(paths):
            link = self.workspace / path
            # Between engines, recommendations.parquet changes from a file to a directory or back.
            if link.is_dir() or any((self.workspace / file).is_symlink() for file in paths & set(path.parents)):
                continue
            link.parent.resolve().mkdir(parents=True, exist_ok=True)
            _replace_with_symlink(link, os.path.relpath(switch / path, link.parent.resolve()))
            parents.add(link.parent)
        sync_paths([*parents, self.workspace])

    def _point_switch(self, name: str) -> None:
        _replace_with_symlink(self._switch, f"{self.runs_directory.name}/{name}")
        sync_paths([self._switch.parent])

    def _remove_empty_parents(self, path: Path) -> None:
        with suppress(OSError):
            for parent in path.parents[:-2]:
                (self.workspace / parent).rmdir()

    def get_current_name(self) -> str | None:
        with suppress(OSError):
            return self._switch.readlink().name
        with suppress(FileNotFoundError):
            return self._pointer.read_text(encoding="utf-8")
        return None

    def _get_uncommitted_name(self) -> str | None:
        with suppress(FileNotFoundError):
            intent = json.loads(self._intent.read_bytes())
            if intent["is_new"] and intent["target"] != self.get_current_name():
                return str(intent["target"])
        return None

    def _get_directory(self, run: Run) -> Path:
        return self.runs_directory / f"{run.run_id}.{run.record.get('revision', 0)}"

    def _move_directory(self, staged: Path, directory: Path) -> Run:
        sync_paths([*staged.rglob("*"), staged])
        directory.parent.mkdir(exist_ok=True)
        staged.replace(directory)
        sync_paths([directory.parent, directory.parent.parent])
        return Run.read(directory)


def _get_temporary_path(path: Path) -> Path:
    return path.with_name(f".{path.name}.basketry-tmp")


def _replace_with_symlink(path: Path, target: str) -> None:
    remove_path(temporary := _get_temporary_path(path))
    temporary.symlink_to(target)
    temporary.replace(path)
