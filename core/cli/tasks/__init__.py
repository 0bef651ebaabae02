"""The tasks: choosing one, and running it into its output folder."""

from collections.abc import Collection

import attrs

from core.cli.tasks.check import Check
from core.cli.tasks.evaluate import Evaluate, EvaluateMasks, EvaluateModel
from core.cli.tasks.predict import Predict, Refine
from core.cli.tasks.study import Combine, Study
from core.cli.tasks.task import Task
from core.cli.tasks.train import Train
from core.components.parameters import parameters, suggestion
from core.errors import ConfigError
from core.io.output_folder import default_folder, publishing

# A task's forms are tried in this order.
TASKS = (EvaluateModel, EvaluateMasks, Evaluate, Combine, Study, Check, Train, Predict, Refine)


def choose_task(name: str, keys: Collection[str]) -> type[Task]:
    """The form of a task that these keys select. A key that it would not use is refused."""
    forms = [form for form in TASKS if form.name == name and form.chosen_by in (None, *keys)]
    if not forms:
        names = {"plugins", *(form.name for form in TASKS)}
        raise ConfigError(f"There is no task '{name}'. {suggestion(name, names)}")
    if key := next((key for key in keys if key not in parameters(forms[0])), None):
        takers = sorted(_spelled(form) for form in TASKS if key in parameters(form))
        if not takers:
            raise ConfigError(f"There is no key '{key}'. {suggestion(key, parameters(forms[0]))}")
        raise ConfigError(
            f"{_spelled(forms[0])} does not use the key '{key}'. It is for: {', '.join(takers)}."
        )
    return forms[0]


def _spelled(form: type[Task]) -> str:
    return f"{form.name} {form.chosen_by}=..." if form.chosen_by else form.name


def run_task(task: Task) -> int:
    out = task.out or default_folder(task.name)
    with (
        publishing(out, task.name, task.writes, task.inputs(), task.own_files()) as folder,
        task.started(folder.staging) as job,
    ):
        status = task.run(attrs.evolve(job, folder=folder))
    print(f"\nResults are in {out}")
    return status
