"""Small tools from inside 1.x that projects came to rely on."""

from ..analysis.modes import Mode
from ..rule import Rule, call, form, moved
from ..signatures import FLUID


def _neutral(api: str, new: str) -> Rule:
    return moved(api, new, mode=Mode.NEUTRAL)


RULES = [
    _neutral("paddle.compat.to_text", "fluid_compat.to_text"),
    _neutral("paddle.compat.to_bytes", "fluid_compat.to_bytes"),
    _neutral("paddle.compat.round", "fluid_compat.round_half_away"),
    call("paddle.compat.floor_division", "x // y", mode=Mode.NEUTRAL),
    call("paddle.compat.get_exception_message", "exc.__str__()", mode=Mode.NEUTRAL),
    _neutral("wrapped_decorator.wrap_decorator", "paddle.base.wrapped_decorator.wrap_decorator"),
    _neutral(
        "wrapped_decorator.signature_safe_contextmanager",
        "paddle.base.wrapped_decorator.signature_safe_contextmanager",
    ),
    _neutral("log_helper.get_logger", "paddle.base.log_helper.get_logger"),
    _neutral("layer_helper_base.LayerHelperBase", "paddle.base.layer_helper_base.LayerHelperBase"),
    _neutral("regularizer.WeightDecayRegularizer", "paddle.regularizer.WeightDecayRegularizer"),
    _neutral("unique_name.generator", "paddle.base.unique_name.generator"),
    _neutral("unique_name.UniqueNameGenerator", "paddle.base.unique_name.UniqueNameGenerator"),
    _neutral(
        "unique_name.generate_with_ignorable_key", "paddle.utils.unique_name.generate_with_ignorable_key"
    ),
    *(_neutral(name, f"paddle.{name}") for name in ("get_flags", "set_flags")),
    *(
        _neutral(f"data_feeder.{name}", f"paddle.base.data_feeder.{name}")
        for name in ("check_dtype", "check_type", "check_variable_and_dtype", "convert_dtype")
    ),
    # Generated modules are not in the snapshots. The first name under which 1.8.5 shows it is this one.
    *(
        Rule(f"{FLUID}.backward.{name}", (form(f"paddle.base.framework.{name}"),), mode=Mode.NEUTRAL)
        for name in ("framework_pb2.VarType", "framework_pb2.ProgramDesc")
    ),
    _neutral("install_check.run_check", "paddle.utils.run_check"),
]
