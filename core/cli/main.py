"""Reading the command line, choosing the task, and turning mistakes into short messages."""

import os
import sys
from importlib import metadata

from core.errors import RegionwiseError


def run(arguments: list[str]) -> int:
    """Run one command and return its exit status."""
    try:
        return _dispatch(arguments)
    except KeyboardInterrupt:
        print("\nInterrupted.", file=sys.stderr)
        _exit_now(130)
    except (RegionwiseError, OSError, MemoryError) as error:
        if os.environ.get("HYDRA_FULL_ERROR") == "1":
            raise
        print(f"error: {str(error) or 'out of memory'}", file=sys.stderr)
    return 1


def _exit_now(status: int) -> None:
    """An orderly exit would wait for threads that are deep in a solver."""
    import multiprocessing

    from core.runtime.files import delete_temporaries

    for launched in multiprocessing.active_children():
        launched.kill()
    delete_temporaries()
    os._exit(status)


def _dispatch(arguments: list[str]) -> int:
    from core.cli import help as help_pages

    if {"-h", "--help", "help"} & set(arguments):
        print(help_pages.usage())
        return 0
    if "--version" in arguments:
        print(f"regionwise {metadata.version('regionwise')}")
        return 0
    if arguments[:1] == ["plugins"]:
        print(help_pages.plugins())
        return 0

    from omegaconf import OmegaConf

    from core.cli import composition, sweep, tasks

    command = composition.parse(arguments)
    if command.multirun and not command.show:
        return sweep.sweep(command)
    task = composition.compose(command)
    if command.show:
        print(OmegaConf.to_yaml(task.describe(**task.in_force())))
        return 0
    return tasks.run_task(task)
