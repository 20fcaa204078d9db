"""`basketry serve` under load, on loopback: latency, throughput, equality with the batch, reloads and memory."""

import json
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from basketry.build.dbt_runner import PROJECT_SOURCE
from basketry.workspace import Workspace
from benchmarks.command import read_run_record, run_basketry
from benchmarks.data_directory import DataDirectory
from benchmarks.generators.hm import FULL_ARTICLES
from benchmarks.generators.otto import FULL_PRODUCTS
from benchmarks.harness import measure_command
from benchmarks.http_load import Server, connect_to, encode_request, generate_load, send_request, start_server
from benchmarks.results import Figure, format_duration
from benchmarks.serving_workloads import list_live_queries, write_generated_shop, write_grocery_carts

LOAD_REQUESTS = 20_000
MEMORY_REQUESTS = 200_000
TARGET_RATE = 1000
PUBLISHED_RUNS = 10
GENERATED_EVENTS = 1_000_000
_WORKER_COUNT = 2
_MAX_RELOAD_REQUESTS = 1_000_000
# Another release's interpreter runs this, on a workspace of its own.
_BASELINE_SCRIPT = """
import json, statistics, sys, time
from pathlib import Path
from basketry import Workspace
inputs = Path(sys.argv[1])
shop = Workspace(inputs / "baseline", quiet=True)
shop.run(inputs / "events.parquet", task="cart", products=inputs / "products.parquet")
seconds = []
for request in json.loads(sys.argv[2]):
    started = time.perf_counter()
    shop.recommend(request["user_id"], cart=request["cart"])
    seconds.append(time.perf_counter() - started)
print(statistics.median(seconds[1:]))
"""


def run_grocery(scale: float, data: DataDirectory, workspace: Path | None, baseline: Path | None) -> Iterator[Figure]:
    """On Complete Journey's carts, or on the live queries of a finished workspace, which is only read."""
    with data.create_scratch_directory() as directory:
        title = workspace.absolute().name if workspace else "Complete Journey's carts"
        shop = workspace or _run_shop(directory, "cart", partial(write_grocery_carts, scale=min(scale, 1)))
        yield from _measure_server(title, shop, directory, scale, round(MEMORY_REQUESTS * scale))
        if baseline and not workspace:
            requests = json.dumps([arguments for arguments, _ in list_live_queries(Workspace(shop), 31)], default=str)
            output = measure_command([baseline, "-I", "-c", _BASELINE_SCRIPT, directory, requests]).result
            yield Figure(
                title, "The baseline's `Workspace.recommend`, median", format_duration(float(output.split()[-1]))
            )


def run_catalogue(name: str, scale: float, data: DataDirectory) -> Iterator[Figure]:
    task, full_count = {"hm": ("cart", FULL_ARTICLES), "otto": ("session", FULL_PRODUCTS)}[name]
    product_count, event_count = round(full_count * scale), round(GENERATED_EVENTS * scale)
    with data.create_scratch_directory() as directory:
        write_inputs = partial(write_generated_shop, task=task, product_count=product_count, event_count=event_count)
        shop = _run_shop(directory, task, write_inputs)
        title = f"Generated {task}s, {product_count:,} products"
        yield from _measure_server(title, shop, directory, scale, round(LOAD_REQUESTS * scale))


