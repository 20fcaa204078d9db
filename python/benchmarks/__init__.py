"""Benchmarks: generated data at full size, fair peers, and the harness that times them. Not part of the wheel."""
