#!/usr/bin/env python3
"""Trains a small model on clips of video files, with one process for each GPU.

usage: data_loader.py FILE...
       torchrun --nproc-per-node=gpu data_loader.py FILE...
"""

import os
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import gstgpu
import torch
from torch import distributed, nn
from torch.utils.data import DataLoader, DistributedSampler

BATCH = 32


def load(paths: list[str], device: torch.device) -> torch.Tensor:
    """Reads a whole batch in one call, which is what keeps all of the GPU's decoders busy."""
    clips = gstgpu.read_clips(
        paths,
        frames=8,
        size=(224, 224),
        dtype=torch.float32,
        mean=(0.485, 0.456, 0.406),
        deviation=(0.229, 0.224, 0.225),
        device=device,
        on_error="zeros",
    )
    for error in filter(None, clips.errors):
        print(f"Skipping {error}", file=sys.stderr)
    batch = torch.from_dlpack(clips)
    return batch[[error is None for error in clips.errors]] if any(clips.errors) else batch


def one_ahead(loader: DataLoader) -> Iterator[torch.Tensor]:
    """Reads each batch on a thread while the model works on the one before."""
    batches = iter(loader)
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, batches, None)
        while (batch := coming.result()) is not None:
            coming = thread.submit(next, batches, None)
            yield batch


def main() -> None:
    paths = sys.argv[1:]
    rank, ranks = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
    gpus = torch.cuda.device_count()
    device = torch.device(f"cuda:{int(os.environ.get('LOCAL_RANK', 0)) % gpus}" if gpus else "cpu")
    model: nn.Module = nn.Conv2d(3, 3, 3, padding=1).to(device)
    if ranks > 1:
        # NCCL needs a GPU for each process.
        own_gpu = gpus >= int(os.environ["LOCAL_WORLD_SIZE"])
        distributed.init_process_group("nccl" if own_gpu else "gloo")
        model = nn.parallel.DistributedDataParallel(model)
    optimiser = torch.optim.SGD(model.parameters(), lr=0.01)

    # The data set is the list of paths, and the sampler gives each rank its share of them. No
    # worker processes are needed, since reading releases the GIL.
    sampler = DistributedSampler(paths, num_replicas=ranks, rank=rank)
    loader = DataLoader(paths, BATCH, sampler=sampler, collate_fn=lambda some: load(some, device))
    clips = 0
    for batch in one_ahead(loader):
        # The model learns to predict each frame from the one before. A batch of bad files is empty,
        # and still takes its step, since the other ranks wait for it.
        errors = model(batch[:, :-1].flatten(0, 1)) - batch[:, 1:].flatten(0, 1)
        optimiser.zero_grad()
        (errors.square().sum() / max(errors.numel(), 1)).backward()
        optimiser.step()
        clips += len(batch)
    print(f"Rank {rank} trained on {clips} clips.")
    if ranks > 1:
        distributed.destroy_process_group()


if __name__ == "__main__":
    main()
