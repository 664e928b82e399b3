"""Feeding, schedules and checkpoints for eager loops that were Executor loops."""

from __future__ import annotations

import os
import re
from typing import Any

import numpy as np
import paddle

from .basics import Tensor
from .lift_fitting import Input
from .lift_lazy import with_forward
from .readers import BatchDataset, SampleListDataset, batches


def with_batch_axis(shape: Any) -> list[Any]:
    """The shape as 1.x `layers.data` completed it."""
    return list(shape) if any(size is None or size < 0 for size in shape) else [-1, *shape]


class Feeder:
    """Stacks a list of samples into one array for each input."""

    def __init__(self, inputs: Any) -> None:
        self.inputs = list(inputs)

    def feed(self, iterable: Any) -> dict[str, Any]:
        columns = SampleListDataset(None, self.inputs).columns(list(iterable))
        return {item.name: columns[index] for index, item in enumerate(self.inputs)}


class OwnIterator:
    """As a 1.x loader: a call gives the object itself, and each loop over it starts its `_batches` anew."""

    pending: Any = None

    def _batches(self) -> Any:
        raise NotImplementedError

    def __call__(self) -> Any:
        return self

    def __iter__(self) -> Any:
        self.pending = self._batches()
        return self

    def __next__(self) -> Any:
        self.pending = self.pending or self._batches()
        return next(self.pending)

    next = __next__


class GeneratorLoader(OwnIterator):
    """A paddle.io.DataLoader that is given its generator later. Each batch is a list of tensors."""

    def __init__(self, inputs: Any) -> None:
        self.inputs = list(inputs)

    def set_batch_generator(self, reader: Any, places: Any = None) -> None:
        self.loader = paddle.io.DataLoader(BatchDataset(reader), batch_size=None)

    def set_sample_list_generator(self, reader: Any, places: Any = None) -> None:
        self.loader = paddle.io.DataLoader(SampleListDataset(reader, self.inputs), batch_size=None)

    def set_sample_generator(
        self, reader: Any, batch_size: int, drop_last: bool = True, places: Any = None
    ) -> None:
        self.set_sample_list_generator(paddle.batch(reader, batch_size, drop_last))

    def _batches(self) -> Any:
        return batches(self.loader)


def device_of(place: Any) -> str:
    """The name that paddle.set_device takes for a place."""
    return f"gpu:{place.get_device_id()}" if isinstance(place, paddle.CUDAPlace) else "cpu"


class Predictions(paddle.nn.Layer):
    """A function with the model that it calls, since paddle.jit.save finds parameters only in a Layer."""

    def __init__(self, function: Any, model: Any) -> None:
        super().__init__()
        self.compute, self.model = function, model


def save_export(layer: Any, folder: Any, specs: list[Any]) -> None:
    """Writes `folder/model.*`, for eval mode."""
    layer.eval()
    with paddle.utils.unique_name.guard():
        paddle.jit.save(paddle.jit.to_static(layer, specs, full_graph=True), os.path.join(folder, "model"))


def export_function(function: Any, model: Any, folder: Any, inputs: list[Input]) -> None:
    """Exports a function that calls `model`. `load_export` and paddle.jit.load read the result."""
    specs = [paddle.static.InputSpec(item.shape, item.dtype, item.name) for item in inputs]
    save_export(with_forward(Predictions(function, model), len(specs)), folder, specs)


class Warmup(paddle.optimizer.lr.LRScheduler):
    """Rises from `start_lr` to `end_lr`. Unlike in LinearWarmup, an inner schedule runs on meanwhile."""

    def __init__(self, learning_rate: Any, warmup_steps: int, start_lr: float, end_lr: float) -> None:
        self.inner, self.warmup_steps, self.start_lr, self.end_lr = (
            learning_rate,
            warmup_steps,
            start_lr,
            end_lr,
        )
        # The two shared one step counter, which NoamDecay starts at 1.
        super().__init__(last_epoch=getattr(learning_rate, "last_epoch", 0) - 1)

    def get_lr(self) -> float:
        if self.last_epoch < self.warmup_steps:
            return float(self.start_lr + (self.end_lr - self.start_lr) * self.last_epoch / self.warmup_steps)
        if not isinstance(self.inner, paddle.optimizer.lr.LRScheduler):
            return float(self.inner)
        self.inner.step(self.last_epoch)
        return float(self.inner())


