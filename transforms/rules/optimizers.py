"""Optimizers."""

import ast

from ..analysis.modes import Mode
from ..analysis.project import Call
from ..analysis.values import UNKNOWN, tensors
from ..rule import Rule, call, form

ADAM_NOTE = (
    "Adam in 2.x scales epsilon by sqrt(1 - beta2^t). Updates differ slightly in the first steps, "
    "and more where gradients are as small as epsilon."
)
_EAGER = "1.x dygraph overwrote gradients and stepped decays by itself. Port this training loop by hand."


def _rate_is_a_number(call: Call) -> bool:
    """2.x optimizers refuse a rate that is computed in the graph."""
    value = call.value("learning_rate")
    is_option = isinstance(call.written("learning_rate"), ast.Attribute | ast.Subscript)
    return not tensors(value) and (is_option or not value & UNKNOWN)


def _optimizer(old: str, new: str, own: str = "", note: str | None = None) -> Rule:
    passed = "".join(f"{name}={name}, " for name in own.split())
    arguments = (
        f"(learning_rate=learning_rate, {passed}parameters=parameter_list, weight_decay=regularization, "
        "grad_clip=grad_clip, name=name)"
    )
    return call(
        f"optimizer.{old}",
        form(f"paddle.optimizer.{new}{arguments}", _rate_is_a_number),
        f"fluid_compat.Scheduled{new}{arguments}",
        is_a=f"paddle.optimizer.{new}",
        note=note,
        eager_todo=_EAGER,
        mode=Mode.EITHER,
    )


RULES = [
    _optimizer("SGD", "SGD"),
    _optimizer("Momentum", "Momentum", "momentum use_nesterov"),
    _optimizer("Adam", "Adam", "beta1 beta2 epsilon lazy_mode", ADAM_NOTE),
    _optimizer("Adamax", "Adamax", "beta1 beta2 epsilon"),
    _optimizer("Adagrad", "Adagrad", "epsilon initial_accumulator_value"),
    _optimizer("RMSPropOptimizer", "RMSProp", "rho epsilon momentum centered"),
]
