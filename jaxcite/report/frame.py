"""What every page has around its sections."""

from html import escape
from importlib import resources
from string import Template


def framed(title: str, sections: str) -> str:
    page = resources.files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    return Template(page).substitute(title=escape(title), sections=sections)
