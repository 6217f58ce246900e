"""The tables of docs/performance.md, from the result files."""

from collections.abc import Iterator
from statistics import geometric_mean
from typing import Any

from experiments.harness import DATASETS, TITLES, read_cells
from experiments.peer.call import MODELS
from experiments.speed import residual, scale, width
from experiments.speed import searches as search_speed
from experiments.speed import training as speed
from jaxcite import Number, Table


def _seconds(value: float) -> Number:
    return Number(f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 1 else f"{value:.2f}")


def _times(ratio: float) -> Number:
    return Number(f"{ratio:.1f}×")


def _nine_cells() -> Iterator[tuple[list[str], dict[str, Any]]]:
    cells = read_cells("speed")
    return (([TITLES[data], model.upper()], cells[f"{model} {data}"]) for data in DATASETS for model in MODELS)


def headline_speed() -> Table:
    cells = read_cells("speed")

    def cell(times: dict[str, Any]) -> Number:
        return Number(f"{_seconds(times['jaxcite']['train'])} s ({times['tuned'] / times['jaxcite']['train']:.0f}×)")

    return Table(["", *TITLES.values()], [[m.upper(), *(cell(cells[f"{m} {d}"]) for d in DATASETS)] for m in MODELS])


def training_speed() -> Table:
    rows, ratios = [], []
    for names, cell in _nine_cells():
        ours, best = cell["jaxcite"], min(("cropped", "compiled"), key=cell.get)
        ratios.append((cell["tuned"] / ours["train"], cell[best] / ours["train"]))
        seconds = map(_seconds, (ours["compile"], ours["train"], cell["stock"], cell["tuned"]))
        rows.append([*names, *seconds, Number(f"{_seconds(cell[best])} ({best})"), *map(_times, ratios[-1])])
    means = (_times(geometric_mean(column)) for column in zip(*ratios, strict=True))
    rows.append(["Geometric mean", "", *[Number("")] * 5, *means])
    return Table(
        ["Data", "Model", "Compile", "Train", "PyG stock", "PyG tuned", "PyG best", "Over tuned", "Over best"], rows
    )


def stronger_speed() -> Table:
    cells, rows = read_cells("speed"), []
    for model in speed.STRONGER:
        for data in DATASETS:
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


def older_jax_and_floor() -> Table:
    rates, rows = read_cells("speed")["rates"], []
    for names, cell in _nine_cells():
        ours, older, work = cell["jaxcite"], cell["older jax"], cell["work"]
        least = speed.SEEDS * speed.EPOCHS * max(work[kind] / rates[kind] for kind in rates)
        millions = (Number(f"{work[kind] / 1e6:.1f}") for kind in ("operations", "bytes"))
        on_older = _seconds(older["compile"]), _times(older["train"] / ours["train"])
        rows.append(
            [
                *names,
                *millions,
                _seconds(least),
                _times(ours["train"] / least),
                Number(f"{ours['memory']:.2f}"),
                *on_older,
            ]
        )
    columns = ["MFLOP an epoch", "MB an epoch", "Floor", "Train over floor", "Peak GiB"]
    return Table(
        ["Data", "Model", *columns, f"Compile, jax {older['jax']}", f"Train, {older['jax']} over {ours['jax']}"], rows
    )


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
