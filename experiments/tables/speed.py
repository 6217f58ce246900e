"""The tables of docs/performance.md, from the result files."""

from collections.abc import Iterator
from statistics import geometric_mean
from typing import Any

from experiments.harness import DATASETS, RESULTS, TITLES, read_cells
from experiments.peer.call import MODELS
from experiments.speed import residual, scale, width
from experiments.speed import searches as search_speed
from experiments.speed import training as speed
from experiments.tables.cells import measured, percent
from jaxcite import Number, Table


def _seconds(value: float) -> Number:
    return Number(f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 1 else f"{value:.2f}")


def _times(ratio: float) -> Number:
    return Number(f"{ratio:.1f}×")


def _nine_cells() -> Iterator[tuple[list[str], dict[str, Any]]]:
    cells = read_cells("speed")
    return (([TITLES[data], model.upper()], cells[f"{model} {data}"]) for data in DATASETS for model in MODELS)


def _best(cell: dict[str, Any]) -> str:
    return min(speed.VARIANTS, key=cell.__getitem__)


def headline_speed() -> Table:
    cells = read_cells("speed")

    def cell(times: dict[str, Any]) -> Number:
        ours = times["jaxcite"]["train"]
        return Number(f"{times[_best(times)] / ours:.1f}× ({times['tuned'] / ours:.0f}×), {_seconds(ours)} s")

    return Table(["", *TITLES.values()], [[m.upper(), *(cell(cells[f"{m} {d}"]) for d in DATASETS)] for m in MODELS])


def training_speed() -> Table:
    rates, rows, ratios = read_cells("speed")["rates"], [], []
    for names, cell in _nine_cells():
        ours, best = cell["jaxcite"], _best(cell)
        least = speed.SEEDS * speed.EPOCHS * max(cell["work"][kind] / rates[kind] for kind in rates)
        ratios.append((cell[best] / ours["train"], cell["tuned"] / ours["train"]))
        seconds = map(_seconds, (ours["compile"], ours["train"], least))
        peers = Number(f"{_seconds(cell[best])} ({best})"), _seconds(cell["tuned"])
        rows.append([*names, *seconds, *peers, *map(_times, ratios[-1])])
    means = (_times(geometric_mean(column)) for column in zip(*ratios, strict=True))
    rows.append(["Geometric mean", "", *[Number("")] * 5, *means])
    return Table(
        ["Data", "Model", "Compile", "Train", "Floor", "PyG best", "PyG tuned", "Over best", "Over tuned"], rows
    )


def compiler_counts() -> Table:
    rows = [
        [
            name,
            *(Number(f"{each:,.0f}") for each in (cell["batch"], cell["kernels"], cell["written"] / 1e6)),
            Number(f"{cell['memory'] / 2**30:.1f}"),
            _seconds(cell["compile"]),
        ]
        for name, cell in read_cells("compiler_counts").items()
    ]
    counted = ["Kernels an epoch", "MB written an epoch", "Scratch GiB"]
    return Table(["Program", "Batch", *counted, "Compile, CPU seconds"], rows)


def devices() -> Table:
    """A block of rows for each device that has a result file."""
    on_cpu, rows = read_cells("speed"), []
    for file in sorted(RESULTS.glob("device-*.json")):
        cells, name = read_cells(file.stem), file.stem.removeprefix("device-")
        for key, cell in cells.items():
            row = [
                name,
                key if key in on_cpu else f"wide resgnn, {key}",
                *map(_seconds, (cell["compile"], cell["train"])),
            ]
            if key in on_cpu:
                gap = percent(cell["accuracy"] - on_cpu[key]["jaxcite"]["accuracy"], "+.2f")
                repeats = percent(cell["repeated"], ".0f"), percent(cell["largest gap"], ".1f")
                rows.append([*row, _times(cell["pyg"] / cell["train"]), percent(cell["accuracy"]), gap, *repeats])
            else:
                rows.append([*row, percent(None), percent(cell["accuracy"]), *[percent(None)] * 3])
    if not rows:
        return Table(["Device"], [["None has been measured."]])
    repeating = ["Seeds that repeat (%)", "Largest change"]
    return Table(["Device", "Work", "Compile", "Train", "Over PyG", "Accuracy (%)", "Less the CPU's", *repeating], rows)


def stronger_speed() -> Table:
    cells, rows = read_cells("speed"), []
    for model in speed.STRONGER:
        for data in speed.STRONGER_DATA:
            cell = cells[f"{model} {data}"]
            ours, peer = cell["jaxcite"], min(cell[variant] for variant in ("tuned", "stock") if variant in cell)
            seconds = map(_seconds, (ours["compile"], ours["train"], peer))
            rows.append([model.upper(), TITLES[data], *seconds, _times(peer / ours["train"])])
    return Table(["Model", "Data", "Compile", "Train", "PyG tuned", "Over tuned"], rows)


