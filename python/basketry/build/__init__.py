"""Running the dbt project, on DuckDB or Spark."""
