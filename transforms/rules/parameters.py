"""How parameters start and are regularized."""

from ..analysis.dygraph.objects import is_graph_only
from ..analysis.project import Call
from ..engine.rule import Form, Removed, Rule, call, form, moved
from .results import seed_note

_IN = "paddle.nn.initializer"


def _fixed(name: str, text: str, drop: str = "") -> Rule:
    new_class = f"{_IN}.{text.partition('(')[0]}"
    return call(f"initializer.{name}", f"{_IN}.{text}", drop=drop, is_a=new_class)


def _random(name: str, *forms: str | Form, **details: object) -> Rule:
    return call(f"initializer.{name}", *forms, drop="seed", note=seed_note, **details)


def _fails_on_an_axis(call: Call) -> str | None:
    is_derived = not call.project.words_near(call.module).called.isdisjoint(("minimize", "backward"))
    if call.is_default("dim") or not is_derived or not is_graph_only(call):
        return None
    return (
        "2.6.2 fails on the gradient of a weight norm with `dim`. Create `NAME_v` and `NAME_g` with "
        "paddle.create_parameter, and compute the weight as `g * v / norm(v)`."
    )


RULES = [
    moved(
        "ParamAttr",
        "paddle.ParamAttr",
        former_keywords={"gradient_clip": Removed(None, "Pass `grad_clip=` to the optimizer")},
    ),
    moved("WeightNormParamAttr", "paddle.static.WeightNormParamAttr", refuse=_fails_on_an_axis),
    moved("initializer.Initializer", f"{_IN}.Initializer"),
    _fixed("Constant", "Constant(value)", drop="force_cpu"),
    _fixed("NumpyArrayInitializer", "Assign(value)"),
    _fixed("Bilinear", "Bilinear"),
    _random("Normal", f"{_IN}.Normal(mean=loc, std=scale)", is_a=f"{_IN}.Normal"),
    _random(
        "TruncatedNormal",
        form(f"{_IN}.TruncatedNormal(mean=loc, std=scale)", is_graph_only),
        "fluid_compat.TruncatedNormal(mean=loc, std=scale)",
        is_a=f"{_IN}.TruncatedNormal",
    ),
    _random(
        "Uniform",
        f"{_IN}.Uniform(low=low, high=high)",
        f"{_IN}.UniformInitializer(low, high, diag_num=diag_num, diag_step=diag_step, diag_val=diag_val)",
        is_a=f"{_IN}.Uniform",
    ),
    _random(
        "Xavier",
        f"{_IN}.XavierUniform(fan_in=fan_in, fan_out=fan_out)",
        form(f"{_IN}.XavierNormal(fan_in=fan_in, fan_out=fan_out)", uniform=False),
        f"{_IN}.XavierInitializer(uniform=uniform, fan_in=fan_in, fan_out=fan_out)",
        is_a=f"{_IN}.XavierInitializer",
    ),
    _random(
        "MSRA",
        f"{_IN}.KaimingUniform(fan_in=fan_in)",
        form(f"{_IN}.KaimingNormal(fan_in=fan_in)", uniform=False),
        f"{_IN}.MSRAInitializer(uniform=uniform, fan_in=fan_in)",
        is_a=f"{_IN}.MSRAInitializer",
    ),
    *(
        call(
            f"regularizer.{name}",
            f"paddle.regularizer.{name}(regularization_coeff)",
            is_a=f"paddle.regularizer.{name}",
        )
        for name in ("L1Decay", "L2Decay")
    ),
]
