"""The names of the files in a workspace and in a run."""

from dataclasses import dataclass
from pathlib import Path

FORMAT_VERSION = 1
RECIPE = "basketry.yml"
WAREHOUSE = "warehouse.duckdb"
RANKERS = "rankers"
PUBLISHED = "published"
SERVING = "serving"
PRIVATE = ".basketry"
SPARK_TABLES = "spark_tables"
# The directories of the current run that also appear at the top of the workspace.
MIRRORED = (PUBLISHED, RANKERS)

# Paths relative to a run's directory.
RECORD = "record.json"
OUTCOMES = "outcomes.parquet"
PROVISIONAL_OUTCOMES = "provisional_outcomes.parquet"
OUTCOME_CALIBRATION = "outcome_calibration.parquet"
BASELINE_LISTS = "baseline_lists.parquet"
FEATURE_PROFILE = "feature_profile.json"
OUTCOME_FILES = (OUTCOMES, PROVISIONAL_OUTCOMES, OUTCOME_CALIBRATION)
EVIDENCE = f"{RANKERS}/evidence"
LISTS = f"{PUBLISHED}/recommendations.parquet"
FORECASTS = f"{PUBLISHED}/user_forecasts.parquet"
RELATED_PRODUCTS = f"{PUBLISHED}/related_products.parquet"
ASSIGNMENTS = f"{PUBLISHED}/experiment_groups.parquet"
METRICS = f"{PUBLISHED}/metrics.parquet"
REPORT = f"{PUBLISHED}/report.html"
PUBLISHED_RECORD = f"{PUBLISHED}/run.json"


@dataclass(frozen=True)
class StagePaths:
    """Where the engine reads and writes. Every directory exists.

    `rankers` is empty for `train`, and `published` and `serving` are empty for `score`. Otherwise they hold hard
    links to an earlier run's files, which must be unlinked before they are rewritten. `rankers/evidence` (for
    `evaluate`) and `published/report.html` (for `report`) can be overwritten in place.
    """

    workspace: Path
    warehouse: Path
    scratch: Path
    rankers: Path
    published: Path
    serving: Path
