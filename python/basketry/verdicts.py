"""An experiment's verdict as a sentence, for the command line and the report."""

from collections.abc import Mapping, Sequence
from typing import Any

METRIC_NAMES = {
    "revenue": "revenue per user",
    "orders": "orders per user",
    "purchase_rate": "share of users who bought",
}
CONCLUSIONS = {
    "better": "the recommendations beat best-sellers",
    "worse": "the recommendations do worse than best-sellers",
    "undecided": "no clear difference from best-sellers so far",
    "too_few_users": "a group has too few users for a verdict",
    "invalid": "no verdict, because the group sizes don't match control_share. Check that the input has every user",
}


def describe_experiment(results: Sequence[Mapping[str, Any]]) -> str:
    """The verdict rests on the first row of `results`, the primary metric."""
    row = results[0]
    text = f"Experiment from {row['starts_on']} to {row['ends_on']}: {CONCLUSIONS[row['verdict']]}."
    if row["verdict"] in ("too_few_users", "invalid"):
        return text
    return (
        f"{text} The difference in {METRIC_NAMES[row['metric']]} is {row['difference']:+,.3f} "
        f"(95% interval {row['difference_low']:+,.3f} to {row['difference_high']:+,.3f})."
    )
