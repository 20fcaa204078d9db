"""What each head's first ranker loses on test when it is retrained without one group of features."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from basketry.build.features import Feature
from basketry.build.graph import Graph
from basketry.resources import THREAD_COUNT
from basketry.training.arrays import concatenate_columns, sort_by_pair
from basketry.training.bootstrap import compute_paired_intervals
from basketry.training.custom_scores import delete_custom_scores
from basketry.training.frames import CANDIDATE_COLUMNS, Batch, format_frame_sql, iterate_partitions
from basketry.training.model import TaskModel
from basketry.training.rankers import Ranker, create_ranker, fit_in_parallel
from basketry.training.scoring import Scorer, write_results
from basketry.training.trainer import Trainer
from basketry.warehouse import Warehouse

SEED_COUNT = 3
_CANDIDATES, _VOTES = "candidates", "votes"


@dataclass(frozen=True)
class FeatureSubset:
    """The features that remain without one group, by their indices."""

    kept: list[int]
    removed_ranks: list[int]
    # The index of the candidates' vote count among the kept features.
    votes_index: int | None

    @classmethod
    def without_group(cls, graph: Graph, features: Sequence[Feature], group: str | None) -> FeatureSubset:
        ranks = [index for index, feature in enumerate(features) if group in _list_source_groups(graph, feature)]
        kept = [index for index, feature in enumerate(features) if feature.group != group and index not in ranks]
        columns = [(features[index].model, features[index].column) for index in kept]
        return cls(kept, ranks, columns.index((_CANDIDATES, _VOTES)) if (_CANDIDATES, _VOTES) in columns else None)

    def select_columns(self, matrix: NDArray[np.float32]) -> NDArray[np.float32]:
        """A removed source doesn't vote either, or the vote count would reveal its proposals."""
        selected = matrix.T[self.kept].T
        if self.votes_index is not None:
            selected[:, self.votes_index] -= (~np.isnan(matrix[:, self.removed_ranks])).sum(axis=1)
        return selected


def _list_source_groups(graph: Graph, feature: Feature) -> set[str]:
    """For a candidate source's rank, the groups of the feature models that the source reads."""
    source = feature.column.removesuffix("_rank")
    name = graph.variables["pair_sources"].get(source, f"source_{source}").partition(".")[0]
    if feature.model != _CANDIDATES or name not in graph.nodes:
        return set()
    node = graph.nodes[name]
    models = [node] if "group" in node.meta else [graph.nodes[parent] for parent in node.parents]
    return {model.meta["group"] for model in models if "group" in model.meta}


def write_ablation(
    trainer: Trainer, model: TaskModel, graph: Graph, workspace: Path, build_query_results: Callable[[], object]
) -> None:
    """Fill one task's rows of ablation_results. The caller then rebuilds the metrics, which hold the trial rankers."""
    warehouse, task = trainer.warehouse, trainer.task
    groups = [None, *sorted({feature.group for feature in trainer.features})]
    subsets = {group: FeatureSubset.without_group(graph, trainer.features, group) for group in groups}
    subsets = {group: subset for group, subset in subsets.items() if subset.kept}
    delete_custom_scores(warehouse)
    for head in model.heads:
        original = next(iter(model.heads[head].members.values())).ranker
        trials = list(_fit_trials(trainer, head, original, subsets, workspace))
        _score_trials(trainer, head, trials)
    build_query_results()
    warehouse.delete_rows("ablation_results", f"task = '{task}'")
    for head in model.heads:
        numerators, denominators = _read_user_results(warehouse, task, head, len(subsets))
        if not len(denominators):
            continue
        values, low, high = compute_loss_intervals(numerators, denominators)
        rows = zip(list(subsets)[1:], values[1:].tolist(), low.tolist(), high.tolist(), strict=True)
        warehouse.insert_rows("ablation_results", [(task, head, row[0], float(values[0]), *row[1:]) for row in rows])
    delete_custom_scores(warehouse)


