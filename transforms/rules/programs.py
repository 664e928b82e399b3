"""Programs, executors, places and the other things round a graph."""

import re

from ..analysis.modes import Mode
from ..analysis.project import Call
from ..analysis.values import Many, Tensor, one
from ..engine.members import member
from ..engine.rule import Rule, call, form, moved

_DTYPES = "BOOL FP16 FP32 FP64 INT8 INT16 INT32 INT64 UINT8"
_USES_ARRAYS = re.compile(
    r"\.(create_array|array_write|StaticRNN|DynamicRNN|rnn|dynamic_(decode|lstmp)|basic_(gru|lstm))$"
)
_PROFILER_NOTE = "paddle.profiler now does the timing: it prints other tables, and writes a Chrome trace."
ONE_DEVICE_NOTE = (
    "data-parallel code now runs on one device, with the same numbers: show it one, with CPU_NUM=1 or "
    "CUDA_VISIBLE_DEVICES. For several, use paddle.distributed.fleet and start it with "
    "`python -m paddle.distributed.launch`."
)


def _static(mode: Mode, names: str) -> list[Rule]:
    return [moved(name, f"paddle.static.{name}", mode=mode) for name in names.split()]


def _places_note(call: Call) -> str | None:
    count = call.literal(call.signature.names[0])
    return None if count == 1 or (isinstance(count, list) and len(count) == 1) else ONE_DEVICE_NOTE


def _is_plain(call: Call) -> bool:
    return not call.may_have_lod and not any(map(_USES_ARRAYS.search, call.project.apis_near(call.module)))


RULES = [
    call(
        "Executor",
        form("paddle.static.Executor", _is_plain),
        "fluid_compat.Executor",
        is_a="paddle.static.Executor",
        mode=Mode.DRIVER,
    ),
    *_static(Mode.DRIVER, "CompiledProgram Program program_guard"),
    *_static(Mode.EITHER, "default_main_program default_startup_program"),
    *_static(Mode.NEUTRAL, "BuildStrategy ExecutionStrategy Scope Variable global_scope scope_guard"),
    *_static(Mode.NEUTRAL, "name_scope device_guard"),
    *(moved(name, f"paddle.static.{name}", note=_places_note) for name in ("cpu_places", "cuda_places")),
    moved(
        "gradients", "paddle.static.gradients", mode=Mode.LAYER, gives=lambda call: one(Many(one(Tensor())))
    ),
    moved("backward.append_backward", "paddle.static.append_backward", mode=Mode.LAYER),
    *(moved(name, f"paddle.{name}") for name in ("CPUPlace", "CUDAPlace", "CUDAPinnedPlace")),
    moved("is_compiled_with_cuda", "paddle.is_compiled_with_cuda"),
    moved("core.is_compiled_with_cuda", "paddle.is_compiled_with_cuda"),
    moved("core.get_cuda_device_count", "paddle.device.cuda.device_count"),
    moved("in_dygraph_mode", "paddle.in_dynamic_mode"),
    moved("framework.Parameter", "paddle.framework.Parameter"),
    moved("layer_helper.LayerHelper", "paddle.framework.LayerHelper"),
    moved("core.VarDesc", "paddle.base.core.VarDesc"),
    *(
        moved(f"core.VarDesc.VarType.{name}", f"paddle.{name.lower().replace('fp', 'float')}")
        for name in _DTYPES.split()
    ),
    moved("unique_name.guard", "paddle.utils.unique_name.guard"),
    moved("unique_name.generate", "paddle.utils.unique_name.generate"),
    moved("unique_name.switch", "paddle.utils.unique_name.switch"),
    moved("ParallelExecutor", "fluid_compat.ParallelExecutor", mode=Mode.DRIVER, note=ONE_DEVICE_NOTE),
    call(
        "memory_optimize",
        "None",
        drop="input_program skip_opt_set print_log level skip_grads",
    ),
    call("release_memory", "None", drop="input_program skip_opt_set"),
    *(
        moved(f"profiler.{name}", f"fluid_compat.{name}", note=_PROFILER_NOTE)
        for name in ("profiler", "start_profiler", "stop_profiler", "reset_profiler")
    ),
    call(
        "profiler.cuda_profiler",
        "fluid_compat.profiler('GPU', profile_path=output_file)",
        drop="output_mode config",
        note=_PROFILER_NOTE,
    ),
    # An upper bound can only name a 1.x release.
    call("require_version", "paddle.utils.require_version(min_version)", drop="max_version"),
    member("ExecutionStrategy.use_cuda", becomes="None"),
]
