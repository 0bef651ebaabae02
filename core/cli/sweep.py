"""A Hydra sweep whose jobs may fail one by one, and which ends in one table."""

import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import attrs
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from core.cli.composition import Command, hydra_app, to_settings
from core.cli.job import running
from core.cli.overrides import quoted
from core.cli.tasks.fitting import evaluate_job
from core.cli.tasks.studying import summarise
from core.components import registry
from core.components.hookspec import Hooks, Run
from core.errors import ConfigError
from core.evaluation.comparison import Comparison, Result, attempt
from core.evaluation.evaluate import Evaluation
from core.pipeline.recipe import NAME, name_of
from core.runtime.context import DEFAULT_CACHE, all_cores, session
from core.runtime.output_folder import default_folder, publishing


def sweep(command: Command) -> int:
    if command.task != "evaluate":
        raise ConfigError(f"-m sweeps evaluations; {command.task} cannot be swept.")
    with hydra_app(command) as app, ExitStack() as stack:
        config = app.compose_config("config", command.overrides, RunMode.MULTIRUN)
        settings = to_settings(config)
        out = settings.out or default_folder("sweep")
        staging = stack.enter_context(publishing(out, "sweep", ["summary.csv", "report.html"]))
        # Without a cache, the jobs still share their stages for as long as the sweep lasts.
        cache = settings.cache or stack.enter_context(tempfile.TemporaryDirectory(dir=staging))
        cache = cache if cache == DEFAULT_CACHE else str(Path(cache).expanduser().absolute())
        extra = [f"hydra.sweep.dir={quoted(str(staging))}", f"cache={quoted(cache)}"]
        jobs = _Jobs(_cores_for_a_job(config))
        returns = app.multirun(
            "config", jobs, command.overrides + extra, with_log_configuration=False
        )
        results = [job.return_value for batch in returns for job in batch]
        if not results:
            raise ConfigError("The sweep matches nothing.")

        comparison = Comparison.of(_without_constant_keys(results))
        if comparison.best:
            print("\n".join(comparison.best.notes))
        status = summarise(comparison, staging)
        with session(jobs=settings.jobs, cache=cache, cache_gb=settings.cache_gb):
            Hooks(Run("sweep", settings.describe(), staging)).call(
                "sweep_finished", comparison=comparison
            )
    print(f"\nResults are in {out}")
    return status


def _cores_for_a_job(config: DictConfig) -> int | None:
    """A launcher that runs jobs side by side on this machine must share its cores among them."""
    launcher = config.hydra.launcher
    if "Joblib" in launcher._target_:
        return max(1, all_cores() // launcher.n_jobs) if launcher.n_jobs > 0 else 1
    return 1 if "LocalLauncher" in launcher._target_ else None


@attrs.frozen
class _Jobs:
    """Runs each job, in whichever process the launcher chose."""

    cores: int | None

    def __call__(self, config: DictConfig) -> Result:
        hydra = HydraConfig.get()

        def run() -> tuple[Evaluation, dict[str, float]]:
            settings = to_settings(config)
            settings = attrs.evolve(settings, jobs=settings.jobs or self.cores)
            with running("evaluate", settings, Path(hydra.runtime.output_dir), quiet=True) as job:
                return evaluate_job(job), {}

        preset = dict(config.preset)
        keys = {"dataset": config.dataset[NAME]}
        keys |= {it: name_of(it, config.get(it), preset) for it in registry.STAGES}
        for override in hydra.overrides.task:
            key, _, value = override.lstrip("+").partition("=")
            if key not in (*keys, "seed"):
                keys[key] = (
                    value.strip("'")
                    if key == "preset"
                    else str(OmegaConf.select(config, key, default=value))
                )
        result = attempt(keys, config.seed, run)
        print(f"job {hydra.job.num}: {'done' if result[1] else 'failed'}", file=sys.stderr)
        return result


def _without_constant_keys(results: list[Result]) -> list[Result]:
    """Keep the components, and of the other overrides only those that the sweep varied."""
    records = [record for record, _ in results]
    kept = [
        key
        for key in records[0].keys
        if key in registry.GROUPS or len({it.keys.get(key) for it in records}) > 1
    ]
    return [
        (attrs.evolve(record, keys={key: record.keys.get(key, "") for key in kept}), evaluation)
        for record, evaluation in results
    ]
