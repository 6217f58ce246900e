"""What each feature of a data set that was read from tables is."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from jaxtyping import Float, Int

MAX_WORDS = 20_000
OUTSIDE = "→"  # Before a work outside the graph, where it stands among the words. No word holds it.
LARGE_CORPUS = 100  # From this many nodes on, a word that only one of them has is dropped.
UNSPACED_SCRIPTS = ("Han", "Hiragana", "Katakana", "Thai", "Lao", "Khmer", "Myanmar", "Tibetan")


@dataclass(frozen=True)
class Tokeniser:
    """How lower-cased text is cut into words. It is saved with a run, so that new text is cut in the same way.

    Attributes:
        word: A regular expression for one word.
        normal_form: The Unicode normal form that the text is put in first, if any.
        unspaced: A regular expression for one character of the scripts that have no spaces. Each such
            character counts as a word, and so does each pair of them.
    """

    word: str = r"[\p{L}\p{N}_][\p{L}\p{M}\p{N}_]*"
    normal_form: str | None = "NFKC"
    unspaced: str | None = "[ー" + "".join(rf"\p{{{script}}}" for script in UNSPACED_SCRIPTS) + r"&&\p{L}]\p{M}*"


@dataclass(frozen=True)
class Encoding:
    """The features are `numeric` columns, `listed` ones, the values of `categories`, then words; or else one an id.

    Attributes:
        vectors: Those of `numeric` that are the parts of a vector.
        listed: Features that came as a list of their values.
        categories: Each column's values.
        text: The columns that are joined as a node's text.
        tags: Those of `text` whose whole value is one word.
        vocabulary: The words and, after an arrow, the works outside the graph that several nodes cite.
    """

    numeric: list[str] = field(default_factory=list)
    vectors: list[str] = field(default_factory=list)
    listed: list[str] = field(default_factory=list)
    categories: dict[str, list[str]] = field(default_factory=dict)
    text: list[str] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    tokeniser: Tokeniser = field(default_factory=Tokeniser)
    vocabulary: list[str] = field(default_factory=list)
    idf: list[float] = field(default_factory=list)
    ids: list[str] = field(default_factory=list)

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        nested: dict[str, Any] = {"tokeniser": Tokeniser(**saved["tokeniser"])}
        return cls(**saved | nested)

    @property
    def columns(self) -> list[str]:
        """The table's columns that the features are made from."""
        return [*self.numeric, *self.categories, *self.text]

    @property
    def only_numeric(self) -> bool:
        return not (self.listed or self.categories or self.vocabulary or self.ids)

    @property
    def roles(self) -> dict[str, str]:
        """What each of those columns is."""
        kinds = {
            "number": self.numeric,
            "part of a vector": self.vectors,
            "category": self.categories,
            "text": self.text,
        }
        return {column: kind for kind, columns in kinds.items() for column in columns}

    @property
    def numbers(self) -> int:
        return len(self.numeric) + len(self.listed)

    @property
    def width(self) -> int:
        return len(self.ids) or self.numbers + len(self.category_features) + len(self.vocabulary)

    @property
    def category_features(self) -> Int[np.ndarray, " values"]:
        return self.numbers + np.arange(sum(map(len, self.categories.values())))

    @property
    def word_features(self) -> Int[np.ndarray, " words"]:
        return np.arange(self.width - len(self.vocabulary), self.width)

    @property
    def feature_names(self) -> list[str]:
        values = [f"{column} = {value}" for column, own in self.categories.items() for value in own]
        return [f"being {each}" for each in self.ids] or [*self.numeric, *self.listed, *values, *self.vocabulary]

    @property
    def names(self) -> dict[str, Any]:
        """What a data set's fingerprint covers. Saved runs hold fingerprints, so this keeps its form."""
        return {
            "numeric": [*self.numeric, *self.listed],
            "text": self.text,
            "categories": self.categories or self.tags,
            "vocabulary": self.vocabulary,
            "idf": self.idf,
            "ids": self.ids,
        }

    def describe(self) -> str:
        parts = []
        if single := len(self.numeric) - len(self.vectors):
            parts.append(f"{single:,} numeric columns")
        if self.vectors:
            parts.append(f"{len(self.vectors):,} parts of vectors")
        if self.categories:
            parts.append(f"{len(self.category_features):,} categories from {', '.join(self.categories)}")
        outside = sum(word.startswith(OUTSIDE) for word in self.vocabulary)
        if self.listed:
            parts.append(f"{len(self.listed):,} listed features")
        if self.text:
            parts.append(f"TF-IDF of {len(self.vocabulary) - outside:,} words from {', '.join(self.text)}")
        if outside:
            parts.append(f"{outside:,} works outside the graph that several nodes cite")
        if len(self.vocabulary) > MAX_WORDS:
            parts[-1] += f", of which a run takes the commonest {MAX_WORDS:,}"
        return " and ".join(parts) or "none, so each node has a feature of its own"


def fewest_nodes_a_word(nodes: int) -> int:
    return 2 if nodes >= LARGE_CORPUS else 1


def inverse_frequency(nodes_with_word: Int[np.ndarray, " words"], nodes: int) -> Float[np.ndarray, " words"]:
    """scikit-learn's smoothed IDF."""
    return (1 + np.log((1 + nodes) / (1 + nodes_with_word))).astype(np.float32)
