"""The work of some of the SQL models, written as a pandas or Polars user would write it."""
