"""Dygraph operators: where each version keeps them, and how their arguments are laid out."""

from __future__ import annotations

import math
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

# Operators and attributes go by their names of 1.8.
_OLD_OPS = {
    "uniform": "uniform_random",
    "uniform_inplace_": "uniform_random",
    "uniform_random_inplace_": "uniform_random",
    "gaussian": "gaussian_random",
    "gaussian_inplace_": "gaussian_random",
    "batch_norm_": "batch_norm",
}
_OLD_ATTRIBUTES = {
    ("dropout", "p"): "dropout_prob",
    ("dropout", "mode"): "dropout_implementation",
    ("batch_norm", "data_format"): "data_layout",
}
# 2.6 and 3.x pass attributes by position, each in its own order.
_ARGUMENTS: dict[str, list[str]] = {} if IS_OLD else paddle._C_ops.get_core_ops_args_info()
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
    numbers = float(attributes[first]), float(attributes[second])
    # 3.x cuts at the values a and b, and the earlier versions at two deviations.
    if "b" in attributes and not math.isclose(attributes["b"], numbers[0] + 2 * numbers[1], rel_tol=1e-5):
        kind = "differently truncated normal"
    return (kind, *numbers)


def install(hook: OpHook) -> None:
    def call(name: str, by_position: bool, original: Any, /, *args: Any, **kwargs: Any) -> Any:
        op = _OLD_OPS.get(name, name) if by_position else name
        if by_position:
            named = zip(_ARGUMENTS.get(name, ()), args)
            attributes = {_OLD_ATTRIBUTES.get((op, key), key): value for key, value in named}
        else:
            start = next((index for index, arg in enumerate(args) if isinstance(arg, str)), len(args))
            attributes = dict(zip(args[start::2], args[start + 1 :: 2]))

        def run() -> tuple[Any, list[Any]]:
            returned = original(*args, **kwargs)
            results = list(tensors_in(args[0] if name == "__setitem__" else returned))
            return returned, results[:1] if op in _ONE_RESULT else results

        return hook(op, attributes, list(tensors_in([args, kwargs])), run)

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
