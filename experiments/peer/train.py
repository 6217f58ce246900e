"""Train recipe `pyg` in PyTorch Geometric, and print each seed's score and time as a line of JSON.

This script does not import jaxcite, so it may run in an environment of its own. Its variants:

stock     as PyG's examples are written, with dense features and all cores for one seed
tuned     CSR features, a prebuilt transpose, cached normalisation and loops, fused Adam, no host sync;
          on a CPU, one single-threaded process a core
cropped   tuned, with each of training and validation on its own two-hop subgraph
compiled  tuned, under torch.compile
graphed   tuned, with each epoch replayed as a CUDA graph
"""

import argparse
import contextlib
import json
import multiprocessing
import os
import tempfile
import threading
import time
from collections.abc import Callable
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.utils import k_hop_subgraph

from experiments.peer.models import DECAY, DROPOUT, LR, MODELS, Net, SparseFeatures, load
from experiments.peer.residual import ResGNN
from experiments.peer.stronger import STRONGER

VARIANTS = ("stock", "tuned", "cropped", "compiled", "graphed")
NETS = MODELS | STRONGER | {"resgnn": ResGNN}
WARM_UP_EPOCHS = 3


class Part(NamedTuple):
    """A model's inputs, and the rows of its output that count."""

    x: Any
    hops: Any
    rows: Tensor
    labels: Tensor


def make_part(model: Net, data: Data, mask: Tensor, crop: bool) -> Part:
    x, hops, rows = data.x, model.prepare(data), mask.nonzero().ravel()
    labels = data.y[rows]
    if crop:
        targets, edges = rows, hops[0][0] if isinstance(hops[0], tuple) else hops[0]
        nodes, _, rows, _ = k_hop_subgraph(targets, 2, edges, num_nodes=data.num_nodes)
        local = torch.zeros(data.num_nodes, dtype=torch.long, device=x.device)
        local[nodes] = torch.arange(len(nodes), device=x.device)

        def into(receivers: Tensor, hop: Any) -> Any:
            kept = torch.isin(edges[1], receivers)
            return (local[edges[:, kept]], hop[1][kept]) if isinstance(hop, tuple) else local[edges[:, kept]]

        near = k_hop_subgraph(targets, 1, edges, num_nodes=data.num_nodes)[0]
        x, hops = x[nodes], (into(near, hops[0]), into(targets, hops[1]))
    sparse = model.tuned and x.count_nonzero() < x.numel() / 2
    return Part(SparseFeatures(x) if sparse else x, hops, rows, labels)


class Trainer:
    """One worker's data, prepared once for all of its seeds."""

    def __init__(self, name: str, data: Data, variant: str, **shape: int) -> None:
        self.name, self.data, self.variant, self.shape = name, data, variant, shape
        masks = data.train_mask, data.val_mask, data.test_mask
        self.train, self.val, self.test = (make_part(self.build(), data, m, variant == "cropped") for m in masks)
        if variant != "cropped":  # One copy of the inputs, as a user would have.
            self.val, self.test = (p._replace(x=self.train.x, hops=self.train.hops) for p in (self.val, self.test))

    def build(self) -> Net:
        sizes = self.data.num_features, int(self.data.y.max()) + 1
        model = NETS[self.name](*sizes, DROPOUT[self.name], self.variant != "stock", **self.shape)
        return model.to(self.data.x.device)

    def run(self, seed: int, epochs: int) -> dict[str, float]:
        torch.manual_seed(seed)
        model, graphed = self.build(), self.variant == "graphed"
        forward = torch.compile(model) if self.variant == "compiled" else model
        weights = [weight for weight in model.parameters() if weight.requires_grad]
        options = {"fused": True, "capturable": graphed} if model.tuned else {}
        adam = torch.optim.Adam(weights, LR[self.name], weight_decay=DECAY, **options)
        best, record = [weight.detach().clone() for weight in weights], self.data.x.new_full((), -1)

        @torch.no_grad()
        def accuracy(part: Part) -> Tensor:
            model.eval()
            return (forward(part.x, part.hops)[part.rows].argmax(1) == part.labels).float().mean()

        def epoch() -> None:
            model.train()
            adam.zero_grad()
            model.loss(lambda: forward(self.train.x, self.train.hops), self.train.rows, self.train.labels).backward()
            adam.step()
            now = accuracy(self.val)
            for kept, weight in zip(best, weights, strict=True):
                torch.where(now > record, weight.detach(), kept, out=kept)
            torch.maximum(now, record, out=record)

        # A graph is captured after a few real epochs. Only its replays are timed, and scaled up.
        step, done = (_capture(epoch), WARM_UP_EPOCHS) if graphed else (epoch, 0)
        record.item()  # Waits for the device.
        start = time.perf_counter()
        for _ in range(epochs - done):
            step()
        val_accuracy, seconds = record.item(), (time.perf_counter() - start) * epochs / (epochs - done)
        for kept, weight in zip(best, weights, strict=True):
            weight.detach().copy_(kept)
        return {"seed": seed, "val": val_accuracy, "test": accuracy(self.test).item(), "seconds": seconds}


def _capture(epoch: Callable[[], None]) -> Callable[[], None]:
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(WARM_UP_EPOCHS):
            epoch()
    torch.cuda.current_stream().wait_stream(stream)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        epoch()
    return graph.replay


def work(args: argparse.Namespace, seeds: list[int], workers: int, ready: Any) -> None:
    if workers > 1:
        torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as root:
        data = load(args.data, Path(root), scaled=args.model != "sgc")
    trainer = Trainer(args.model, data.to(args.device), args.variant, **args.shape)
    trainer.run(0, WARM_UP_EPOCHS + 1)
    with contextlib.suppress(threading.BrokenBarrierError):
        ready.wait()  # Time all workers while the others are busy too.
    for seed in seeds:
        # One write for the whole line, or two workers' lines could mingle.
        os.write(1, json.dumps(trainer.run(seed, args.epochs) | {"workers": workers}).encode() + b"\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", choices=NETS)
    parser.add_argument("data", help="cora, citeseer, pubmed or an .npz file")
    parser.add_argument("--variant", choices=VARIANTS, default="tuned")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1])
    parser.add_argument("--epochs", type=int, default=200)
    parser.add_argument("--shape", type=json.loads, default={}, help="JSON: the model's fields, such as `hidden`")
    parser.add_argument("--device", default="cpu")
    args = parser.parse_args()
    if args.variant == "cropped" and args.model not in MODELS:
        parser.error("only the two-hop models have a cropped variant")
    cores = os.process_cpu_count() or 1
    workers = min(cores, len(args.seeds)) if args.device == "cpu" and args.variant != "stock" else 1
    context = multiprocessing.get_context("spawn")
    ready = context.Barrier(workers)
    processes = [
        context.Process(target=work, args=(args, args.seeds[index::workers], workers, ready))
        for index in range(workers)
    ]
    for process in processes:
        process.start()
    wait([process.sentinel for process in processes])
    ready.abort()  # If the first to end has failed, the others must not wait for it.
    for process in processes:
        process.join()
    raise SystemExit(any(process.exitcode for process in processes))


if __name__ == "__main__":
    main()
