"""The Paddle of this process, under names that are the same for both versions."""

from __future__ import annotations

import functools
import importlib
from typing import Any, Callable

import numpy as np
import paddle

from .values import Array

VERSION: str = paddle.__version__
IS_OLD = VERSION.startswith("1.")

base: Any = importlib.import_module("paddle.base" if hasattr(paddle, "base") else "paddle.fluid")
core: Any = base.core
framework: Any = base.framework
EagerTensor: Any = core.VarBase if IS_OLD else core.eager.Tensor
EagerParameter: Any = framework.ParamBase if IS_OLD else framework.EagerParamBase
Layer: Any = base.dygraph.Layer if IS_OLD else paddle.nn.Layer
# Their base classes. 2.4 has the optimizers of 1.x and those of 2.x.
OPTIMIZERS: list[Any] = [base.optimizer.Optimizer] if base.__name__ == "paddle.fluid" else []
OPTIMIZERS += [] if IS_OLD else [paddle.optimizer.Optimizer]
Initializer: Any = getattr(base.initializer, "Initializer", None) or paddle.nn.initializer.Initializer

# Kept from before the probe replaces them.
CPUPlace: Any = core.CPUPlace
CUDAPlace: Any = core.CUDAPlace
_to_numpy = EagerTensor.numpy


def intercept(owner: Any, name: str, hook: Callable[..., Any]) -> None:
    """Have `owner.name(...)` call `hook(original, ...)`."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def replacement(*args: Any, **kwargs: Any) -> Any:
        return hook(original, *args, **kwargs)

    setattr(owner, name, replacement)


def static_mode() -> Any:
    """A context for the probe's own graphs, since a script may end in dygraph."""
    return framework._dygraph_guard(None)


def lod_tensor(array: Array, place: Any, lod: Any = ()) -> Any:
    tensor = core.LoDTensor()
    tensor.set(np.require(array, requirements="C"), place)
    if lod:
        tensor.set_lod([list(level) for level in lod])
    return tensor


def overwrite(tensor: Any, array: Array, place: Any) -> None:
    """Give a LoDTensor new elements, and keep its shape and type. One on the CPU stays there."""
    current = np.array(tensor)
    place = place if tensor._place().is_gpu_place() else CPUPlace()
    tensor.set(np.require(array.reshape(current.shape), current.dtype, "C"), place)


def is_sparse(tensor: Any) -> bool:
    return bool(tensor.type == core.VarDesc.VarType.SELECTED_ROWS)


def storage(tensor: Any) -> Any:
    """The LoDTensor inside a dygraph tensor."""
    return (tensor.value() if IS_OLD else tensor).get_tensor()


def eager_array(tensor: Any) -> Array | None:
    """The elements of a dygraph tensor, dense. None if it holds none."""
    if is_sparse(tensor):
        sparse = tensor.value().get_selected_rows()
        if not sparse.get_tensor()._is_initialized():
            return None
        rows = np.array(sparse.get_tensor())
        dense = np.zeros((sparse.height(), *rows.shape[1:]), rows.dtype)
        np.add.at(dense, sparse.rows(), rows)
        return dense
    if tensor.type != core.VarDesc.VarType.LOD_TENSOR:
        return None
    initialized = storage(tensor)._is_initialized() if IS_OLD else tensor._is_initialized()
    return _to_numpy(tensor) if initialized else None


def to_eager(array: Array) -> Any:
    return base.dygraph.to_variable(array, zero_copy=False) if IS_OLD else paddle.to_tensor(array)


def gradients_enabled() -> bool:
    return bool(framework._dygraph_tracer()._train_mode if IS_OLD else paddle.is_grad_enabled())
