"""Dygraph's mode, its inputs and its gradients."""

from __future__ import annotations

import contextlib
import os
import weakref
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import paddle

from .basics import Tensor


def enable_dygraph(place: Any = None) -> None:
    """Switches to dygraph on this device. paddle.disable_static ignores a place if it is on already."""
    paddle.disable_static()
    if place is not None:
        paddle.set_device(f"gpu:{place.get_device_id()}" if isinstance(place, paddle.CUDAPlace) else "cpu")


@contextlib.contextmanager
def dygraph_guard(place: Any = None) -> Iterator[None]:
    """Runs a block as dygraph on this device, in training mode, with parameter names that start again."""
    was_static, device = not paddle.in_dynamic_mode(), paddle.get_device()
    enable_dygraph(place)
    paddle.framework._dygraph_tracer().train_mode()
    try:
        with paddle.utils.unique_name.guard():
            yield
    finally:
        paddle.set_device(device)
        if was_static:
            paddle.enable_static()


def selected_gpu() -> int:
    """The GPU that the launcher gave this process. ParallelEnv has no device_id in a build without GPUs."""
    return int(os.getenv("FLAGS_selected_gpus", "0").split(",")[0])  # noqa: SIM112


def to_variable(value: Any, name: str | None = None, zero_copy: bool | None = None) -> Tensor:
    """Unlike paddle.to_tensor it returns a tensor itself, and on the CPU it shares an array's memory."""
    if isinstance(value, np.ndarray) and paddle.in_dynamic_mode():
        shares = zero_copy is not False and paddle.get_device() == "cpu" and value.flags.c_contiguous
        value = (
            paddle.Tensor(value=value, place=paddle.CPUPlace(), zero_copy=True)
            if shares
            else paddle.to_tensor(value)
        )
        value.name = name or value.name
    return paddle.to_tensor(value) if isinstance(value, (np.ndarray, list, tuple)) else value


def in_training_mode() -> bool:
    """What 1.x dropout went by: the last train() or eval() on any layer, and no_grad."""
    return bool(paddle.framework._dygraph_tracer()._train_mode and paddle.is_grad_enabled())


def overwrite_gradients(parameters: Iterable[Tensor]) -> list[Tensor]:
    """Makes each backward() replace the gradients that it reaches, as in 1.x, and not add to them."""
    parameters = list(parameters)
    for parameter in parameters:
        # A frozen parameter takes no hook, and may be trained later.
        is_frozen, parameter.stop_gradient = parameter.stop_gradient, False
        # The hook runs once, with the whole new gradient, just before that is added.
        parameter.register_hook(partial(lambda own, _: own.clear_gradient(False), weakref.proxy(parameter)))
        parameter.stop_gradient = is_frozen
    return parameters


def keep_gradient(tensor: Tensor) -> Tensor:
    """2.x keeps the gradient of an intermediate result only on request."""
    if not tensor.stop_gradient and not tensor.is_leaf:
        tensor.retain_grads()
    return tensor


def number(value: Any) -> Any:
    """The number in an array or tensor of one element. NumPy 2.4 no longer takes it out by itself."""
    return value.item() if isinstance(value, (np.ndarray, paddle.Tensor)) else value


def last_rate(optimizer: Any) -> Any:
    """The rate of the latest update. get_lr() gives that of the next one."""
    rate = optimizer._global_learning_rate()
    return optimizer.get_lr() if rate is None else rate.numpy().reshape(-1)[0]


class BackwardStrategy:
    """Has no effect: it only chose the order in which gradients are added up."""

    sort_sum_gradient = False
