"""Dropout, which a graph switched by `is_test` and dygraph by one mode for the whole process."""

from ..analysis.dygraph.layer_classes import is_inspected
from ..analysis.dygraph.name_scopes import is_before_1_7
from ..analysis.dygraph.objects import is_graph_only, is_only_eager, layer_around
from ..analysis.dygraph.training_mode import layers_share_one_mode, uses_no_grad
from ..analysis.modes import Mode
from ..analysis.project import Call
from ..analysis.training import builds_graphs_on_2_4
from ..engine.rule import call, form
from .results import floating, seed_note

_DROPOUT = "F.dropout(x, p=dropout_prob, training={}, mode=dropout_implementation, name=name)"


def _mode(call: Call) -> str | None:
    modes = {"downgrade_in_infer": "'downscale_in_infer'", "upscale_in_train": "'upscale_in_train'"}
    return modes.get(call.literal("dropout_implementation"))


def _not_testing(call: Call) -> str:
    is_test = call.literal("is_test")
    return str(not is_test) if isinstance(is_test, bool) else "not {}"


def _obeys_is_test(call: Call) -> bool:
    """From 2.0 on, dygraph obeyed it too where it was given."""
    if not _is_later(call):
        return is_graph_only(call)
    is_given = call.literal("is_test") is not None and "is_test" in call.arguments
    return is_given or (is_graph_only(call) and builds_graphs_on_2_4(call.project, call.module))


def _own_mode(call: Call) -> str | None:
    project, module = call.project, call.module
    is_own = layer_around(project, module, call.node) and layers_share_one_mode(project, module)
    return "self.training" if is_own and is_only_eager(call) else None


def follows_own_layer(call: Call) -> bool:
    """Whether it becomes F.dropout with `self.training`, and so needs no mode for the whole process."""
    return bool(_own_mode(call) and _mode(call))


def _ignores_no_grad(call: Call) -> bool:
    return _is_later(call) or not uses_no_grad(call.project, call.module)


def _is_later(call: Call) -> bool:
    return call.project.modes.is_written_for_2(call.module)


def _is_older(call: Call) -> bool:
    """Before 1.7, no layer had a mode of its own, and dygraph obeyed `is_test`."""
    return is_before_1_7(call.project, call.module)


_PROCESS_MODE = "fluid_compat.in_training_mode()"
_ANY_MODE = {"dropout_implementation": lambda call: _mode(call) or "{}.replace('downgrade', 'downscale')"}
_OWN_MODE = {"training": _own_mode, "dropout_implementation": _mode}

RULES = [
    call(
        "layers.dropout",
        form(
            _DROPOUT.format("is_test"),
            _obeys_is_test,
            drop="seed",
            derive={"is_test": _not_testing, "dropout_implementation": _mode},
        ),
        form(_DROPOUT.format(_PROCESS_MODE), _is_older, drop="seed", derive=_ANY_MODE, is_test=False),
        form(_DROPOUT.format(f"not is_test and {_PROCESS_MODE}"), _is_older, drop="seed", derive=_ANY_MODE),
        form(_DROPOUT.format("training"), _ignores_no_grad, drop="seed is_test", derive=_OWN_MODE),
        form(_DROPOUT.format("training and paddle.is_grad_enabled()"), drop="seed is_test", derive=_OWN_MODE),
        form(
            _DROPOUT.format("fluid_compat.last_set_mode()"), _is_later, drop="seed is_test", derive=_ANY_MODE
        ),
        "fluid_compat.dropout",
        note=seed_note,
        gives=floating("x"),
    ),
    call(
        "dygraph.Dropout",
        form(
            "paddle.nn.Dropout(p, mode=dropout_implementation)",
            lambda call: not is_inspected(call),
            derive={"dropout_implementation": _mode},
        ),
        "fluid_compat.Dropout",
        drop="seed is_test",
        note=seed_note,
        is_a="paddle.nn.Dropout",
        mode=Mode.DYGRAPH,
    ),
]
