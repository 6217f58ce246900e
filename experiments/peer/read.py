"""Print the seconds that PyTorch Geometric takes from a benchmark's .npz file to its graph as a CSR adjacency."""

import shutil
import sys
import tempfile
import time
from pathlib import Path

from torch_geometric.datasets import HeterophilousGraphDataset
from torch_geometric.io import read_npz
from torch_geometric.utils import to_torch_csr_tensor


def seconds(file: Path, layout: str) -> float:
    with tempfile.TemporaryDirectory() as root:
        # PyG's reader of edge lists knows its files by name alone.
        (raw := Path(root) / "tolokers" / "raw").mkdir(parents=True)
        shutil.copyfile(file, raw / "tolokers.npz")
        start = time.perf_counter()
        data = HeterophilousGraphDataset(root, "tolokers")[0] if layout == "edges" else read_npz(str(file))
        to_torch_csr_tensor(data.edge_index, size=data.num_nodes)
        return time.perf_counter() - start


if __name__ == "__main__":
    print(min(seconds(Path(sys.argv[1]), sys.argv[2]) for _ in range(3)))
