"""Appends each evaluation's metrics to metrics.jsonl, as an experiment tracker would."""

import json
from pathlib import Path
from typing import Any

import core


@core.hookimpl
def run_finished(run: core.Run, result: Any) -> None:
    if isinstance(result, core.Evaluation):
        components = {component.group: component.name for component in result.model.components}
        line = components | {"task": run.task, "visual": result.visual, "refined": result.refined}
        with Path("metrics.jsonl").open("a", encoding="utf-8") as log:
            log.write(json.dumps(line) + "\n")
