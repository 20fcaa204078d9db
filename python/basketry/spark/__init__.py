"""The optional Spark engine: the models and live scoring on a cluster, with every table kept as Parquet."""
