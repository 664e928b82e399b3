"""What projects take from fluid.core, fluid.framework and fluid.executor beyond the documented API."""

from ..engine.rule import Rule, call, moved, of_other_release, todo
from ..signatures import FLUID, NEW

_KEPT = {
    "core": "Place Graph op_proto_and_checker_maker grad_var_suffix is_compiled_with_mkldnn",
    "framework": "Block Operator IrGraph OpProtoHolder convert_np_dtype_to_dtype_ switch_main_program "
    "switch_startup_program grad_var_name dtype_is_floating",
    "executor": "as_numpy _fetch_var FetchHandler",
}
_UNCHECKED = {
    "core": "AnalysisPredictor AttrType BlockDesc Dataset EventSortingKey Executor LodRankTable Node OpDesc "
    "ParallelExecutor Pass PassBuilder PaddlePlace ProfilerState ProgramDesc SelectedRows Tensor Variable "
    "ZeroCopyTensor disable_profiler enable_profiler from_dlpack get_all_op_protos get_pass globals "
    "init_devices init_gflags is_compiled_with_dist is_profiler_enabled op_support_gpu reset_profiler "
    "set_num_threads size_of_dtype",
    "framework": "IrNode IrOpNode IrVarNode get_all_op_protos generate_control_dev_var_name",
}
_TRAINERS = "TrainerDesc MultiTrainer DistMultiTrainer PipelineTrainer"


def _kept(module: str, name: str) -> Rule:
    homes = ("paddle.static", "paddle.framework", f"paddle.base.{module}")
    new = next(f"{home}.{name}" for home in homes if f"{home}.{name}" in NEW)
    return moved(f"{module}.{name}", new)


def _unchecked(module: str, name: str) -> Rule:
    new = f"paddle.base.{module}.{name}"
    advice = f"2.6 has {new}, which may work differently. Check it, and write that name."
    advice = advice if new in NEW else "2.6 has nothing in its place. Do without it."
    return todo(f"{module}.{name}", f"It is internal to Paddle. {advice}")


RULES = [
    *(_kept(module, name) for module, names in _KEPT.items() for name in names.split()),
    *(_unchecked(module, name) for module, names in _UNCHECKED.items() for name in names.split()),
    call(
        "framework._get_var",
        "paddle.static.default_main_program().global_block().var(name)",
        "(program or paddle.static.default_main_program()).global_block().var(name)",
    ),
    # It listed the releases that could run each operator, which 2.x no longer reads.
    of_other_release(f"{FLUID}.core.save_op_compatible_info", "None", parameters="desc", drop="desc"),
    moved("cuda_pinned_places", "paddle.base.cuda_pinned_places"),
    todo(
        "core.EnforceNotMet",
        "2.x raises ValueError, RuntimeError, IndexError or OSError instead. Catch those that you expect.",
    ),
    *(
        todo(
            f"trainer_desc.{name}",
            "Executor.train_from_dataset sets its trainer up by itself. Remove it.",
        )
        for name in _TRAINERS.split()
    ),
    *(
        todo(f"layers.io.{name}", "The 1.x parameter server is gone. Use paddle.distributed.fleet.")
        for name in ("ListenAndServ", "Send", "Recv")
    ),
]
