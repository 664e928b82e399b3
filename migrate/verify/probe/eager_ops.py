"""Dygraph operators: where each version keeps them, and how their arguments are laid out."""

from __future__ import annotations

from functools import partial
from typing import Any, Callable, Iterator

import paddle

from .randomness import DISTRIBUTIONS
from .runtime import IS_OLD, EagerTensor, base, core, intercept

_ARITHMETIC = ("add", "sub", "mul", "div", "truediv", "floordiv", "mod", "pow", "matmul")
# In 2.6 these are written in C++, and do not pass through `_C_ops`.
_TENSOR_METHODS = (
    *(f"__{prefix}{name}__" for name in _ARITHMETIC for prefix in ("", "r")),
    *(f"__{name}__" for name in ("neg", "lt", "le", "gt", "ge", "eq", "ne", "getitem", "setitem")),
    "astype",
)

# 2.6 passes attributes by position. Here they get the operator and attribute names of 1.8.
_POSITIONS = {
    "uniform": ("uniform_random", {"min": 2, "max": 3}),
    "uniform_inplace_": ("uniform_random", {"min": 1, "max": 2}),
    "gaussian": ("gaussian_random", {"mean": 1, "std": 2}),
    "gaussian_inplace_": ("gaussian_random", {"mean": 1, "std": 2}),
    "truncated_gaussian_random": ("truncated_gaussian_random", {"mean": 1, "std": 2}),
    "randint": ("randint", {"low": 0, "high": 1}),
    "randperm": ("randperm", {"n": 0}),
    "dropout": ("dropout", {"dropout_prob": 2, "is_test": 3, "dropout_implementation": 4}),
    "batch_norm": ("batch_norm", {"epsilon": 7}),
    "layer_norm": ("layer_norm", {"epsilon": 3}),
    "group_norm": ("group_norm", {"epsilon": 3}),
    "instance_norm": ("instance_norm", {"epsilon": 3}),
}
_ONE_RESULT = {"batch_norm", "layer_norm", "group_norm", "instance_norm", "dropout", "reshape2", "transpose2"}
_ONE_RESULT |= {"squeeze2", "unsqueeze2", "flatten2"}

# Called as (operator, attributes, input tensors, run). `run()` gives (the return value, result tensors).
OpHook = Callable[[str, "dict[str, Any]", "list[Any]", Callable[[], "tuple[Any, list[Any]]"]], Any]


def tensors_in(value: Any) -> Iterator[Any]:
    if isinstance(value, EagerTensor):
        yield value
    elif isinstance(value, (list, tuple, dict)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from tensors_in(item)


def distribution(op: str, attributes: dict[str, Any]) -> tuple[str, float, float] | None:
    if op not in DISTRIBUTIONS:
        return None
    kind, first, second = DISTRIBUTIONS[op]
    return kind, float(attributes[first]), float(attributes[second])


def install(hook: OpHook) -> None:
    def call(name: str, by_position: bool, original: Any, *args: Any, **kwargs: Any) -> Any:
        op, positions = _POSITIONS.get(name, (name, {})) if by_position else (name, {})
        attributes = {attribute: args[index] for attribute, index in positions.items() if index < len(args)}
        if not by_position:
            start = next((index for index, arg in enumerate(args) if isinstance(arg, str)), len(args))
            attributes = dict(zip(args[start::2], args[start + 1 :: 2]))

        def run() -> tuple[Any, list[Any]]:
            returned = original(*args, **kwargs)
            results = list(tensors_in(args[0] if name == "__setitem__" else returned))
            return returned, results[:1] if op in _ONE_RESULT else results

        return hook(op, attributes, list(tensors_in(args)), run)

    def trace(
        original: Any, tracer: Any, type: str, inputs: Any, outputs: Any, attrs: Any, *rest: Any, **more: Any
    ) -> Any:
        def run() -> tuple[Any, list[Any]]:
            returned = original(tracer, type, inputs, outputs, attrs, *rest, **more)
            main = [outputs[slot] for slot in ("Y", "Out") if slot in outputs and type in _ONE_RESULT]
            return returned, list(tensors_in(main or outputs))

        return hook(type, attrs, list(tensors_in(inputs)), run)

    modules = [(core.ops, False)] if IS_OLD else [(paddle._C_ops, True), (paddle._legacy_C_ops, False)]
    for module, by_position in modules:
        for name in dir(module):
            if not name.startswith("_") and callable(getattr(module, name)):
                intercept(module, name, partial(call, name, by_position))
    for name in ("__getitem__",) if IS_OLD else _TENSOR_METHODS:
        if hasattr(EagerTensor, name):
            intercept(EagerTensor, name, partial(call, name, True))
    intercept(base.dygraph.tracer.Tracer, "trace_op", trace)
