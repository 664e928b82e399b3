"""Programs, executors, places and the other things round a graph."""

from ..analysis.modes import Mode
from ..analysis.values import Many, Tensor, one
from ..rule import Rule, call, moved

_DTYPES = "BOOL FP16 FP32 FP64 INT8 INT16 INT32 INT64 UINT8"


def _static(mode: Mode, names: str) -> list[Rule]:
    return [moved(name, f"paddle.static.{name}", mode=mode) for name in names.split()]


def _neutral(api: str, new: str) -> Rule:
    return moved(api, new, mode=Mode.NEUTRAL)


RULES = [
    *_static(Mode.DRIVER, "Executor CompiledProgram Program program_guard"),
    *_static(Mode.EITHER, "default_main_program default_startup_program"),
    *_static(Mode.NEUTRAL, "BuildStrategy ExecutionStrategy Scope Variable global_scope scope_guard"),
    *_static(Mode.NEUTRAL, "name_scope device_guard cpu_places cuda_places"),
    moved(
        "gradients", "paddle.static.gradients", mode=Mode.LAYER, gives=lambda call: one(Many(one(Tensor())))
    ),
    moved("backward.append_backward", "paddle.static.append_backward", mode=Mode.LAYER),
    *(_neutral(name, f"paddle.{name}") for name in ("CPUPlace", "CUDAPlace", "CUDAPinnedPlace")),
    _neutral("is_compiled_with_cuda", "paddle.is_compiled_with_cuda"),
    _neutral("core.is_compiled_with_cuda", "paddle.is_compiled_with_cuda"),
    _neutral("core.get_cuda_device_count", "paddle.device.cuda.device_count"),
    _neutral("in_dygraph_mode", "paddle.in_dynamic_mode"),
    _neutral("framework.Parameter", "paddle.framework.Parameter"),
    _neutral("layer_helper.LayerHelper", "paddle.framework.LayerHelper"),
    _neutral("core.VarDesc", "paddle.base.core.VarDesc"),
    *(
        _neutral(f"core.VarDesc.VarType.{name}", f"paddle.{name.lower().replace('fp', 'float')}")
        for name in _DTYPES.split()
    ),
    _neutral("unique_name.guard", "paddle.utils.unique_name.guard"),
    _neutral("unique_name.generate", "paddle.utils.unique_name.generate"),
    _neutral("unique_name.switch", "paddle.utils.unique_name.switch"),
    # An upper bound can only name a 1.x release.
    call(
        "require_version", "paddle.utils.require_version(min_version)", drop="max_version", mode=Mode.NEUTRAL
    ),
]
