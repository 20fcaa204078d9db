import numpy as np
import pytest

from basketry.build.compiler import load_graph
from basketry.build.features import Feature
from basketry.training import ablation
from basketry.training.ablation import FeatureSubset, compute_loss_intervals
from basketry.training.rankers import create_ranker
from shops import copy_workspace


def test_subset_drops_ranks_and_votes_of_groups_sources():
    columns = [("candidates", "sources", name) for name in ("rules_rank", "repurchase_rank", "votes")]
    columns += [("rule_scores", "rules", "strength")]
    features = [Feature(column, model, column, group, ()) for model, group, column in columns]
    matrix = np.array([[3, 7, 2, 0.5], [np.nan, 8, 1, np.nan]], np.float32)
    assert FeatureSubset.without_group(load_graph(), features, "rules").select_columns(matrix).tolist() == [
        [7, 1],
        [8, 1],
    ]
    assert matrix[0, 2] == 2


def test_every_built_in_source_belongs_to_a_group():
    graph = load_graph()
    groups = {node.meta["group"] for node in graph.nodes.values() if "group" in node.meta} - {"sources"}
    names = [name for kind in ("shared", "profile", "pair") for name in graph.variables[f"{kind}_sources"]]
    features = [Feature(name, "candidates", f"{name}_rank", "sources", ()) for name in names]
    removed = {index for group in groups for index in FeatureSubset.without_group(graph, features, group).removed_ranks}
    assert [name for index, name in enumerate(names) if index not in removed] == []


@pytest.mark.parametrize(("user_noise", "seed_noise"), [(1, 0.001), (0.01, 0.1)])
def test_loss_interval_covers_zero_under_user_and_seed_noise(user_noise, seed_noise):
    generator, covered = np.random.default_rng(0), []
    for _ in range(10):
        values = 5 + generator.normal(0, user_noise, (60, 9, 1)) + generator.normal(0, seed_noise, (1, 9, 3))
        _, low, high = compute_loss_intervals(values, np.ones(60))
        covered += list((low < 0) & (high > 0))
        assert (high - low < 8 * np.hypot(user_noise / 60**0.5, seed_noise / 3**0.5) * 2**0.5).all()
    assert np.mean(covered) > 0.85


def test_ablation_measures_each_group_and_leaves_leaderboard(period_shop, tmp_path, monkeypatch):
    shop = copy_workspace(period_shop, tmp_path / "shop")
    expected = shop.leaderboard()
    monkeypatch.setattr(ablation, "SEED_COUNT", 2)
    small = {"n_estimators": 4, "max_bin": 15}
    monkeypatch.setattr(ablation, "create_ranker", lambda name, threads, _, *rest: create_ranker(name, 1, small, *rest))
    assert shop.evaluate(ablation=True).equals(expected)
    rows = shop.query("from ablation where list = 'top'").set_index("feature_group")
    assert set(rows.index) == set(shop.query("from feature_importance")["feature_group"])
    assert ((rows["loss_low"] < rows["loss"]) & (rows["loss"] < rows["loss_high"])).all()
    assert rows["loss"].idxmax() == "repurchase"
    published = expected.query("list == 'top' and strategy == 'lightgbm'")["test"].item()
    assert rows["with_group"].iloc[0] == pytest.approx(published, rel=0.25)
