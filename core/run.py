"""The program behind `regionwise` and `python -m core.run`."""

import os
import signal
import sys
from importlib import metadata


def main() -> None:
    if not any(
        entry.name == "regionwise" for entry in metadata.entry_points(group="console_scripts")
    ):
        sys.exit(
            "regionwise is not installed, so it has no plugins. In its folder run: pip install -e ."
        )
    # Cores go to images and cells. These libraries would otherwise each start a thread a core.
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    for stop in (signal.SIGINT, signal.SIGTERM):  # also in the background, and from a scheduler
        signal.signal(stop, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace", line_buffering=True)  # type: ignore[union-attr]

    from core.cli.main import run

    sys.exit(run(sys.argv[1:]))


if __name__ == "__main__":
    main()
