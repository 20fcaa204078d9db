# Needs only Python 3 and make. Where uv is missing, it is installed into .tools.
UV := $(shell command -v uv 2>/dev/null || echo $(CURDIR)/.tools/bin/uv)
RUN := $(UV) run --locked
BENCH := UV=$(UV) PYTHONPATH=python $(RUN) python -m
DEMO := scratch/complete-journey

.PHONY: install databases demo test lint test-spark bench quality

# Bytecode is compiled now, as pip does. Where Python may not store it, every run would compile every import.
# The dbt project is compiled now too, or the first run would wait for that.
install: $(UV)
	$(UV) sync --locked --inexact --compile-bytecode
	$(RUN) python -m basketry.build.compiler

$(CURDIR)/.tools/bin/uv:
	python3 -m venv .tools
	.tools/bin/pip install --quiet uv

demo: install
	$(BENCH) benchmarks.datasets $(DEMO)
	$(RUN) basketry run $(DEMO)/events.parquet --products $(DEMO)/products.parquet --users $(DEMO)/users.parquet
	$(RUN) basketry recommend 1

databases:
	.ci/install-databases

test: lint databases
	UV=$(UV) $(RUN) pytest -n 2 --dist loadfile

lint: install
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy
	$(RUN) lint-imports
	mkdir -p scratch/lint
	BASKETRY_WAREHOUSE=scratch/lint/warehouse.duckdb $(RUN) sqruff lint models analyses tests/data

test-spark: install
	@java -version >/dev/null 2>&1 || { echo "Spark needs Java 17 or later, and no working java is on PATH."; exit 1; }
	$(RUN) --extra spark pytest -m spark

# For example: make bench ARGS="trees rules --scale 0.1"
bench: install databases
	$(BENCH) benchmarks $(ARGS)

# For example: make quality ARGS="orders.csv --weeks 3"
quality: install
	$(BENCH) benchmarks.quality $(ARGS)