def _fit_trials(
    trainer: Trainer, head: str, original: Ranker, subsets: dict[str | None, FeatureSubset], workspace: Path
) -> Iterator[tuple[FeatureSubset, list[Ranker]]]:
    """For each subset, one ranker for each seed."""
    frames = trainer.select_frame(head, True), trainer.select_frame(head, False)
    for group, subset in subsets.items():
        trainer.progress.step(f"{trainer.task}: fitting {head} {f'without {group}' if group else 'with every group'}")
        train, validation = (replace(frame, features=subset.select_columns(frame.features)) for frame in frames)
        rankers = [
            create_ranker(original.name, THREAD_COUNT, original.parameters, seed, workspace)
            for seed in range(SEED_COUNT)
        ]
        fit_in_parallel([(ranker, train, validation) for ranker in rankers], THREAD_COUNT)
        yield subset, rankers


def _score_trials(trainer: Trainer, head: str, trials: list[tuple[FeatureSubset, list[Ranker]]]) -> None:
    """Write each trial's test lists to `scores`, as a custom strategy that is named after the trial's index."""
    warehouse, task = trainer.warehouse, trainer.task
    trainer.progress.step(f"{task}: scoring {head} without each group")
    names = [f"ablation {index}" for index in range(len(trials) * SEED_COUNT)]
    (spec,) = warehouse.fetch_records(f"from lists where task = '{task}' and list = '{head}'")
    scorer = Scorer(TaskModel(), {}, warehouse.fetch_record("settings"), {head: spec}, {})
    labelled = f"(from candidates where query_id in (select query_id from label_counts where list = '{head}'))"
    for partition in iterate_partitions(warehouse, task, ["test"]):
        parts = []
        for rows in warehouse.stream_batches(
            format_frame_sql(trainer.features, labelled, CANDIDATE_COLUMNS, partition)
        ):
            batch, scores = Batch.from_arrow(rows, len(trainer.features)), []
            for subset, rankers in trials:
                features = subset.select_columns(batch.features)
                scores += [ranker.score(features) for ranker in rankers]
            parts.append(batch.keys | dict(zip(names, scores, strict=True)))
        if parts:
            scored = sort_by_pair(concatenate_columns(parts))[0]
            write_results(warehouse, (scorer.select_list(scored, head, key, scored[key], scored[key]) for key in names))
    warehouse.insert_rows("scored_strategies", [(task, head, name, True, "test") for name in names])


def _read_user_results(
    warehouse: Warehouse, task: str, head: str, subset_count: int
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The metric's numerators by user, subset and seed, and its denominators by user."""
    results = warehouse.fetch_arrays(f"""
        select round(sum(numerator), 9)::double as numerator, round(sum(denominator), 9)::double as denominator
        from query_results semi join (from scored_strategies where is_custom) using (task, list, strategy)
        where task = '{task}' and list = '{head}'
        group by user_key, strategy order by user_key, split_part(strategy, ' ', 2)::int
    """)
    numerators, denominators = (values.reshape(-1, subset_count, SEED_COUNT) for values in results.values())
    return numerators, denominators[:, 0, 0]


def compute_loss_intervals(
    numerators: NDArray[np.float64], denominators: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]:
    """Each subset's mean metric, and the 95% bounds of each later subset's loss against the first.

    `numerators` is by user, subset and seed. The margin of a paired bootstrap over users and that of the seeds'
    variance are added in quadrature. A few seeds estimate a variance badly, so none is taken below the pooled one.
    """
    _, subset_count, seed_count = numerators.shape
    by_seed = numerators.sum(axis=0) / denominators.sum()
    values, variances = by_seed.mean(axis=1), by_seed.var(axis=1, ddof=1)
    variances = np.maximum(variances, variances.mean())
    quantile = stdtrit(subset_count * (seed_count - 1), 0.975)
    seed_margins = quantile * np.sqrt((variances[0] + variances[1:]) / seed_count)
    by_user = compute_paired_intervals(numerators.mean(axis=2), denominators[:, None]).difference
    losses = values[0] - values[1:]
    low = losses - np.hypot(losses - by_user.low[0, 1:], seed_margins)
    return values, low, losses + np.hypot(by_user.high[0, 1:] - losses, seed_margins)
