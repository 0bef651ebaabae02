"""Writes report.html at the end of each evaluation, check, study and sweep."""

from typing import Any

import core


@core.hookimpl
def run_finished(run: core.Run, result: Any) -> None:
    if result is None:
        return
    from regionwise_report import pages

    if isinstance(result, core.Comparison):
        pages.write_comparison(run, result)
    elif isinstance(result, core.Checked):
        pages.write_check(run, result)
    elif isinstance(result, core.MaskEvaluation):
        pages.write_masks(run, result)
    else:
        pages.write_evaluation(run, result)


@core.hookimpl
def sweep_finished(run: core.Run, comparison: Any) -> None:
    run_finished(run, comparison)
