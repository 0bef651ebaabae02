"""A Hydra sweep whose jobs may fail one by one, and which ends in one table."""

import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import attrs
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from core.cli.composition import Command, hydra_app, to_task, values_of
from core.cli.overrides import quoted, task_keys
from core.cli.tasks import choose_task
from core.cli.tasks.evaluate import Evaluate, EvaluateModel, record
from core.cli.tasks.study import summarise
from core.cli.tasks.task import Task
from core.components import registry
from core.components.hookspec import Hooks, Run
from core.components.parameters import build, parameters
from core.errors import ConfigError
from core.evaluation.comparison import Comparison, Result, attempt
from core.evaluation.evaluate import Evaluation
from core.io.output_folder import default_folder, publishing
from core.pipeline.recipe import NAME, name_of
from core.runtime import temporary
from core.runtime.context import DEFAULT_CACHE, all_cores, session


def sweep(command: Command) -> int:
    if choose_task(command.task, task_keys(command.overrides)) not in (Evaluate, EvaluateModel):
        raise ConfigError("-m sweeps only evaluate, with components or with model=FILE.")
    with hydra_app() as app, ExitStack() as stack:
        config = app.compose_config("config", command.overrides, RunMode.MULTIRUN)
        values = values_of(config)
        shared = build(Task, {key: values[key] for key in parameters(Task) if key in values}, "-m")
        out = shared.out or default_folder("sweep")
        folder = stack.enter_context(publishing(out, "sweep", ["summary.csv", "report.html"]))
        staging = folder.staging
        # Without a cache, the jobs still share their stages for as long as the sweep lasts.
        cache = shared.cache or stack.enter_context(temporary(staging / "cache"))
        cache = cache if cache == DEFAULT_CACHE else str(Path(cache).expanduser().absolute())
        extra = [f"hydra.sweep.dir={quoted(str(staging))}", f"++cache={quoted(cache)}"]
        overrides = command.overrides + extra
        run = partial(_run_job, _cores_for_a_job(config))
        batches = app.multirun("config", run, overrides, with_log_configuration=False)
        results = [job.return_value for batch in batches for job in batch]
        if not results:
            raise ConfigError("The sweep matches nothing.")

        comparison = Comparison.of(_without_constant_keys(results))
        if comparison.best:
            print("\n".join(comparison.best.notes))
        status = summarise(comparison, staging)
        hooks = Hooks(Run("sweep", values, staging))
        with session(jobs=shared.jobs, cache=cache, cache_gb=shared.cache_gb):
            hooks.call("sweep_finished", comparison=comparison)
    print(f"\nResults are in {out}")
    return status


def _cores_for_a_job(config: DictConfig) -> int | None:
    """A launcher that runs jobs side by side on this machine must share its cores among them."""
    launcher = config.hydra.launcher
    if "Joblib" in launcher._target_:
        return max(1, all_cores() // launcher.n_jobs) if launcher.n_jobs > 0 else 1
    return 1 if "LocalLauncher" in launcher._target_ else None


def _run_job(cores: int | None, config: DictConfig) -> Result:
    """Run one job, in whichever process the launcher chose."""
    hydra = HydraConfig.get()

    def run() -> tuple[Evaluation, dict[str, Evaluation]]:
        task: Any = to_task("evaluate", config)
        task = attrs.evolve(task, jobs=task.jobs or cores)
        with task.started(Path(hydra.runtime.output_dir), quiet=True) as job:
            record(task, job, evaluation := task.evaluation(job))
        return evaluation, {}

    keys = {"dataset": config.dataset[NAME]}
    if not config.get("model"):
        for group in registry.STAGES:
            keys[group] = name_of(group, config.get(group), dict(config.preset))
    for override in hydra.overrides.task:
        key, _, value = override.lstrip("+").partition("=")
        if key not in (*keys, "seed"):
            shown = value if key == "preset" else OmegaConf.select(config, key, default=value)
            keys[key] = str(shown)
    result = attempt(keys, config.get("seed", 0), run)
    print(f"job {hydra.job.num}: {'done' if result[1] else 'failed'}", file=sys.stderr)
    return result


def _without_constant_keys(results: list[Result]) -> list[Result]:
    """Keep the components, and of the other overrides only those that the sweep varied."""
    runs = [run.keys for run, _ in results]
    varied = [key for key in runs[0] if len({keys.get(key) for keys in runs}) > 1]
    kept = [key for key in runs[0] if key in registry.GROUPS or key in varied]
    return [
        (attrs.evolve(run, keys={key: run.keys.get(key, "") for key in kept}), evaluation)
        for run, evaluation in results
    ]
