"""The built-in models, by name."""

import dataclasses

from flax import linen

from jaxcite.nn.agnn import AGNN
from jaxcite.nn.appnp import APPNP
from jaxcite.nn.gat import GAT
from jaxcite.nn.gcn import GCN, GLN
from jaxcite.nn.gcnii import GCNII
from jaxcite.nn.grand import GRAND
from jaxcite.nn.grand_plus import GRANDPlus
from jaxcite.nn.label_propagation import LabelPropagation
from jaxcite.nn.mlp import MLP
from jaxcite.nn.resgnn import ResGNN
from jaxcite.nn.sage import SAGE
from jaxcite.nn.sgc import SGC

MODELS: dict[str, type[linen.Module]] = {
    "mlp": MLP,
    "gcn": GCN,
    "gln": GLN,
    "gat": GAT,
    "agnn": AGNN,
    "sage": SAGE,
    "sgc": SGC,
    "appnp": APPNP,
    "gcnii": GCNII,
    "grand": GRAND,
    "grand-plus": GRANDPlus,
    "resgnn": ResGNN,
    "lp": LabelPropagation,
}
USUALLY_COMPARED = ("mlp", "gcn", "gat", "agnn")


def built_in_name(model: linen.Module | type[linen.Module]) -> str | None:
    """The model's name in `MODELS`, or None for a user's own, which a subclass is too."""
    return next((name for name, kind in MODELS.items() if kind is model or kind is type(model)), None)


def has_users_code(model: linen.Module) -> bool:
    """Whether the model is a user's own, or holds a layer that is."""
    values = (getattr(model, field.name) for field in dataclasses.fields(model) if field.name != "parent")
    return built_in_name(model) is None or any(map(callable, values))
