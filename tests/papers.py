"""Generated papers whose titles and citations both say something of their topics."""

import csv

import numpy as np

TOPICS = {
    "Optics": ["laser", "lens", "photon", "mirror"],
    "植物学": ["leaf", "root", "pollen", "seed"],
    "=Markets<b>": ["price", "trade", "bank", "risk"],
}
FILLERS = [f"word{index}" for index in range(30)]


def write_papers(folder, nodes=240, labelled=90, flipped=0):
    """Writes two tables, and returns each id's true topic. The first `flipped` labels are wrong."""
    rng, names = np.random.default_rng(0), list(TOPICS)
    ids, topics = [f"{index:03}" for index in range(nodes)], np.arange(nodes) % 3
    rows, edges = [["id", "label", "title"]], [["source", "target"]]
    for index, topic in enumerate(topics):
        telling = rng.choice(TOPICS[names[topic]], 2 * (index % 4 > 0)).tolist()  # Every fourth title says nothing.
        label = names[(topic + (index < flipped)) % 3] if index < labelled else ""
        rows.append([ids[index], label, " ".join(["<i>", *telling, *rng.choice(FILLERS, 3)])])
        edges += [[ids[index], ids[other]] for other in rng.choice(np.flatnonzero(topics == topic), 2)]
    folder.mkdir(exist_ok=True)
    for name, table in {"nodes": rows, "edges": edges}.items():
        with (folder / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(table)
    return {each: names[topic] for each, topic in zip(ids, topics, strict=True)}


def read_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
