"""The program behind `regionwise` and `python -m core.run`."""

import os
import signal
import sys
from importlib import metadata


def _interrupt(*_: object) -> None:
    """Stop the run. Schedulers may repeat SIGTERM, which must not cut the cleaning up short."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise KeyboardInterrupt


def main() -> None:
    if not metadata.entry_points(group="console_scripts", name="regionwise"):
        sys.exit(
            "regionwise is not installed, so it has no plugins. In its folder run: pip install -e ."
        )
    # Each core gets its own photo, so these libraries must not start threads of their own.
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    os.environ["OPENCV_FOR_THREADS_NUM"] = "1"
    for stop in (signal.SIGINT, signal.SIGTERM):  # also in the background, and from a scheduler
        signal.signal(stop, _interrupt)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace", line_buffering=True)  # type: ignore[union-attr]

    from core.cli.main import run

    sys.exit(run(sys.argv[1:]))


if __name__ == "__main__":
    main()
