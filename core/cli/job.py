"""One run of a task: its settings, its folder, its resources and its hooks."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import attrs

from core.cli import printing
from core.cli.settings import Settings
from core.components.hookspec import Hooks, Run
from core.pipeline.checks import Checked, check
from core.pipeline.recipe import choose
from core.runtime.context import session


@attrs.frozen
class Job:
    settings: Settings
    out: Path
    hooks: Hooks
    quiet: bool

    def say(self, text: str) -> None:
        if not self.quiet:
            print(text)

    def checked_data(self) -> Checked:
        dataset = choose("dataset", self.settings.dataset).component
        checked = check(dataset, self.settings.attachments)
        if len(checked.samples):
            self.say(printing.data_summary(checked) + "\n")
        return checked

    def finish(self, result: Any) -> None:
        self.hooks.call("run_finished", result=result)


@contextmanager
def running(task: str, settings: Settings, out: Path, quiet: bool = False) -> Iterator[Job]:
    hooks = Hooks(Run(task, settings.describe(), out))
    with session(
        jobs=settings.jobs,
        cache=None if task == "predict" else settings.cache,
        cache_gb=settings.cache_gb,
        cluster=settings.cluster,
        progress=True,
        on_stage=lambda stage, seconds: hooks.call("stage_finished", stage=stage, seconds=seconds),
    ):
        hooks.call("run_started")
        yield Job(settings, out, hooks, quiet)
