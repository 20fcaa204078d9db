"""Starting the Spark session that the models, dbt and live scoring share."""

import os
import shutil
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import jinja2
from ruamel.yaml import YAML

from basketry.build.dbt_runner import PROJECT_SOURCE, override_environment, summarize_error
from basketry.errors import BasketryError, UsageError
from basketry.warehouse import INTERNAL_SCHEMA

PROFILES_DIRECTORY = PROJECT_SOURCE / "profiles" / "spark"
# On a local master, Spark's 200 shuffle partitions and its web UI only cost time, and no port need be public.
_LOCAL_DEFAULTS = {
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.sql.shuffle.partitions": "4",
    "spark.driver.memory": "2g",
}
_FIXED_SETTINGS = {
    "spark.ui.showConsoleProgress": "false",
    # No _SUCCESS or .crc files among the Parquet files.
    "spark.hadoop.mapreduce.fileoutputcommitter.marksuccessfuljobs": "false",
    "spark.hadoop.fs.file.impl": "org.apache.hadoop.fs.RawLocalFileSystem",
    # An executor runs one task per core.
    "spark.executorEnv.OMP_NUM_THREADS": "1",
}
_LOG_CONFIGURATION = """
rootLogger.level = warn
rootLogger.appenderRef.file.ref = file
appender.file.type = File
appender.file.name = file
appender.file.fileName = {path}
appender.file.append = false
appender.file.layout.type = PatternLayout
appender.file.layout.pattern = %d %p %c: %m%n
"""


def check_installed() -> None:
    if not (find_spec("pyspark") and find_spec("dbt.adapters.spark")):
        raise UsageError('The Spark engine is an extra. Install it with `pip install ".[spark]"` in a clone.')
    java_home = os.environ.get("JAVA_HOME")
    if not shutil.which("java", path=str(Path(java_home) / "bin") if java_home else None):
        raise UsageError("Spark needs Java 17 or later, and none was found. Install it, or correct JAVA_HOME.")


def start_session(tables_directory: Path, home_directory: Path, log_path: Path) -> Any:
    """A session with the profile's settings and the warehouse's schemas, both located in `tables_directory`."""
    # Basketry exchanges Arrow batches with Spark, never pandas frames.
    warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
    import pyspark
    from pyspark.sql import SparkSession

    template = jinja2.Template((PROFILES_DIRECTORY / "profiles.yml").read_text(encoding="utf-8"))
    target = YAML(typ="safe").load(template.render(env_var=os.environ.get))["basketry"]["outputs"]["spark"]
    settings = target["server_side_parameters"] | _FIXED_SETTINGS | {"spark.sql.warehouse.dir": str(tables_directory)}
    shutil.rmtree(home_directory, ignore_errors=True)
    home_directory.mkdir(parents=True)
    log_path.parent.mkdir(exist_ok=True)
    log_configuration = home_directory / "log4j2.properties"
    log_configuration.write_text(_LOG_CONFIGURATION.format(path=log_path.as_posix()), encoding="utf-8")
    variables = {"LOG4J_CONFIGURATION_FILE": log_configuration.as_uri()}
    if settings["spark.master"].startswith("local"):
        settings |= {name: _LOCAL_DEFAULTS[name] for name in _LOCAL_DEFAULTS.keys() - _list_configured_settings()}
        # Local executors write their logs under SPARK_HOME, which therefore can't be the installed package.
        for name in ("bin", "jars", "python"):
            (home_directory / name).symlink_to(Path(pyspark.__file__).with_name(name))
        variables |= {
            "SPARK_HOME": str(home_directory),
            "SPARK_SCALA_VERSION": "2.13",
            "SPARK_LOCAL_IP": "127.0.0.1",
            "SPARK_LOCAL_HOSTNAME": "localhost",
            "PYSPARK_PYTHON": sys.executable,
        }
    with override_environment(variables), convert_spark_errors("start", log_path):
        spark = SparkSession.builder.config(map=settings).getOrCreate()
        for schema in ("main", INTERNAL_SCHEMA):
            spark.sql(f"create schema {schema} location '{tables_directory}'")
        spark.sql(f"use {INTERNAL_SCHEMA}")
    return spark


@contextmanager
def convert_spark_errors(action: str, log_path: Path) -> Iterator[None]:
    from py4j.protocol import Py4JError
    from pyspark.errors import PySparkException

    try:
        yield
    except (Py4JError, PySparkException) as error:
        raise BasketryError(f"Spark failed to {action}: {summarize_error(str(error))} See {log_path}.") from None


def _list_configured_settings() -> set[str]:
    """The names that the user's spark-defaults.conf sets."""
    directory = os.environ.get("SPARK_CONF_DIR")
    if not directory or not (path := Path(directory) / "spark-defaults.conf").exists():
        return set()
    return {line.replace("=", " ").split()[0] for line in path.read_text(encoding="utf-8").splitlines() if line.strip()}
