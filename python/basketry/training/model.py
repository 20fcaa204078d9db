"""What training produces: each task's rankers, their calibrators and the choices made on validation."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from basketry.errors import RankerMismatchError
from basketry.training.calibration import Calibrator
from basketry.training.rankers import Ranker, load_ranker

FORMAT_VERSION = 2
MANIFEST = "manifest.json"
ENSEMBLE = "ensemble"
GATED_ENSEMBLE = "gated_ensemble"
RETRAINING_HINT = "Run `basketry run` to train new ones."


@dataclass
class Member:
    ranker: Ranker
    calibrator: Calibrator

    def predict_log_odds(self, features: NDArray[np.float32]) -> NDArray[np.float64]:
        return self.calibrator.to_log_odds(self.ranker.score(features))


@dataclass
class Head:
    """The rankers that predict one outcome, by name."""

    members: dict[str, Member]
    # "all", or "new" for rankers of the products that the user has never bought.
    scope: str = "all"

    @property
    def strategies(self) -> list[str]:
        return [*self.members, *([ENSEMBLE] if len(self.members) > 1 else [])]

    @property
    def default_strategy(self) -> str:
        return self.strategies[-1]

    def list_members(self, strategy: str) -> list[str]:
        """The members whose mean calibrated log-odds is the strategy's score."""
        return [strategy] if strategy in self.members else list(self.members)


@dataclass
class TaskModel:
    features: list[str] = field(default_factory=list)
    heads: dict[str, Head] = field(default_factory=dict)
    # Predicts for a whole query whether the user shops (next_period) or reorders anything (next_basket).
    activity: Member | None = None
    activity_features: list[str] = field(default_factory=list)
    # By list: the strategy to publish, and any threshold tuned on validation.
    choices: dict[str, str] = field(default_factory=dict)
    thresholds: dict[str, float] = field(default_factory=dict)
    # How far the probability of "None" comes from the activity model rather than from the products' probabilities.
    none_weight: float = 0.0


@dataclass
class Model:
    # The settings that give the features and labels their meaning.
    context: dict[str, Any]
    # Rows of task (or None), name and value, with which `refresh` computes the features that were trained on.
    build_parameters: list[tuple[str | None, str, str]]
    # The checksum of each of the workspace's own models.
    custom_models: dict[str, str]
    extras: list[str]
    tasks: dict[str, TaskModel] = field(default_factory=dict)

    def save(self, directory: Path) -> None:
        def save_member(member: Member, path: str) -> dict[str, Any]:
            member.ranker.save(directory / path)
            return {"ranker": member.ranker.name, "directory": path, "calibrator": asdict(member.calibrator)}

        def save_task(task: str, model: TaskModel) -> dict[str, Any]:
            heads = {
                name: {
                    "scope": head.scope,
                    "members": {
                        key: save_member(member, f"{task}/{name}/{key}") for key, member in head.members.items()
                    },
                }
                for name, head in model.heads.items()
            }
            return vars(model) | {
                "heads": heads,
                "activity": model.activity and save_member(model.activity, f"{task}/activity"),
            }

        tasks = {task: save_task(task, model) for task, model in self.tasks.items()}
        text = json.dumps({"format_version": FORMAT_VERSION} | vars(self) | {"tasks": tasks}, indent=1)
        (directory / MANIFEST).write_text(text, encoding="utf-8")

    @classmethod
    def load(cls, directory: Path, thread_count: int, workspace: Path | None = None) -> Model:
        def load_member(entry: dict[str, Any]) -> Member:
            ranker = load_ranker(entry["ranker"], directory / entry["directory"], thread_count, workspace)
            return Member(ranker, Calibrator(**entry["calibrator"]))

        def load_task(entry: dict[str, Any]) -> TaskModel:
            heads = {
                name: Head({key: load_member(member) for key, member in head["members"].items()}, head["scope"])
                for name, head in entry["heads"].items()
            }
            entry.update(heads=heads, activity=entry["activity"] and load_member(entry["activity"]))
            return TaskModel(**entry)

        stored = read_manifest(directory)
        if stored.pop("format_version") < FORMAT_VERSION:
            raise RankerMismatchError(
                f"The rankers in {directory} are from an earlier release. Run `basketry refresh`."
            )
        try:
            stored["tasks"] = {task: load_task(entry) for task, entry in stored["tasks"].items()}
            return cls(**stored)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise RankerMismatchError(f"{directory / MANIFEST} is damaged ({error}). {RETRAINING_HINT}") from None

    def check_context(self, context: dict[str, Any]) -> None:
        for name, value in context.items():
            if value != self.context.get(name, value):
                raise RankerMismatchError(
                    f"The saved rankers were trained with {name} {self.context[name]}, and now it is {value}. "
                    + RETRAINING_HINT
                )

    def check_build_parameters(self, rows: list[tuple[str | None, str, str]]) -> None:
        """Refuse a warehouse that was built without the saved parameters, if that changed one of them."""
        saved = {(task, name): value for task, name, value in self.build_parameters}
        for task, name, value in rows:
            if name != "knows_order" and saved.get((task, name), value) != value:
                raise RankerMismatchError(
                    f"The saved rankers were trained with {name} {saved[task, name]}, and the warehouse was built with "
                    f"{value}. Run `basketry refresh`, which builds with the saved parameters, or `basketry train`."
                )

    def check_custom_models(self, checksums: dict[str, str]) -> None:
        for name in sorted({name for name, _ in checksums.items() ^ self.custom_models.items()}):
            raise RankerMismatchError(
                f"The model {name} was added, changed or removed after the rankers were trained. {RETRAINING_HINT}"
            )


def read_manifest(directory: Path) -> dict[str, Any]:
    path = directory / MANIFEST
    if not path.exists():
        raise RankerMismatchError(
            "The workspace holds no trained rankers. Run `basketry run` or `basketry train` first."
        )
    try:
        manifest: dict[str, Any] = json.loads(path.read_text(encoding="utf-8"))
        is_newer = manifest["format_version"] > FORMAT_VERSION
    except (ValueError, KeyError, TypeError) as error:
        raise RankerMismatchError(f"{path} is damaged ({error}). {RETRAINING_HINT}") from None
    if is_newer:
        raise RankerMismatchError(
            f"{path} has format version {manifest['format_version']}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade Basketry."
        )
    return manifest
