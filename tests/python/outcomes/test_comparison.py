import json

import numpy as np
import pandas as pd
import pytest

from basketry import Workspace
from basketry.errors import UsageError
from basketry.history_commands import print_comparison


def store_run(workspace, sequence, cutoffs, gain=0.0, **settings):
    """Users differ widely, and `gain` is the same for all of them, so only a paired interval is narrow."""
    directory = workspace.reader.history.runs_directory / f"{sequence:04}-20240101T000000Z.0"
    (directory / "rankers" / "evidence").mkdir(parents=True)
    keys = {"task": "next_period", "list": "top"}
    record = {"format_version": 1, "run_id": directory.stem, "is_published": sequence == 1, "training_id": sequence}
    record["settings"] = {"is_dated": True, "horizon_days": 7, "as_of": f"2024-01-0{sequence}"} | settings
    (directory / "record.json").write_text(json.dumps(record | {"leaderboard": [keys | {"metric": "map", "k": 12}]}))
    rows = [
        keys | {"user_id": f"u{user}", "cutoff": cutoff, "numerator": score * cutoff / 20 + gain, "denominator": 1}
        for user, score in enumerate(np.linspace(0, 0.9, 50))
        for cutoff in cutoffs
    ]
    pd.DataFrame(rows).to_parquet(directory / "rankers" / "evidence" / "user_results.parquet")
    return directory


@pytest.fixture
def workspace(tmp_path):
    workspace = Workspace(tmp_path)
    (tmp_path / ".basketry" / "current").write_text(store_run(workspace, 1, [7, 14]).name)
    return workspace


def test_comparison_pairs_users_over_shared_periods(workspace, capsys):
    store_run(workspace, 2, [14, 21], gain=0.01)
    (row,) = workspace.compare_runs().to_dict("records")
    assert (row["verdict"], row["users"], row["periods"]) == ("better", 50, 1)
    assert [row[name] for name in ("difference", "difference_low", "difference_high")] == pytest.approx([0.01] * 3)
    assert row["current_value"] == pytest.approx(0.45 * 14 / 20)
    print_comparison(workspace)
    assert "+0.0100 to +0.0100" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("cutoffs", "settings", "message"),
    [([8, 15], {}, "Add --as-of 2024-01-01"), ([7, 14], {"horizon_days": 14}, "differ in horizon_days")],
)
def test_comparison_refuses_different_test_folds(workspace, cutoffs, settings, message):
    store_run(workspace, 2, cutoffs, **settings)
    with pytest.raises(UsageError, match=message):
        workspace.compare_runs()
