import os
import sys
import time

import pytest

from benchmarks.harness import Limits, Measurement, OverLimitError, measure_command, measure_function
from benchmarks.results import Comparison, Cost, format_results


def test_a_commands_peak_memory_includes_its_own_children():
    hold_memory = "import time; held = b'x' * 100_000_000; time.sleep(0.5); print('held')"
    launch = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {hold_memory!r}])"

    measurement = measure_command([sys.executable, "-c", launch])

    assert measurement.result.strip() == "held"
    assert measurement.peak_bytes > 100_000_000


def test_a_failed_command_is_reported_with_its_output():
    with pytest.raises(RuntimeError, match=r"exited with 1:\s+no such shop"):
        measure_command([sys.executable, "-c", "raise SystemExit('no such shop')"])


def test_a_function_is_measured_in_another_process():
    assert measure_function(os.getpid).result != os.getpid()


@pytest.mark.parametrize("limits", [Limits(seconds=0.05), Limits(peak_bytes=1000)])
def test_a_function_is_stopped_at_its_limit(limits):
    with pytest.raises(OverLimitError):
        measure_function(time.sleep, 60, limits=limits)


def test_format_results_starts_a_table_for_each_kind_of_row():
    ours, fast, slow = (Measurement(None, seconds, 10**9) for seconds in (2.0, 3.0, 9.0))
    results = [Comparison("Rules", "fast", ours, fast), Comparison("Rules", "slow", ours, slow), Cost("A job", ours)]

    first_header, fast_row, slow_row, second_header, job_row = format_results(results)

    assert "| Peer |" in first_header
    assert "| 2.00 s | 3.00 s | 1.5x |" in fast_row
    assert "| 4.5x |" in slow_row
    assert "| Peer |" not in second_header
    assert "| 2.00 s | 1.00 GB |" in job_row
