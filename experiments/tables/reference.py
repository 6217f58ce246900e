"""docs/api.md, from the signatures and the docstrings."""

import dataclasses
import inspect
import re
from types import ModuleType
from typing import Any

import jaxcite
from jaxcite import analysis, nn, ops

INTRODUCTION = """# Python API

Generated from the docstrings; `help(jaxcite.fit)` and so on describe each argument. `model` is a [name](models.md), or
a Linen module or its class. `data` is a `Dataset`, or anything that `load_dataset` takes.
"""
# What users may rely on. The classes' other members serve the package itself.
MEMBERS = {
    "Classification": "predictions review quality considered data notes predict class_table confidence_table "
    "model_table",
    "Comparison": "scores differences leaders notes scores_table differences_table",
    "ComparisonGrid": "comparisons notes scores_table differences_table",
    "Dataset": "name graph features labels class_names split splits metric ids titles num_nodes num_features "
    "num_classes homophily summary row_of with_edges with_features largest_component",
    "Explanation": "id predicted confidence words neighbours",
    "Graph": "senders receivers num_nodes num_edges degrees weights edge_features has_direction citations from_edges",
    "Predictions": "ids predicted classes confidence agreement probabilities temperature embeddings save",
    "Range": "low high log",
    "Result": "metric test_score val_score test_accuracy val_accuracy majority_rate runs config data splits model "
    "notes seconds versions search score predict inputs attention save",
    "Scores": "mean interval nodes median std stderr runs_interval per_seed std_between_splits std_between_seeds",
    "Search": "winner untuned finalists trials recipe space seconds ranked table",
    "Split": "train val test parts",
    "Table": "columns rows caption notes save to_markdown to_latex to_csv to_html",
    "TunedSplits": "results test_score notes table",
}


def first_sentence(thing: Any) -> str:
    assert thing.__doc__, f"{thing} has no docstring"
    paragraph = " ".join(inspect.cleandoc(thing.__doc__).split("\n\n")[0].split())
    return re.split(r"(?<=\.) (?=[A-Z`])", paragraph)[0]


def _call(name: str, function: Any) -> str:
    """Without annotations and defaults."""
    signature = inspect.signature(function)
    bare = [
        each.replace(annotation=each.empty, default=each.empty)
        for each in signature.parameters.values()
        if each.name not in ("self", "parent") and (each.name != "name" or not inspect.isclass(function))
    ]
    return f"{name}{inspect.Signature(bare)}"


def _member(kind: type, name: str) -> str:
    if callable(getattr(kind, name, None)):
        return f"`{name}()`"
    assert hasattr(kind, name) or name in {field.name for field in dataclasses.fields(kind)}, name
    return f"`{name}`"


def _class(name: str, kind: type) -> str:
    members = [*MEMBERS.get(name, "").split(), *(["to_dict"] if hasattr(kind, "to_dict") else [])]
    return f"- `{name}`: {first_sentence(kind)} {', '.join(_member(kind, each) for each in members)}".rstrip()


def _public(module: ModuleType) -> dict[str, Any]:
    return {name: getattr(module, name) for name in module.__all__}


def _functions(module: ModuleType) -> list[str]:
    public = _public(module)
    return [
        f"- `{_call(name, each)}`: {first_sentence(each)}" for name, each in public.items() if inspect.isfunction(each)
    ]


def _layers() -> list[str]:
    layers = nn.Dense, nn.Dropout, nn.GCNConv, nn.SAGEConv, nn.GATConv, nn.AGNNConv
    models = ", ".join(f"`{kind.__name__}`" for kind in nn.MODELS.values())
    return [
        f"The [models](models.md), by name in `MODELS`: {models}. Types: `Features`, `GraphView`, `Edges`.\n",
        *(f"- `{_call(_call(each.__name__, each), each.__call__)}`: {first_sentence(each)}" for each in layers),
        *_functions(nn),
    ]


def page() -> str:
    sections = {
        "Functions": _functions(jaxcite),
        "Classes": [_class(name, kind) for name, kind in _public(jaxcite).items() if inspect.isclass(kind)],
        "`analysis`": _functions(analysis),
        "`nn`": _layers(),
        "`ops`": _functions(ops),
    }
    return INTRODUCTION + "".join(f"\n## {title}\n\n" + "\n".join(lines) + "\n" for title, lines in sections.items())
