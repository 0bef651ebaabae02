"""The paper's figures, drawn from a study's tables, as PDF for papers and PNG for the page."""

import io
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

import core

_STYLE: Any = {
    "text.parse_math": False,  # a class may be called "$5 notes"
    "font.size": 8,
    "pdf.fonttype": 42,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(
        color=["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9"]
    ),
}
_WIDTH = 7.2  # inches: two columns
_NAMED_CLASSES = 40  # with more classes, axes show numbers instead of names


def write_figures(
    study: core.Comparison, tables: dict[str, core.Table], folder: Path
) -> list[tuple[str, bytes]]:
    """Write each figure to `folder` as PDF and PNG, and return the captions and PNG bytes."""
    drawn = []
    with matplotlib.rc_context(_STYLE):
        for name, caption, figure in _figures(study, tables):
            for kind in ("pdf", "png"):
                file = io.BytesIO()
                figure.savefig(file, format=kind, dpi=150)
                core.write_bytes(folder / f"{name}.{kind}", file.getvalue())
                figure.set_layout_engine("none")  # the PNG reuses the PDF's layout
            drawn.append((caption, file.getvalue()))
    return drawn


def _figures(
    study: core.Comparison, tables: dict[str, core.Table]
) -> Iterator[tuple[str, str, Figure]]:
    for profile in study.profiles:
        name = re.sub(r"\W+", "_", profile.name)
        caption = f"Fig. 4. Co-occurrence of the classes in {profile.name}"
        yield f"fig4_cooccurrence_{name}", caption, _cooccurrence(profile)
        rows = [row[1:] for row in tables["fig5_per_class"].rows if row[0] == profile.name]
        caption = f"Figs. 5-10. Region accuracy by class in {profile.name}"
        yield f"fig5_per_class_{name}", caption, _per_class(rows, profile.classes)
    for name, draw in (
        ("fig11_region_count", _region_count),
        ("fig12_half_context", _half_context),
    ):
        if any(np.isfinite(row[-2]) for row in tables[name].rows):
            yield name, tables[name].title, draw(tables[name].rows)


def _name_ticks(axis: Any, classes: list[str], **style: Any) -> None:
    if len(classes) <= _NAMED_CLASSES:
        axis.set_ticks(range(len(classes)), [name[:24] for name in classes], **style)


def _cooccurrence(profile: core.Profile) -> Figure:
    figure = Figure((5, 4.2), layout="constrained")
    axes = figure.subplots()
    image = axes.imshow(profile.cooccurrence, cmap="Blues", norm=matplotlib.colors.PowerNorm(0.4))
    figure.colorbar(image, label="share of region pairs")
    _name_ticks(axes.xaxis, profile.classes, rotation=90)
    _name_ticks(axes.yaxis, profile.classes)
    return figure


def _per_class(rows: list[list[Any]], classes: list[str]) -> Figure:
    panels: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for features, classifier, refiner, _, visual, refined in rows:
        series = panels[f"{features}, {classifier}"]
        visual_series = series["visual"]
        if len(visual_series) < len(classes):  # every refiner's rows repeat these values
            visual_series.append(visual)
        series[refiner].append(refined)
    figure = Figure((_WIDTH, 1.0 + 1.3 * len(panels)), layout="constrained")
    column = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
    for axes, (title, series) in zip(column, panels.items()):
        _bars(axes, series)
        axes.set(title=title, ylim=(0, 100), yticks=(0, 50, 100), ylabel="%")
    _name_ticks(axes.xaxis, classes, rotation=90)
    handles, labels = axes.get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside upper center", ncols=6, frameon=False)
    return figure


def _bars(axes: Any, series: dict[str, list[float]]) -> list[np.ndarray]:
    """Draw grouped bars and return their positions. One artist per series keeps this fast."""
    width, positions = 0.8 / len(series), []
    for index, (name, values) in enumerate(series.items()):
        positions.append(np.arange(len(values)) - 0.4 + width * (index + 0.5))
        edges = np.c_[positions[-1] - width / 2, positions[-1] + width / 2].ravel()
        heights = np.c_[np.nan_to_num(values), np.zeros(len(values))].ravel()[:-1]
        colour = "#999999" if name == "visual" else f"C{index - ('visual' in series)}"
        axes.stairs(heights, edges, fill=True, label=name, color=colour, linewidth=0)
    return positions


def _region_count(rows: list[list[Any]]) -> Figure:
    figure = Figure((_WIDTH, 2.6), layout="constrained")
    gains, images = figure.subplots(1, 2)
    for refiner in dict.fromkeys(row[0] for row in rows):
        regions, counts, gain = zip(*(row[1:] for row in rows if row[0] == refiner))
        gains.plot(regions, gain, marker=".", label=refiner)
    gains.axhline(0, color="black", linewidth=0.5)
    gains.set(xlabel="regions in the image", ylabel="gain (points)")
    figure.legend(loc="outside upper center", ncols=6, frameon=False)
    images.vlines(regions, 0, counts, color="#999999", linewidth=4)
    images.set(xlabel="regions in the image", ylabel="test images", ylim=0)
    return figure


def _half_context(rows: list[list[Any]]) -> Figure:
    groups = list(dict.fromkeys(tuple(row[:3]) for row in rows))
    found = {tuple(row[:4]): row[4:] for row in rows}
    refiners = list(dict.fromkeys(row[3] for row in rows))
    missing = (np.nan, np.nan)
    values = np.array(
        [[found.get((*group, refiner), missing) for group in groups] for refiner in refiners]
    )
    figure = Figure((_WIDTH, 3), layout="constrained")
    axes = figure.subplots()
    positions = _bars(axes, dict(zip(refiners, values[..., 0].tolist())))
    axes.plot(np.ravel(positions), values[..., 1].ravel(), "k*", markersize=4, label="no context")
    axes.axhline(0, color="black", linewidth=0.5)
    names = ["\n".join(group) for group in groups]
    axes.set_xticks(range(len(groups)), names, fontsize=8 if len(groups) < 9 else 5)
    axes.set_ylabel("change (points)")
    figure.legend(loc="outside upper center", ncols=6, frameon=False)
    return figure
