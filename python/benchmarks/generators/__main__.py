import argparse
from pathlib import Path

from benchmarks.generators import GENERATORS


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.generators", description="Write invented data in the layout of a public download."
    )
    parser.add_argument("name", choices=GENERATORS)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--scale", type=float, default=0.1, help="1.0 is the download's size (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if arguments.scale <= 0:
        parser.error("--scale must be above 0")
    GENERATORS[arguments.name](arguments.directory, arguments.scale, arguments.seed)
    written_bytes = sum(file.stat().st_size for file in arguments.directory.iterdir())
    print(f"{arguments.directory}: {written_bytes / 1e6:,.0f} MB")


if __name__ == "__main__":
    main()
