"""From files, DataFrames and databases to the warehouse's input tables, which `sql/tables.sql` defines."""