def run_reloads(scale: float, data: DataDirectory) -> Iterator[Figure]:
    """Runs are published on the seed shop, where each takes seconds."""
    run_count, run_ids = max(1, round(PUBLISHED_RUNS * scale)), set()
    with data.create_scratch_directory() as directory, ThreadPoolExecutor(1) as pool:
        shop = directory / "shop"
        run_basketry("run", PROJECT_SOURCE / "seeds" / "seed_events.csv", "--task", "cart", "--out", shop)
        requests = [encode_request({"user_id": f"u{index:03}", "cart": [f"p{index:02}"]}) for index in range(1, 80)]
        with start_server(shop, directory / "server.log", _WORKER_COUNT) as server:

            def publish_runs() -> None:
                for _ in range(run_count):
                    run_basketry("score", "--out", shop)
                    run_ids.add(_fetch_list(server, requests[0])["run_id"])

            publishing = pool.submit(publish_runs)
            load = generate_load(server.port, requests, _MAX_RELOAD_REQUESTS, 4, is_finished=publishing.done)
            publishing.result()
    value = f"{load.failure_count} of {len(load.latencies):,}; {len(run_ids)} new runs were served"
    yield Figure("The seed shop", f"Failed requests while {run_count} runs are published", value)


def _run_shop(directory: Path, task: str, write_inputs: Callable[[Path], None]) -> Path:
    write_inputs(directory)
    files = [f"--{name}={directory / name}.parquet" for name in ("products", "live")]
    run_basketry("run", directory / "events.parquet", *files, "--task", task, "--out", directory / "shop")
    return directory / "shop"


def _measure_server(title: str, shop: Path, directory: Path, scale: float, request_count: int) -> Iterator[Figure]:
    queries = list_live_queries(Workspace(shop))
    if not queries:
        raise SystemExit(f"{shop} has no live queries. Run it with --live.")
    requests = [encode_request(arguments) for arguments, _ in queries]
    create_figure, short_count = partial(Figure, title), max(100, round(LOAD_REQUESTS * scale / 2))
    started = time.perf_counter()
    with start_server(shop, directory / "server.log", _WORKER_COUNT) as server:
        _fetch_list(server, requests[0])
        yield create_figure("Start to first answer", format_duration(time.perf_counter() - started))
        equal_count = 0
        for request, (_, published) in zip(requests, queries, strict=True):
            expected = list(published[published["list"].isin(["top", "click"])]["product_id"][:10])
            equal_count += [row["product_id"] for row in _fetch_list(server, request)["products"][:10]] == expected
        yield create_figure("Top-10 lists identical to the batch's", f"{equal_count:,} of {len(queries):,}")
        cpu_seconds = server.get_cpu_seconds()
        load = generate_load(server.port, requests, short_count, 1)
        cpu_ms = 1000 * (server.get_cpu_seconds() - cpu_seconds) / short_count
        yield create_figure(
            "Median request over HTTP", f"{1000 * load.get_percentile(50):.2f} ms; {cpu_ms:.2f} ms of CPU"
        )
        generate_load(server.port, requests, short_count, 16)
        load = generate_load(server.port, requests, short_count, 16, TARGET_RATE)
        yield create_figure(
            f"90th percentile at {TARGET_RATE:,} requests a second", format_duration(load.get_percentile(90))
        )
        bytes_before = server.get_private_bytes()
        load = generate_load(server.port, requests, max(100, request_count), 16)
        rate = f"{len(load.latencies) / load.seconds:,.0f}; {load.failure_count} failed"
        yield create_figure("Highest requests a second", rate)
        memory = f"{bytes_before / 1e6:.0f} MB, then {server.get_private_bytes() / 1e6:.0f} MB"
        yield create_figure(f"Private memory before and after {len(load.latencies):,} requests", memory)
    arguments = queries[0][0]
    options = ["--cart", ",".join(arguments["cart"])] if "cart" in arguments else ["--task", arguments["task"]]
    if "ensemble" in read_run_record(shop)["strategies"].values():
        command = ["recommend", arguments["user_id"] or "guest", *options, "--explain", "--out", shop]
        yield create_figure(
            "`recommend --explain`, best of 3", format_duration(min(run_basketry(*command).seconds for _ in range(3)))
        )


def _fetch_list(server: Server, request: bytes) -> Any:
    with connect_to(server.port) as connection:
        status, body = send_request(connection, request)
    if status != 200:
        raise RuntimeError(f"The server answered {status}: {body!r}")
    return json.loads(body)
