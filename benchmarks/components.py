"""Each component on one core, beside its peer, on real photos and real problems."""

import time
from functools import partial
from pathlib import Path

import numpy as np

import core
from benchmarks.common import dataset, show, timed

_SLOW_PEER_PROBLEMS = 8
_THINNING = {"dinov2": 12, "sift": 4, "slic": 3}  # so that each timing lasts a few seconds
_REFERENCE_MPEG7_MS = 34  # the C++ reference software's stated time for a region


def _problems(
    data: Path, name: str, refiner: str, **parameters: float
) -> list[core.PairwiseProblem]:
    pipeline = core.Pipeline(
        segmenter=core.create("segmenter", "kmcc", **parameters), refiner=refiner
    )
    result = core.evaluate(pipeline, dataset(data, name))
    model = result.model
    return [
        model.refiner.component.problem(model.scene(sample.photo)) for sample in result.split.test
    ]


def _toulbar2(problem: core.PairwiseProblem) -> float:
    import pytoulbar2

    problem, network = problem.merged(), pytoulbar2.CFN(resolution=7)
    scale = -1 / max(problem.pairwise.max(initial=0), problem.unary.max())
    for n, costs in enumerate(scale * problem.unary):
        network.AddVariable(f"x{n}", range(len(costs)))
        network.AddFunction([n], costs.tolist())
    for pair, costs in zip(problem.pairs.tolist(), scale * problem.pairwise):
        network.AddFunction(pair, costs.ravel().tolist())
    return problem.value(network.Solve()[0])


def _pygad(problem: core.PairwiseProblem) -> float:
    import pygad

    problem = problem.merged()
    (regions, classes), (first, second) = problem.unary.shape, problem.pairs.T

    def fitness(_: object, genes: np.ndarray, __: object) -> np.ndarray:
        pairwise = problem.pairwise[np.arange(len(first)), genes[:, first], genes[:, second]]
        return problem.unary[np.arange(regions), genes].sum(axis=1) + pairwise.sum(axis=1)

    search = pygad.GA(
        num_generations=50,
        sol_per_pop=200,
        num_parents_mating=80,
        keep_elitism=120,  # so that it too breeds 80 a generation
        num_genes=regions,
        gene_type=int,
        gene_space=list(range(classes)),
        fitness_func=fitness,
        fitness_batch_size=200,
        parent_selection_type="tournament",
        K_tournament=2,
        crossover_type="uniform",
        crossover_probability=0.7,
        mutation_probability=0.008,
        random_seed=0,
        suppress_warnings=True,
    )
    search.run()
    return float(search.best_solution()[1])


def solvers(data: Path) -> None:
    sets = {
        "MSRC, ga": _problems(data, "msrc", "ga"),
        "MSRC, bip": _problems(data, "msrc", "bip"),
        "CamVid, ga": _problems(data, "camvid", "ga", min_area=0.003)[::3],
        "CamVid, bip": _problems(data, "camvid", "bip", min_area=0.003)[::3],
    }
    ga, rows = core.create("refiner", "ga"), []
    ours = {
        "core.solve": lambda problem: core.solve(problem).value,
        "ga": lambda problem: ga.search(problem).value,
    }
    contests = [
        ("core.solve", "pytoulbar2", _toulbar2),
        ("core.solve", "CBC", lambda problem: core.solve(problem, solver="cbc").value),
        ("ga", "PyGAD", _pygad),
    ]
    for name, problems in sets.items():
        problems = [problem for problem in problems if len(problem.pairs)]
        optima = {problem: core.solve(problem).bound for problem in problems}
        for method, peer, run_peer in contests:
            if method == "ga" and name.endswith("bip"):
                continue
            few = (
                problems
                if peer == "pytoulbar2"
                else problems[:: len(problems) // _SLOW_PEER_PROBLEMS]
            )
            (seconds, _), (peer_seconds, theirs) = timed(ours[method], few), timed(run_peer, few)
            optimal = [
                100
                * np.mean(
                    [
                        value >= optima[problem] * (1 - 1e-5)
                        for problem, value in zip(problems_of, values)
                    ]
                )
                for problems_of, values in ((problems, map(ours[method], problems)), (few, theirs))
            ]
            regions = float(np.mean([len(problem.unary) for problem in few]))
            times = 1e3 * seconds, 1e3 * peer_seconds, round(peer_seconds / seconds)
            rows.append([name, regions, method, peer, *times, *optimal])
    header = [
        "problems",
        "regions",
        "ours",
        "peer",
        "ms",
        "peer's ms",
        "times faster",
        "optimal (%)",
        "peer optimal (%)",
    ]
    show("Solvers", header, rows)


def stages(data: Path) -> None:
    from skimage.segmentation import slic

    checked = dataset(data, "msrc")
    photos = [core.Photo(sample.photo.pixels) for sample in checked.samples[::4]]
    regions = {photo: core.create("segmenter", "kmcc").segment(photo) for photo in photos}
    per_image = np.mean([len(cut) for cut in regions.values()])
    peers = {
        "kmcc": (
            "scikit-image's slic",
            1e3 * timed(lambda photo: slic(photo.pixels), photos[::3])[0],
        ),
        "mpeg7": ("the C++ reference, as stated", _REFERENCE_MPEG7_MS * per_image),
    }
    calls = {
        "segmenter": lambda part, photo: part.segment(photo),
        "features": lambda part, photo: part.extract(photo, regions[photo]),
        "relations": lambda part, photo: part.relate(regions[photo]),
    }
    rows = []
    for group, call in calls.items():
        for name in sorted(set(core.names(group)) - {"given"}):
            part, times = core.create(group, name), []
            some = photos[:: _THINNING.get(name, 1)]
            for jobs in (1, 2):
                with core.session(jobs=jobs, cache=None):
                    if hasattr(part, "fit"):
                        part.fit([core.Photo(photo.pixels[::-1]) for photo in photos[:4]])
                    list(core.parallel_map(partial(call, part), some[:2]))
                    start = time.perf_counter()
                    list(core.parallel_map(partial(call, part), some[2:]))
                    times.append(1e3 * (time.perf_counter() - start) / len(some[2:]))
            peer, theirs = peers.get(name, ("", np.nan))
            rows.append([f"{group}={name}", times[0], times[0] / times[1], peer, theirs / times[0]])
    title = f"Per-image stages on MSRC photos of {per_image:.1f} regions"
    show(title, ["component", "ms an image", "speed-up on 2 cores", "peer", "times faster"], rows)


def learners(data: Path) -> None:
    checked, rows = dataset(data, "msrc"), []
    with core.session(jobs=1, cache=None):
        for group in ("classifier", "refiner"):
            for name in sorted(set(core.names(group)) - {"given", "none"}):
                result = core.evaluate(core.Pipeline(**{"refiner": "none", group: name}), checked)
                part = getattr(result.model, group)
                scenes = [result.model.scene(sample.photo) for sample in result.split.test[:60]]
                apply = part.component.refine if group == "refiner" else part.component.scores
                inputs = scenes if group == "refiner" else [scene.features for scene in scenes]
                rows.append([str(part), part.fit_seconds, 1e3 * timed(apply, inputs)[0]])
    show(
        "Learned components on MSRC with mpeg7, on one core",
        ["component", "seconds to fit", "ms an image"],
        rows,
    )