def parameters_by_old_name(model: Any) -> dict[str, Tensor]:
    """A model's parameters under the names that they had in the 1.x program."""
    if hasattr(model, "parameters_by_name"):
        model.parameters()  # An unbuilt model raises here.
        return dict(model.parameters_by_name)
    stems = {
        "Linear": "fc",
        "Conv2DTranspose": "conv2d_transpose",
        "BatchNorm": "batch_norm",
        "LayerNorm": "layer_norm",
    }
    found, counts = {}, dict.fromkeys(stems.values(), 0)
    for layer in model.sublayers():
        kind = stems.get(type(layer).__name__, type(layer).__name__.lower())
        own = layer.parameters(include_sublayers=False)
        for parameter in own:
            owner, _, slot = parameter.name.rpartition(".")
            is_numbered = owner.rpartition("_")[0] == layer.full_name().rpartition("_")[0]
            found[f"{kind}_{counts.get(kind, 0)}.{slot}" if is_numbered else parameter.name] = parameter
        counts[kind] = counts.get(kind, 0) + bool(own)
    return found


def load_checkpoint(path: str, model: Any, optimizer: Any = None) -> None:
    """Loads `path.pdparams`, or a folder with `model.pdparams`, or what 1.x saved in either place.

    Unlike `set_state_dict`, it raises if a parameter is missing or has another shape.
    """
    prefix = os.path.join(path, "model") if os.path.isdir(path) else os.fspath(path)
    prefix = os.fspath(path) if os.path.exists(f"{path}.pdparams") else prefix
    if prefix.endswith((".pdparams", ".pdopt", ".pdmodel")):
        prefix = os.path.splitext(prefix)[0]
    if os.path.exists(f"{prefix}.pdparams") or not os.path.isdir(path):
        saved = paddle.load(f"{prefix}.pdparams", return_numpy=True, keep_name_table=True)
        has_state = optimizer is not None and os.path.exists(f"{prefix}.pdopt")
        state = paddle.load(f"{prefix}.pdopt", return_numpy=True) if has_state else {}
    else:
        saved = state = VariableFiles(path)
    # A state dict says what each parameter was called, which serves a model that is laid out differently.
    table = saved.pop("StructuredToParameterName@@", {}) if isinstance(saved, dict) else {}
    for key, name in table.items():
        saved[name] = saved[re.sub("^linear_", "fc_", name)] = saved[key]
    is_state_dict = all(key in saved for key in model.state_dict())
    parameters = model.state_dict() if is_state_dict else parameters_by_old_name(model)
    for name, parameter in parameters.items():
        if name not in saved:
            raise KeyError(f"{path} has no value for the parameter {name}")
        value = np.asarray(saved[name])
        if [n for n in value.shape if n != 1] != [n for n in parameter.shape if n != 1]:
            raise ValueError(f"{name} has the shape {parameter.shape}, and {value.shape} in {path}")
        parameter.set_value(value.reshape(parameter.shape))
    if optimizer is not None and (is_state_dict or table) and state:
        optimizer.set_state_dict(state)
    elif optimizer is not None:
        load_old_optimizer(optimizer, state, parameters)


class VariableFiles:
    """A folder with one file for each variable, as 1.x `save_persistables` wrote it."""

    def __init__(self, folder: str) -> None:
        files = [os.path.join(parent, name) for parent, _, names in os.walk(folder) for name in names]
        self.paths = {os.path.relpath(file, folder).replace(os.sep, "/"): file for file in files}

    def __iter__(self) -> Any:
        return iter(self.paths)

    def __contains__(self, name: str) -> bool:
        return name in self.paths

    def __getitem__(self, name: str) -> Any:
        return np.array(paddle.load(self.paths[name]))


def load_old_optimizer(optimizer: Any, saved: Any, parameters: dict[str, Tensor]) -> None:
    """1.x kept moments such as `fc_0.w_0_moment1_0`, the rate and the step count beside the parameters."""
    state: dict[str, Any] = {}
    for key in saved:
        owner = max((name for name in parameters if key.startswith(f"{name}_")), key=len, default=None)
        if owner is not None and key not in parameters:
            state[parameters[owner].name + key[len(owner) :]] = saved[key]
    rate = optimizer._learning_rate
    if isinstance(rate, paddle.optimizer.lr.LRScheduler):
        if "@LR_DECAY_COUNTER@" in saved:
            rate.step(int(saved["@LR_DECAY_COUNTER@"].item()) + 1)
        state["LR_Scheduler"] = rate.state_dict()
    elif "learning_rate_0" in saved:
        optimizer.set_lr(float(saved["learning_rate_0"].item()))
    optimizer.set_state_dict(state)
