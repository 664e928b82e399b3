"""Dygraph names that left with 1.7 or 1.8. passes/dygraph/name_scopes.py takes those that changed instead."""

from ..analysis.modes import Mode
from ..engine.rule import of_other_release
from ..signatures import FLUID

_CLIP = f"{FLUID}.dygraph_grad_clip.GradClipBy"

RULES = [
    of_other_release(f"{FLUID}.dygraph.FC", "fluid_compat.FC", mode=Mode.DYGRAPH),
    of_other_release(
        f"{FLUID}.dygraph.save_persistables",
        "fluid_compat.save_tensor_files(model_dict, dirname)",
        parameters="model_dict, dirname='save_dir', optimizers=None",
        unsupported={
            "optimizers": "saved the place in a schedule. Save optimizer.state_dict() with paddle.save."
        },
        mode=Mode.DYGRAPH,
    ),
    of_other_release(
        f"{FLUID}.dygraph.load_persistables",
        "fluid_compat.load_scoped_persistables(dirname)",
        parameters="dirname='save_dir'",
        mode=Mode.DYGRAPH,
    ),
    of_other_release(
        f"{_CLIP}Value",
        "paddle.nn.ClipGradByValue(max_value, min=min_value)",
        parameters="min_value, max_value=None",
    ),
    of_other_release(f"{_CLIP}Norm", "paddle.nn.ClipGradByNorm(clip_norm)", parameters="clip_norm"),
    of_other_release(
        f"{_CLIP}GlobalNorm",
        "paddle.nn.ClipGradByGlobalNorm(max_global_norm)",
        parameters="max_global_norm, dtype='float32'",
        drop="dtype",
    ),
]
