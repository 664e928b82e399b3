"""Random tensors and distributions."""

from ..analysis.project import Call
from ..engine.rule import call, form, moved
from .results import like, made, seed_note, tensor

_DISTRIBUTIONS = "Normal Uniform Categorical MultivariateNormalDiag"
_DELIVERED = "fluid_compat.deliver({}, out=out, stop_gradient=stop_gradient)"
_PERMUTATION = "paddle.randperm(n, dtype=dtype)"
_NORMAL = "paddle.randn(shape, dtype=dtype, name=name)"
_INTEGERS = "paddle.randint(low, high=high, {}dtype=dtype, name=name)"


def _lists_shape(call: Call) -> bool:
    return isinstance(call.literal("shape"), list | tuple)


RULES = [
    call("layers.randn", _NORMAL, _DELIVERED.format(_NORMAL), drop="device", gives=tensor("float")),
    call(
        "layers.randperm",
        _PERMUTATION,
        _DELIVERED.format(_PERMUTATION),
        drop="device seed",
        note=seed_note,
        gives=made(None),
    ),
    call(
        "layers.randint",
        _INTEGERS.format(""),
        form(_INTEGERS.format("shape=shape, "), _lists_shape),
        _DELIVERED.format(_INTEGERS.format("shape=[1] if shape is None else shape, ")),
        drop="device seed",
        note=seed_note,
        gives=tensor("int"),
    ),
    *(
        moved(f"layers.{name}", f"fluid_compat.{name}", note=seed_note, gives=gives)
        for name, gives in {
            "uniform_random_batch_size_like": made(),
            "gaussian_random_batch_size_like": made(),
            "sampling_id": tensor("int64", 1),
            "random_crop": like("x"),
        }.items()
    ),
    *(moved(f"layers.{name}", f"fluid_compat.{name}Distribution") for name in _DISTRIBUTIONS.split()),
]
