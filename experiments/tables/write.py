"""Rewrite the tables in the README and docs/, and the README's figure, from the result files; and the API reference.

What stands between `<!-- table: NAME -->` and `<!-- end -->` is replaced by the table of that name.
"""

import re
from pathlib import Path

from experiments.tables import accuracy, benchmarks, best, classify, headline_figure, reference, speed

TOP = Path(__file__).parents[2]
PAGES = [TOP / "README.md", *sorted((TOP / "docs").glob("*.md"))]


def with_tables(page: str) -> str:
    def table(match: re.Match[str]) -> str:
        build = (vars(accuracy) | vars(benchmarks) | vars(best) | vars(classify) | vars(speed))[match[1]]
        return f"<!-- table: {match[1]} -->\n{build().to_markdown()}<!-- end -->"

    return re.sub(r"<!-- table: (\w+) -->.*?<!-- end -->", table, page, flags=re.DOTALL)


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(with_tables(path.read_text(encoding="utf-8")), encoding="utf-8")
    (TOP / "docs" / "api.md").write_text(reference.page(), encoding="utf-8")
    headline_figure.draw(TOP / "docs" / "accuracy.svg")
