"""Prints each benchmark as a Markdown table. Needs the `bench` extra."""

import argparse
import os
from importlib import import_module
from pathlib import Path

BENCHMARKS = {
    "solvers": "components",
    "stages": "components",
    "learners": "components",
    "throughput": "throughput",
    "headline": "tasks",
    "images": "tasks",
    "pixels": "tasks",
    "regions": "tasks",
    "classes": "tasks",
    "presets": "accuracy",
    "curves": "accuracy",
    "peers": "peers",
    "scales": "sizes",
    "huge": "sizes",
    "verdicts": "verdicts",
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds a folder for each set")
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(BENCHMARKS)}; default: all")
    options = parser.parse_args()
    if unknown := set(options.names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark {unknown.pop()}")
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

    import core

    for name in options.names or BENCHMARKS:
        with core.session():
            getattr(import_module(f"benchmarks.{BENCHMARKS[name]}"), name)(options.data.absolute())
