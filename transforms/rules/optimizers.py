"""Optimizers, gradient clips and weight averages."""

import ast

from ..analysis.dygraph.objects import is_only_eager
from ..analysis.dygraph.schedules import SELF_STEPPING, is_schedule
from ..analysis.modes import Mode
from ..analysis.project import Call
from ..analysis.values import UNKNOWN, tensors
from ..engine.members import calls_paddle, is_not_overridden, member
from ..engine.rule import Rule, call, form, moved, todo

ADAM_NOTE = (
    "Adam in 2.x scales epsilon by sqrt(1 - beta2^t). Updates differ slightly in the first steps, "
    "and more where gradients are as small as epsilon."
)


def _rate_stands_still(call: Call) -> bool:
    """2.x optimizers refuse a rate that is computed in the graph, and do not step a scheduler."""
    if is_only_eager(call) and not call.project.apis_near(call.module) & SELF_STEPPING:
        # A library can be handed a 1.x schedule by callers that are out of sight.
        modes = call.project.modes
        is_open = modes.is_library(call.module) and not modes.is_written_for_2(call.module)
        return not is_open or not call.value("learning_rate") & UNKNOWN
    value = call.value("learning_rate")
    if tensors(value) or any(is_schedule(call.project, atom, SELF_STEPPING) for atom in value):
        return False
    is_option = isinstance(call.written("learning_rate"), ast.Attribute | ast.Subscript)
    return not value & UNKNOWN or (is_option and not call.is_eager)


def _optimizer(old: str, new: str, own: str = "", note: str | None = None) -> Rule:
    passed = "".join(f"{name}={name}, " for name in own.split())
    arguments = (
        f"(learning_rate=learning_rate, {passed}parameters=parameter_list, weight_decay=regularization, "
        "grad_clip=grad_clip, name=name)"
    )
    return call(
        f"optimizer.{old}",
        form(f"paddle.optimizer.{new}{arguments}", _rate_stands_still),
        f"fluid_compat.Scheduled{new}{arguments}",
        is_a=f"paddle.optimizer.{new}",
        note=note,
        mode=Mode.EITHER,
    )


def _clip(name: str, arguments: str) -> Rule:
    new = f"paddle.nn.ClipGradBy{name}"
    return call(
        f"clip.GradientClipBy{name}",
        f"{new}({arguments})",
        f"fluid_compat.clip_only({new}({arguments}), need_clip)",
        is_a=new,
    )


RULES = [
    _optimizer("SGD", "SGD"),
    _optimizer("Momentum", "Momentum", "momentum use_nesterov"),
    _optimizer("Adam", "Adam", "beta1 beta2 epsilon lazy_mode", ADAM_NOTE),
    _optimizer("Adamax", "Adamax", "beta1 beta2 epsilon"),
    _optimizer("Adagrad", "Adagrad", "epsilon initial_accumulator_value"),
    _optimizer("RMSPropOptimizer", "RMSProp", "rho epsilon momentum centered"),
    *(
        moved(f"optimizer.{name}Optimizer", f"fluid_compat.{name}", mode=Mode.EITHER)
        for name in ("Adadelta", "DecayedAdagrad", "Dpsgd", "Ftrl", "Lamb", "LarsMomentum")
    ),
    call(
        "optimizer.Optimizer",
        "paddle.optimizer.Optimizer(learning_rate, parameters=parameter_list, weight_decay=regularization, "
        "grad_clip=grad_clip, name=name)",
        is_a="paddle.optimizer.Optimizer",
    ),
    moved("optimizer.LookaheadOptimizer", "fluid_compat.Lookahead", mode=Mode.LAYER),
    moved("optimizer.RecomputeOptimizer", "paddle.incubate.optimizer.RecomputeOptimizer", mode=Mode.LAYER),
    call(
        "optimizer.ExponentialMovingAverage",
        "paddle.static.ExponentialMovingAverage(decay, name=name)",
        "fluid_compat.ExponentialMovingAverage",
        mode=Mode.LAYER,
    ),
    call(
        "optimizer.ModelAverage",
        "paddle.incubate.ModelAverage(average_window_rate, min_average_window=min_average_window, "
        "max_average_window=max_average_window, name=name)",
        drop="regularization",
        mode=Mode.LAYER,
    ),
    todo(
        "optimizer.DGCMomentumOptimizer",
        "2.x compresses gradients only through fleet. Use paddle.optimizer.Momentum, and for several GPUs "
        "set `dgc = True` on a paddle.distributed.fleet.DistributedStrategy.",
    ),
    todo(
        "optimizer.PipelineOptimizer",
        "2.x does not cut a program at `cut_list`. Mark the stages with paddle.static.device_guard, and set "
        "`pipeline = True` on a paddle.distributed.fleet.DistributedStrategy.",
    ),
    _clip("Value", "max, min=min"),
    _clip("Norm", "clip_norm"),
    _clip("GlobalNorm", "clip_norm, group_name=group_name"),
    moved("clip.ErrorClipByValue", "paddle.nn.clip.ErrorClipByValue"),
    moved("clip.set_gradient_clip", "paddle.nn.clip.set_gradient_clip", mode=Mode.EITHER),
    moved("clip.append_gradient_clip_ops", "paddle.nn.clip.append_gradient_clip_ops", mode=Mode.LAYER),
    moved("clip.error_clip_callback", "paddle.nn.clip.error_clip_callback"),
    todo(
        "clip.GradientClipBase",
        "derive from paddle.nn.clip.ClipGradBase, and read `need_clip` from each parameter.",
    ),
    todo(
        "clip.BaseErrorClipAttr", "derive from paddle.nn.clip.BaseErrorClipAttr, or use Tensor.register_hook."
    ),
    *(
        member(f"optimizer.Optimizer.{name}", keywords={"parameter_list": "parameters"}, when=calls_paddle)
        for name in ("minimize", "backward")
    ),
    member("optimizer.Optimizer.apply_optimize", "_apply_optimize", when=is_not_overridden),
    member("optimizer.Optimizer.current_step_lr", helper="last_rate", when=is_not_overridden),
]
