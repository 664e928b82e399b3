"""Checkpoints and exported models, in the layouts that 1.x wrote."""

from __future__ import annotations

import logging
import os
import pickle
import re
from typing import Any

import numpy as np
import paddle

from .basics import is_tensor


def is_result_name(name: str) -> bool:
    return bool(re.search(r"(^|[._])tmp_\d+$", name))


def load(program: Any, model_path: str, executor: Any = None, var_list: Any = None) -> None:
    """paddle.static.load, where `var_list` only describes a single file: a folder is loaded whole.

    A result that is marked as persistable may be missing, as in `load_persistables`.
    """
    results = [v for v in program.list_vars() if v.persistable and is_result_name(v.name)]
    path, missing = re.sub(r"\.pd(params|opt|model)$", "", str(model_path)) + ".pdopt", []
    if results and os.path.exists(path):
        with open(path, "rb") as file:
            saved = pickle.load(file, encoding="latin1")
        missing = [result for result in results if result.name not in saved]
    for result in missing:
        result.persistable = False
    try:
        paddle.static.load(program, model_path, executor, None if os.path.isdir(model_path) else var_list)
    finally:
        for result in missing:
            result.persistable = True


def load_persistables(
    executor: Any, dirname: str, main_program: Any = None, filename: str | None = None
) -> None:
    """Also for a program that marks results as persistable: 1.x saved those under other automatic names."""

    def is_needed(variable: Any) -> bool:
        is_result = filename is None and is_result_name(variable.name)
        may_be_missing = is_result and not os.path.exists(os.path.join(dirname, variable.name))
        return bool(paddle.static.is_persistable(variable) and not may_be_missing)

    paddle.static.load_vars(executor, dirname, main_program, predicate=is_needed, filename=filename)


def set_program_state(program: Any, state_dict: dict[str, Any]) -> None:
    """paddle.static.set_program_state, also for a learning rate that 1.x saved with shape [1]."""
    state = dict(state_dict)
    for variable in program.list_vars():
        held = paddle.static.global_scope().find_var(variable.name)
        if held and variable.name in state and np.shape(state[variable.name]) in ((), (1,)):
            shape = held.get_tensor().shape()
            if shape in ([], [1]):
                state[variable.name] = np.reshape(state[variable.name], shape)
    paddle.static.set_program_state(program, state)


def _fetch_directly(block: Any, targets: list[Any]) -> None:
    """Takes out the copy that `normalize_program` makes of each output."""
    for fetch in [op for op in block.ops if op.type == "fetch"]:
        (copy,), name = fetch.input_arg_names, targets[fetch.attr("col")].name
        if copy != name:
            fetch._rename_input(copy, name)
            block._remove_op(next(at for at, op in enumerate(block.ops) if copy in op.output_arg_names))


def save_inference_model(
    dirname: str,
    feeded_var_names: Any,
    target_vars: Any,
    executor: Any,
    main_program: Any = None,
    model_filename: str | None = None,
    params_filename: str | None = None,
    export_for_deployment: bool = True,
    program_only: bool = False,
    keeps_names: bool = False,
) -> list[str]:
    """Writes a folder with `__model__` and the weights, and returns the names of its outputs.

    paddle.static.save_inference_model writes PREFIX.pdmodel and PREFIX.pdiparams instead, which whatever
    reads this folder would not find. Outputs are named `save_infer_model/scale_0.tmp_0` and so on, or
    with `keeps_names`, as in 2.4, like their variables.
    """
    whole = main_program or paddle.static.default_main_program()
    if isinstance(whole, paddle.static.CompiledProgram):
        whole = whole._program
    names = [feeded_var_names] if isinstance(feeded_var_names, str) else feeded_var_names
    targets = [target_vars] if is_tensor(target_vars) else list(target_vars)
    pruned = paddle.static.normalize_program(whole, [whole.global_block().var(n) for n in names], targets)
    if keeps_names:
        _fetch_directly(pruned.global_block(), targets)
    program = pruned if export_for_deployment else whole
    filename = os.path.basename(model_filename or "__model__")
    if not export_for_deployment:
        filename += ".main_program"
    os.makedirs(os.path.normpath(dirname), exist_ok=True)
    paddle.static.save_to_file(os.path.join(dirname, filename), program.desc.serialize_to_string())
    if not program_only:
        weights = params_filename and os.path.basename(params_filename)
        paddle.distributed.io.save_persistables(executor, dirname, program, weights)
    return list(pruned.desc.get_fetch_target_names())


def is_no_advice_on_prefixes(record: logging.LogRecord) -> bool:
    return "specify path_prefix" not in record.getMessage()


def load_inference_model(
    dirname: str | None, executor: Any, model_filename: Any = None, params_filename: Any = None
) -> Any:
    """Reads a `__model__` folder. The two file names count without any folder before them."""
    if dirname is not None:
        dirname = os.path.normpath(dirname)
        model_filename = os.path.basename(model_filename or "__model__")
        params_filename = params_filename and os.path.basename(params_filename)
    # It would advise a file prefix, which such a folder does not have.
    logging.getLogger("paddle.static.io").addFilter(is_no_advice_on_prefixes)
    return paddle.static.load_inference_model(
        dirname, executor, model_filename=model_filename, params_filename=params_filename
    )


def without_mkldnn(config: Any) -> Any:
    """Earlier predictors used oneDNN only if they were asked to."""
    config.disable_mkldnn()
    return config


class Predictor:
    """A paddle.inference predictor whose `run` also takes and returns lists of PaddleTensor."""

    def __init__(self, config: Any) -> None:
        self.config = config
        self.predictor = paddle.inference.create_predictor(paddle.inference.Config(config))

    def __getattr__(self, name: str) -> Any:
        return getattr(self.predictor, name)

    def clone(self) -> Predictor:
        return Predictor(self.config)

    def run(self, inputs: Any = None) -> Any:
        if inputs is None:
            return self.predictor.run()
        for tensor, name in zip(inputs, self.predictor.get_input_names()):
            handle = self.predictor.get_input_handle(
                tensor.name if self.config.specify_input_name() else name
            )
            handle.copy_from_cpu(tensor.as_ndarray().reshape(tensor.shape))
            handle.set_lod(tensor.lod)
        self.predictor.run()
        outputs = []
        for name in self.predictor.get_output_names():
            handle = self.predictor.get_output_handle(name)
            outputs.append(
                paddle.base.core.PaddleTensor(np.atleast_1d(handle.copy_to_cpu()), name, handle.lod())
            )
        return outputs
