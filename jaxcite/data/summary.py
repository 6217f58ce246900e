"""What a data set looks like, as plain values and as tables."""

from typing import Any

from jaxcite.data.origin import Cleaning
from jaxcite.errors import some_of
from jaxcite.table import Number, Table

NAMED_COLUMNS = 80
COUNTS = ("nodes", "edges", "features", "classes", "unlabelled", "isolated", "featureless")


class Summary(dict[str, Any]):
    def tables(self) -> tuple[Table, Table]:
        """The sizes, with what reading decided as their notes; and the classes."""
        rows = [[name, Number(f"{self[name]:,}")] for name in COUNTS]
        if self["filled_in"]:
            rows.append(["blank numbers filled in", Number(f"{sum(self['filled_in'].values()):,}")])
        if self["splits"] > 1:
            rows.append(["splits", Number(self["splits"])])
        rows += [[f"{part} nodes", Number(f"{count:,}")] for part, count in self["split"].items()]
        if self["homophily"] is not None:
            rows.append(["edge homophily", Number(f"{self['homophily']:.3f}")])
        classes = [[name, Number(f"{size:,}")] for name, size in self["class_sizes"].items()]
        return Table([self["title"], ""], rows, notes=self._decisions()), Table(
            ["class", "nodes"], classes, notes=self["notes"]
        )

    def as_text(self) -> str:
        """All but the notes."""
        sizes, classes = self.tables()
        return "\n\n".join(filter(None, [str(sizes), "\n".join(sizes.notes), str(classes) if classes.rows else ""]))

    def _decisions(self) -> list[str]:
        lines = []
        if self["cleaning"]:
            lines.append(f"Edges: {Cleaning(**self['cleaning'])}")
        if self["made_from"]:
            lines.append(f"Features: {self['made_from']}")
        if references := self["references"]:
            share = references["matched"] / max(references["listed"], 1)
            lines.append(
                f"References: {references['matched']:,} of {references['listed']:,} ({share:.1%}) are to other nodes"
            )
        if self["unmatched_labels"] is not None:
            table = self["columns"].get("labels", "a table")
            lines.append(f"Labels: from {table}, with {self['unmatched_labels']:,} rows unmatched")
        if self["roles"]:
            lines.append(f"Columns of {self['format']}'s format:" if self["format"] else "Columns:")
        for role in dict.fromkeys(self["roles"].values()):
            lines.append(
                f"  {role}: {some_of([name for name, own in self['roles'].items() if own == role], NAMED_COLUMNS)}"
            )
        if self["metric"] != "accuracy":
            lines.append(f"Metric: {self['metric']}")
        return lines
