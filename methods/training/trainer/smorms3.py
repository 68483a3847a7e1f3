"""SMORMS3 (Funk 2015), the optimiser of Sato & Ishida 2019."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils import parameters_to_vector

EPSILON = 1e-16


class Smorms3(torch.optim.Optimizer):
    """It works element by element, so all parameters are updated as one vector."""

    def __init__(self, parameters: Iterable[Tensor], lr: float) -> None:
        super().__init__(parameters, {"lr": lr})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            parameters = group["params"]
            gradient = parameters_to_vector(parameter.grad.contiguous() for parameter in parameters)
            state = self.state[parameters[0]]
            if not state:
                zeros = torch.zeros_like(gradient)
                state.update(memory=zeros + 1, mean=zeros.clone(), square=zeros)
            share = 1 / (state["memory"] + 1)
            mean, square = state["mean"].lerp_(gradient, share), state["square"].lerp_(gradient**2, share)
            signal = mean**2 / (square + EPSILON)
            state["memory"] = 1 + state["memory"] * (1 - signal)
            change = gradient * signal.clamp(max=group["lr"]) / (square.sqrt() + EPSILON)
            for parameter, part in zip(
                parameters, change.split([p.numel() for p in parameters]), strict=True
            ):
                parameter -= part.view(parameter.shape)
