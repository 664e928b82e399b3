"""Saving and loading, and the predictor."""

import os

from ..analysis.modes import Mode
from ..analysis.project import Call
from ..analysis.values import Constant
from ..engine.members import Access, calls_paddle, member
from ..engine.rule import call, form, moved, todo
from ..signatures import FLUID

_PARAMETERS = "main_program=main_program, predicate=paddle.static.io.is_parameter, filename=filename"
_TESTS = "is_parameter is_persistable is_belong_to_optimizer get_program_persistable_vars"


def _is_plain_folder(call: Call) -> bool:
    """2.x refuses a folder that ends in a slash, and takes file names with their folders."""
    folders = [atom.value if isinstance(atom, Constant) else None for atom in call.value("dirname")]
    if not all(isinstance(folder, str) and folder == os.path.normpath(folder) for folder in folders):
        return False
    names = [call.literal("model_filename"), call.literal("params_filename")]
    return all(name is None or (isinstance(name, str) and name == os.path.basename(name)) for name in names)


def _model_file(call: Call) -> str:
    """Naming a file is what makes 2.x read a folder."""
    return "{}" if call.written("model_filename") else "'__model__'"


def _marks_nothing(call: Call) -> bool:
    return "persistable" not in call.project.words_near(call.module).stored_attributes


def _marks_only_later(call: Call) -> bool:
    return all(
        module is call.module
        and module.function_of(node) is module.function_of(module.source.statement(call.node))
        and node.lineno > call.node.lineno
        for module in call.project.modules.near(call.module)
        for node in module.stored_fields.get("persistable", ())
    )


def _reads_by_position(call: Call) -> str | None:
    if _marks_nothing(call) or call.is_default("filename") or _marks_only_later(call):
        return None
    return (
        "a single file is read in the order of the names, and results that are marked persistable now have "
        "other names. Load it on 1.8.5, save it as a folder, and drop `filename`."
    )


def _may_be_predictor(access: Access) -> bool:
    makes_one = f"{FLUID}.core.create_paddle_predictor" in access.project.apis_near(access.module)
    return makes_one and calls_paddle(access)


RULES = [
    moved("io.save_persistables", "paddle.distributed.io.save_persistables", mode=Mode.LAYER),
    call(
        "io.load_persistables",
        form("paddle.distributed.io.load_persistables", _marks_nothing),
        "fluid_compat.load_persistables",
        refuse=_reads_by_position,
        mode=Mode.LAYER,
    ),
    moved("io.save_vars", "paddle.static.save_vars", mode=Mode.LAYER),
    moved("io.load_vars", "paddle.static.load_vars", mode=Mode.LAYER),
    call("io.save_params", f"paddle.static.save_vars(executor, dirname, {_PARAMETERS})", mode=Mode.LAYER),
    call("io.load_params", f"paddle.static.load_vars(executor, dirname, {_PARAMETERS})", mode=Mode.LAYER),
    moved("save", "paddle.static.save", mode=Mode.LAYER),
    call(
        "load",
        form("paddle.static.load", _marks_nothing, var_list=None),
        "fluid_compat.load",
        mode=Mode.LAYER,
    ).on_2_4("paddle.static.load"),
    call(
        "io.load_program_state",
        form("paddle.static.load_program_state", lambda c: not c.project.modes.runs_with_dygraph(c.module)),
        "fluid_compat.load_program_state",
    ),
    moved("io.set_program_state", "fluid_compat.set_program_state", mode=Mode.LAYER),
    *(moved(f"io.{name}", f"paddle.static.io.{name}") for name in _TESTS.split()),
    call("io.get_program_parameter", "program.all_parameters()"),
    moved("io.prepend_feed_ops", "paddle.static.io.prepend_feed_ops", mode=Mode.LAYER),
    moved("io.append_fetch_ops", "paddle.static.io.append_fetch_ops", mode=Mode.LAYER),
    *(
        todo(f"io.{name}", "Read it with np.array(paddle.static.global_scope().find_var(name).get_tensor()).")
        for name in ("get_parameter_value", "get_parameter_value_by_name")
    ),
    todo(
        "layers.load", "It raises TypeError on 1.8.5. Use paddle.static.load_vars(exe, folder, vars=[out])."
    ),
    moved("io.save_inference_model", "fluid_compat.save_inference_model", mode=Mode.LAYER).on_2_4(
        "fluid_compat.save_inference_model(dirname, feeded_var_names, target_vars, executor, "
        "main_program=main_program, model_filename=model_filename, params_filename=params_filename, "
        "export_for_deployment=export_for_deployment, program_only=program_only, keeps_names=True)"
    ),
    call(
        "io.load_inference_model",
        form(
            "paddle.static.load_inference_model(dirname, executor, model_filename=model_filename)",
            _is_plain_folder,
            derive={"model_filename": _model_file},
        ),
        "fluid_compat.load_inference_model(dirname, executor, model_filename=model_filename, "
        "params_filename=params_filename)",
        unsupported={"pserver_endpoints": "is gone with the 1.x parameter server. Export the whole table."},
        mode=Mode.DRIVER,
    ),
    moved("core.AnalysisConfig", "paddle.inference.Config"),
    moved("core.create_paddle_predictor", "fluid_compat.Predictor"),
    *(
        moved(f"core.{name}", f"paddle.base.core.{name}")
        for name in ("PaddleTensor", "PaddleBuf", "PaddleDType")
    ),
    todo("core.NativeConfig", "Build a paddle.inference.Config from the same model folder."),
    member("core.AnalysisPredictor.get_input_tensor", "get_input_handle", when=_may_be_predictor),
    member("core.AnalysisPredictor.get_output_tensor", "get_output_handle", when=_may_be_predictor),
    member("core.AnalysisPredictor.zero_copy_run", "run", when=_may_be_predictor),
]
