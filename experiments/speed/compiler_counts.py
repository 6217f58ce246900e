"""What XLA makes of the programs for an H100, on a machine that has none. These are counts, and not measured speed.

It needs the `cuda` extra, and XLA's description of the card, h100.txtpb, beside the folder of JAXCITE_DATA:

    JAX_PLATFORMS=cpu python -m experiments.speed.compiler_counts
"""

import math
import re
import time
from typing import Any

import jax
from jax.experimental import topologies

import jaxcite
from experiments.harness import DATASETS, OTHER_DATA, Experiment
from experiments.peer.call import MODELS

CARD_BYTES = 80 * 10**9
NINE = {f"{model} {data}": (model, data, {}) for data in DATASETS for model in MODELS}
OTHERS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "resgnn, 4 × 64": ("resgnn", "actor", {"splits": 1, "layers": 4}),
    "resgnn, 16 × 256": ("resgnn", "actor", {"splits": 1, "layers": 16, "hidden": 256}),
    "agnn, width 256": ("agnn", "cora", {"hidden": 256}),
    "agnn, 4 steps": ("agnn", "cora", {"layers": 4}),
    "agnn, 64 steps": ("agnn", "cora", {"layers": 64}),
    "grand": ("grand", "cora", {}),
    # A round of 20 trials × 5 seeds is one batch of this program, in which the searched settings are traced.
    "a search of gcn": ("gcn", "cora", {"recipe": "default"}),
}

KERNEL = re.compile(r"= (.*?) (?:fusion|custom-call|copy|sort)\(")
ARRAY = re.compile(r"\b(?:pred|[a-z]+(\d+))\[([\d,]*)\]")
LOOP = re.compile(r" while\(.*body=%([\w.-]+).*?known_trip_count\D+(\d+)")


def work_of(computation: str, computations: dict[str, str]) -> tuple[int, int]:
    """The kernels that a computation launches and the bytes of their results, counting each pass of a loop."""
    kernels, written = 0, 0
    for line in computations[computation].splitlines():
        if loop := LOOP.search(line):
            inner_kernels, inner_written = work_of(loop[1], computations)
            kernels, written = kernels + int(loop[2]) * inner_kernels, written + int(loop[2]) * inner_written
        elif kernel := KERNEL.search(line):
            results = ARRAY.findall(kernel[1])[: 1 if "__cublas" in line else None]  # The second is its workspace.
            kernels += 1
            written += sum(
                int(bits or 8) // 8 * math.prod(map(int, re.findall(r"\d+", shape))) for bits, shape in results
            )
    return kernels, written


def counts(devices: list[Any], model: str, data: jaxcite.Dataset, options: dict[str, Any]) -> dict[str, float]:
    start = time.process_time()
    programs = jaxcite.compile_for(devices, CARD_BYTES, model, data, **{"recipe": "pyg", "seeds": 100} | options)
    seconds, advance = time.process_time() - start, programs["advance"]
    text = advance.as_text()
    computations = dict(re.findall(r"^(?:ENTRY )?%(\S+) \(.*?\{\n(.*?)^\}", text, re.DOTALL | re.MULTILINE))
    entry = computations[re.findall(r"^ENTRY %(\S+)", text, re.MULTILINE)[0]]
    kernels, written = max(work_of(body, computations) for body, _ in LOOP.findall(entry))
    return {
        "batch": len(jax.tree.leaves(advance.out_info)[0]),
        "kernels": kernels,
        "written": written,
        "memory": advance.memory_analysis().temp_size_in_bytes,
        "compile": seconds,
    }


def h100() -> list[Any]:
    description = (OTHER_DATA / "h100.txtpb").read_text(encoding="utf-8")
    return topologies.get_topology_desc("h100", "cuda", target_config=description, topology="1x1x1").devices


def main() -> None:
    experiment = Experiment("compiler_counts", __doc__)
    jax.config.update("jax_enable_compilation_cache", False)
    devices = h100()
    for name, (model, data, options) in list((NINE | OTHERS).items())[: 1 if experiment.quick else None]:
        experiment.cell(name, counts, devices, model, jaxcite.load_dataset(data), options)


if __name__ == "__main__":
    main()
