"""The tables of docs/performance.md, from the result files."""

from collections.abc import Iterable, Iterator
from statistics import geometric_mean
from typing import Any

from experiments.harness import DATASETS, RESULTS, TITLES, read_cells
from experiments.peer.call import MODELS
from experiments.speed import residual, scale, width
from experiments.speed import training as speed
from experiments.tables.cells import percent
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
        return Number(f"{_seconds(ours)} s, {times[_best(times)] / ours:.1f}×")

    return Table(["", *TITLES.values()], [[m.upper(), *(cell(cells[f"{m} {d}"]) for d in DATASETS)] for m in MODELS])


def training_speed() -> Table:
    rates, rows, ratios = read_cells("speed")["rates"], [], []
    for names, cell in _nine_cells():
        ours, best = cell["jaxcite"], _best(cell)
        least = speed.SEEDS * speed.EPOCHS * max(cell["work"][kind] / rates[kind] for kind in rates)
        ratios.append((cell[best] / ours["train"], cell["tuned"] / ours["train"]))
        seconds = map(_seconds, (ours["compile"], ours["train"], least))
        rows.append([", ".join(names), *seconds, *map(_times, ratios[-1])])
    means = (_times(geometric_mean(column)) for column in zip(*ratios, strict=True))
    rows.append(["Geometric mean", *[Number("")] * 3, *means])
    return Table(["", "Compile", "Train", "Floor", "Over best PyG", "Over tuned"], rows)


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


def other_work() -> Table:
    """The least and the greatest lead over tuned PyG, in each group of cells."""
    training, wide, networks = read_cells("speed"), read_cells("width"), read_cells("residual")

    def of_model(model: str) -> list[float]:
        cells = (training[f"{model} {data}"] for data in speed.STRONGER_DATA)
        return [min(cell["tuned"], cell.get("stock", cell["tuned"])) / cell["jaxcite"]["train"] for cell in cells]

    def of_networks(keys: Iterable[str]) -> list[float]:
        return [networks[key]["pyg"] / networks[key]["jaxcite"] for key in keys]

    groups = {(f"{model.upper()} on Cora and PubMed", "training"): of_model(model) for model in speed.STRONGER}
    groups["Other seeds, recipes, widths, splits and graphs", "width"] = [
        wide[name]["tuned"] / (wide[name]["load"] + wide[name]["train"]) for name in width.CASES
    ]
    groups["resgnn, five layers of 64", "residual"] = of_networks(
        f"{conv} {name}" for conv in residual.CONVOLUTIONS for name in residual.GRAPHS
    )
    groups["Reading a benchmark", "residual"] = of_networks(f"read {name}" for name in residual.READ)
    rows = [[*names, Number(f"{min(leads):.1f}–{_times(max(leads))}")] for names, leads in groups.items()]
    return Table(["Work", "Script", "Over tuned PyG"], rows)


def large_graphs() -> Table:
    cells, rows = read_cells("scale"), []
    for model, nodes, edges in scale.SIZES:
        if edges > nodes:
            cell = cells[f"{model} {nodes} {edges}"]
            seconds = map(_seconds, (cell["load"], cell["compile"], cell["train"] / cell["epochs"]))
            sizes = Number(f"{nodes:,}"), Number(f"{edges:,}")
            rows.append([model.upper(), *sizes, *seconds, Number(f"{cell['memory']:.1f}")])
    return Table(["Model", "Nodes", "Edges", "Layout", "Compile", "A seed's epoch", "Peak GiB"], rows)


def sampled_steps() -> Table:
    rows = [
        [
            Number(f"{int(nodes):,}"),
            *(_seconds(1000 * cell[key]) for key in ("step", "validation")),
            *(_seconds(cell[key]) for key in ("load", "compile", "predict")),
        ]
        for nodes, cell in read_cells("sampled_steps").items()
    ]
    return Table(["Nodes", "Step, ms", "Validation, ms", "Layout", "Compile", "Prediction"], rows)
