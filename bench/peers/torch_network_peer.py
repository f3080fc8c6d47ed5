"""The PyTorch peer for softmax and networks: torch.func's vmap of grad, with the fused Adam."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from .cases import RIDGE
from .problem import Classifier
from .simulator import Simulator

PAIRS = {"cpu": (8, 32), "cuda": (1 << 10, 1 << 12)}


def _loss(parts: Any, rows: Any, labels: Any) -> Any:
    """`parts` are each layer's weights and biases, or softmax's one matrix."""
    for number in range(0, len(parts), 2):
        rows = torch.nn.functional.linear(torch.relu(rows) if number else rows, *parts[number : number + 2])
    return torch.nn.functional.cross_entropy(rows, labels)


def _simulator(problem: Classifier, pairs: int, device: str) -> Simulator:
    case = problem.case
    rows, labels = (
        torch.as_tensor(problem.rows, device=device),
        torch.as_tensor(problem.labels, device=device).long(),
    )
    gradients = torch.func.vmap(torch.func.grad(_loss))

    def first_parameters() -> list[Any]:
        """The bases, and then their twins."""
        parts = []
        for inputs, outputs in problem.shapes:
            for shape in [(outputs, inputs), (outputs,)][: 2 if case.hidden else 1]:
                drawn = (2 * torch.rand(pairs, *shape, device=device) - 1) / inputs**0.5
                parts.append(torch.cat([drawn, drawn]) * bool(case.hidden))
        return parts

    def run(seed: int, checkpoints: Sequence[int]) -> np.ndarray:
        torch.manual_seed(seed)
        parts, values = first_parameters(), []
        rule = torch.optim.Adam(parts, lr=case.eta, weight_decay=RIDGE, fused=True)
        samples = torch.randint(len(rows), (pairs, case.n), device=device).repeat(2, 1)
        samples[pairs:, 0] = torch.randint(len(rows), (pairs,), device=device)
        for t in range(1, checkpoints[-1] + 1):
            drawn = samples.gather(1, torch.randint(case.n, (pairs, case.batch), device=device).repeat(2, 1))
            batch = torch.nn.functional.embedding(drawn, rows)
            for part, gradient in zip(parts, gradients(parts, batch, labels[drawn]), strict=True):
                part.grad = gradient.contiguous()
            rule.step()
            if t in checkpoints:
                values.append(
                    torch.cat([(part[pairs:] - part[:pairs]).flatten(1) for part in parts], 1).square().sum(1)
                )
        return np.asarray(torch.stack(values)[:, None].cpu())

    return Simulator(pairs, run)


def simulators(problem: Classifier, device: str) -> list[Simulator]:
    return [_simulator(problem, pairs, device) for pairs in PAIRS[device]]
