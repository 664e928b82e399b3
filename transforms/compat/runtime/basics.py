"""What many helpers share."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import paddle

Tensor = Any  # A paddle.Tensor, or a variable of a static program.


def is_tensor(value: Any) -> bool:
    return isinstance(value, (paddle.Tensor, paddle.static.Variable, paddle.pir.Value))


def is_integer(x: Tensor) -> bool:
    return is_tensor(x) and "int" in str(x.dtype).lower()


def in_old_graph() -> bool:
    """Whether `run_operator` works. It does not in the graph that Paddle 3 traces for an export."""
    return not paddle.framework.in_dynamic_or_pir_mode()


def in_unchecked_graph() -> bool:
    """Whether the graph has an input that can be fed in another shape than it declares."""
    return not paddle.in_dynamic_mode() and hasattr(paddle.static.default_main_program(), "is_unchecked")


@contextlib.contextmanager
def parameters_of_type(dtype: Any) -> Iterator[None]:
    """Layers in paddle.nn take no `dtype`: their parameters have the default type."""
    before = paddle.get_default_dtype()
    spelled = np.dtype(dtype) if isinstance(dtype, str) else dtype
    paddle.set_default_dtype(paddle.base.data_feeder.convert_dtype(spelled))
    try:
        yield
    finally:
        paddle.set_default_dtype(before)


def as_rows(x: Tensor) -> Tensor:
    """One row for each sample. paddle.flatten goes by the declared rank, which a feed need not have."""
    return x.reshape([0, -1]) if in_unchecked_graph() else paddle.flatten(x, 1)


def size_along(x: Tensor, axis: int) -> Any:
    """A number where the size is certain already, else a tensor."""
    size = x.shape[axis]
    return size if is_tensor(size) or (size >= 0 and not in_unchecked_graph()) else paddle.shape(x)[axis]


def keep_one_dimension(value: Any) -> Any:
    """Gives a 0-D tensor the shape [1] that it had in 1.x. Anything else stays as it is."""
    if not is_tensor(value) or len(value.shape) > 0:
        return value
    if paddle.in_dynamic_mode():
        return value.reshape([1])
    with paddle.static.program_guard(value.block.program):
        return value.reshape([1])


def run_operator(
    name: str, inputs: dict[str, Any], outputs: dict[str, Any], stem: str | None = None, /, **attributes: Any
) -> Any:
    """Runs an operator that 2.6 still has, but no function for.

    `outputs` gives each result's dtype. One result is returned bare, and several as a list.
    Their names start with `stem`.
    """
    helper = paddle.framework.LayerHelper(name, name=stem or paddle.utils.unique_name.generate(f"{name}_op"))
    results = {slot: helper.create_variable_for_type_inference(dtype) for slot, dtype in outputs.items()}
    inputs = {slot: value for slot, value in inputs.items() if value is not None}
    attributes = {key: value for key, value in attributes.items() if value is not None}
    helper.append_op(type=name, inputs=inputs, outputs=results, attrs=attributes)
    return list(results.values()) if len(results) > 1 else results.popitem()[1]
