"""Random tensors and distributions."""

from ..analysis.project import Call
from ..analysis.values import UNKNOWN, tensors
from ..engine.rule import Rule, call, form, moved
from .results import like, made, seed_note, tensor

_DELIVERED = "fluid_compat.deliver({}, out=out, stop_gradient=stop_gradient)"
_PERMUTATION = "paddle.randperm(n, dtype=dtype)"
_NORMAL = "paddle.randn(shape, dtype=dtype, name=name)"
_INTEGERS = "paddle.randint(low, high=high, {}dtype=dtype, name=name)"


def _lists_shape(call: Call) -> bool:
    return isinstance(call.literal("shape"), list | tuple)


def _distribution(name: str) -> Rule:
    return moved(f"layers.{name}", f"fluid_compat.{name}Distribution")


def _too_many_samples(call: Call) -> str | None:
    first = call.value(call.signature.names[0])
    if (tensors(first) or first & UNKNOWN) and "sample" in call.project.words_near(call.module).called:
        return "For a batch of N tensors, `sample` of 2.4.2 failed or gave N * N rows. It now gives N."
    return None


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
    *map(_distribution, ["Categorical", "MultivariateNormalDiag"]),
    *(_distribution(name).on_2_4(note=_too_many_samples) for name in ("Normal", "Uniform")),
]