def searches() -> Table:
    cells, rows = read_cells("search_speed"), []
    for recipe in search_speed.RECIPES:
        search, sweep = cells[recipe]["search"], cells[recipe]["sweep"]
        seconds = map(_seconds, (search["wall"], search["compile"], search["propose"], search["train"], sweep["train"]))
        rows.append([recipe, *seconds, Number(f"{(search['propose'] + search['train']) / sweep['train']:.2f}×")])
    return Table(["Recipe", "Whole command", "Compile", "Propose", "Train", "Plain sweep", "Search over sweep"], rows)


def compile_by_depth() -> Table:
    cells = read_cells("search_speed")
    rows = [
        [model.upper(), *(Number(f"{_seconds(cells[f'{model} {n}']['compile'])} ({n})") for n in depths)]
        for model, depths in search_speed.DEPTHS.items()
    ]
    return Table(["Compile (layers)", "Deep", "Deeper"], rows)


def other_work() -> Table:
    cells, rows = read_cells("width"), []
    for name, (model, data, _) in width.CASES.items():
        cell = cells[name]
        seconds = map(_seconds, (cell["load"], cell["compile"], cell["train"], cell["tuned"]))
        figures = Number(f"{cell['runs']:,}"), *seconds, _times(cell["tuned"] / (cell["load"] + cell["train"]))
        rows.append([name, f"{model.upper()}, {TITLES.get(data, f'synthetic {data}')}", *figures])
    return Table(["Work", "On", "Runs", "Layout", "Compile", "Train", "PyG tuned", "Over tuned"], rows)


def around_training() -> Table:
    steps = read_cells("width")["around training"]
    steps["a repeated jaxcite run gcn cora, training aside"] = max(read_cells("speed")["second command"])
    return Table(["Step", "Seconds"], [[name, _seconds(seconds)] for name, seconds in steps.items()])


def large_graphs() -> Table:
    cells, rows = read_cells("scale"), []
    for model, nodes, edges in scale.SIZES:
        cell = cells[f"{model} {nodes} {edges}"]
        seconds = map(_seconds, (cell["load"], cell["compile"], cell["train"] / cell["epochs"]))
        sizes = Number(f"{nodes:,}"), Number(f"{edges:,}")
        rows.append([model.upper(), *sizes, *seconds, Number(f"{cell['memory']:.1f}")])
    return Table(["Model", "Nodes", "Edges", "Generate and lay out", "Compile", "An epoch of a seed", "Peak GiB"], rows)


def large_tables() -> Table:
    cells, rows = read_cells("scale"), []
    for kind, title in (
        ("load", "Two CSV tables, 10 citations a paper"),
        ("openalex", "OpenAlex, 30 references a paper"),
    ):
        for papers in scale.PAPERS:
            cell = cells[f"{kind} {papers}"]
            rows.append([title, Number(f"{papers:,}"), _seconds(cell["wall"]), Number(f"{cell['memory']:.1f}")])
    return Table(["Input", "Papers", "Seconds for jaxcite info", "Peak GiB"], rows)


def residual_speed() -> Table:
    cells, rows = read_cells("residual"), []
    for name in residual.GRAPHS:
        for conv in residual.CONVOLUTIONS:
            cell = cells[f"{conv} {name}"]
            figures = map(_seconds, (cell["compile"], cell["jaxcite"], cell["pyg"]))
            rows.append([f"An epoch of resgnn, {conv}", name, *figures, _times(cell["pyg"] / cell["jaxcite"])])
    for name in residual.READ:
        cell = cells[f"read {name}"]
        figures = (_seconds(1000 * cell[side]) for side in ("jaxcite", "pyg"))
        rows.append(["Reading", name, Number("–"), *figures, _times(cell["pyg"] / cell["jaxcite"])])
    return Table(["Work", "Data", "Compile, s", "jaxcite, ms", "PyG, ms", "Over PyG"], rows)


def wide_models() -> Table:
    cells, rows = read_cells("residual"), []
    for name in residual.GRAPHS:
        cell = cells[f"wide {name}"]
        exact, rounded = (cell[precision]["jaxcite"] for precision in residual.PRECISIONS)
        ratios = _times(exact / cell["floor"]), Number(f"{exact / rounded:.2f}×")
        rows.append([name, *map(_seconds, (cell["floor"], exact, rounded)), *ratios])
    return Table(["Data", "Floor, ms", "float32, ms", "bfloat16, ms", "float32 over floor", "Gain of bfloat16"], rows)


def precision_accuracy() -> Table:
    cells = read_cells("residual")
    rows = [
        [name, *(measured(cells[f"{each} {name}"], ".1f", ".1f") for each in residual.PRECISIONS)]
        for name in residual.SCORED
    ]
    return Table(["Test accuracy (%)", *residual.PRECISIONS], rows)
