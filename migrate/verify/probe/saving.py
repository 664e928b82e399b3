"""Which line writes each file, and what the models that the script exports compute."""

from __future__ import annotations

import gc
import io
import os
import sys
from collections import Counter
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import paddle

from . import programs
from .frames import current_stack
from .randomness import DISTRIBUTIONS
from .record import UNSHARED_RANDOM_OPS, Export
from .runtime import base, core, intercept, lod_tensor, static_mode
from .session import Session, describe
from .tensor_files import read_tensors
from .values import Array, summarize

_LARGEST_PROGRAM = 50 << 20
_OPEN_BATCH, _OPEN_EXTENT = 2, 32
# Paddle 3's compiled functions that save, with the position of the path.
_SAVERS = {"serialize_pir_program": 1, "save_combine_func": 2, "save_func": 2}
_DRAWS_OF_PADDLE_3 = {"uniform", "gaussian", "uniform_inplace", "gaussian_inplace"}
_DRAWS = {*DISTRIBUTIONS, *UNSHARED_RANDOM_OPS, *_DRAWS_OF_PADDLE_3}


class Saving:
    def __init__(self, session: Session) -> None:
        self._session, self._writers = session, session.recording.writers
        sys.addaudithook(self._audit)
        for name in _SAVERS.keys() & vars(core).keys():
            intercept(core, name, partial(self._on_save, _SAVERS[name]))
        session.closers.append(self._close)

    def _on_save(self, position: int, original: Any, *args: Any, **kwargs: Any) -> Any:
        for path in args[position : position + 1]:
            self._writers[os.path.abspath(path)] = current_stack()
        return original(*args, **kwargs)

    def _audit(self, event: str, args: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(args[0], int) and args[2] & (os.O_WRONLY | os.O_RDWR):
            if not self._session.busy:
                self._writers[os.path.abspath(os.fsdecode(args[0]))] = current_stack()

    def _close(self) -> None:
        if not self._writers or self._session.recording.stopped:
            return
        # The probe leaves by `os._exit`, and many scripts never close their files.
        for found in gc.get_objects():
            if type(found) in (io.TextIOWrapper, io.BufferedWriter):
                with suppress(OSError, ValueError):
                    found.flush()
        seen: Counter[tuple[str, bytes, bool]] = Counter()
        for path in filter(os.path.isfile, list(self._writers)):
            if (graph := _pir_program_in(path)) is not None:
                self._session.recording.program_files.add(path)
                if any(op.name() == "pd_op.fetch" for op in graph.global_block().ops):
                    self._session.recording.exports.append(self._run_pir_export(path, graph))
            elif (description := _program_in(path)) is not None:
                self._session.recording.program_files.add(path)
                # One folder may hold one model in the layouts of both versions.
                model, layout = (
                    (os.path.dirname(path), description.serialize_to_string()),
                    path.endswith(".pdmodel"),
                )
                seen[(*model, layout)] += 1
                is_copy = seen[(*model, layout)] <= seen[(*model, not layout)]
                if not is_copy and any(op.type() == "fetch" for op in programs.all_ops(description)):
                    self._session.recording.exports.append(self._run_export(path, description))

    def _generate_inputs(self, export: Export, inputs: list[tuple[str, Any]]) -> list[Array]:
        """In the shapes that the old side made up for the same export."""
        session, arrays = self._session, []
        exports = session.reference.exports[len(session.recording.exports) :] if session.reference else []
        theirs = dict(enumerate(exports[0].shapes if exports else ()))
        for name, variable in inputs:
            at, dtype = len(export.shapes), np.dtype(base.data_feeder.convert_dtype(variable.dtype))
            if _is_lengths(name):
                arrays.append(np.array(export.shapes[-1][:1], dtype))
                continue
            export.names.append(name)
            export.shapes.append(_filled_in(tuple(variable.shape), theirs.get(at, ())))
            drawn = np.random.RandomState(at).uniform(0, 2 if dtype.kind in "iu" else 1, export.shapes[-1])
            arrays.append(drawn.astype(dtype))
        return arrays

    def _run_pir_export(self, path: str, graph: Any) -> Export:
        ops = graph.global_block().ops
        kinds = [op.name().partition(".")[2] for op in ops]
        inputs = [(op.attrs()["name"], op.result(0)) for op in ops if op.name() == "pd_op.data"]
        count = sum(not _is_lengths(name) for name, _ in inputs)
        export = Export(self._writers[path], count, kinds.count("fetch"), bool(_DRAWS.intersection(kinds)))
        # What cannot be loaded in this way is left untried.
        with suppress(Exception), base.dygraph.guard(self._session.place):
            layer = paddle.jit.load(os.path.splitext(path)[0])
            layer.eval()
            try:
                if not export.draws:
                    results = layer(*map(paddle.to_tensor, self._generate_inputs(export, inputs)))
                    export.results = [summarize(result.numpy()) for result in paddle.utils.flatten(results)]
            except Exception as error:
                export.error = describe(error).message
        return export

    def _run_export(self, path: str, description: Any) -> Export:
        ops = programs.ops_of(description.block(0))
        inputs = {op.attr("col"): op.output("Out")[0] for op in ops if op.type() == "feed"}
        outputs = {op.attr("col"): op.input("X")[0] for op in ops if op.type() == "fetch"}
        kinds = {op.type() for op in programs.all_ops(description)}
        count = sum(not _is_lengths(name) for name in inputs.values())
        export = Export(self._writers[path], count, len(outputs), bool(kinds & _DRAWS))
        if export.draws:
            return export
        programs.keep_ops(description.block(0), lambda _, op: op.type() not in ("feed", "fetch"))
        place, scope = self._session.place, core.Scope()
        # Made-up inputs need not suit the model. Its weights are then compared all the same.
        try:
            with static_mode():
                program, feed = programs.program_from(description), {}
                for name, array in _weights_of(program, path).items():
                    scope.var(name).get_tensor().set(array, place)
                variables = [(name, program.block(0).var(name)) for _, name in sorted(inputs.items())]
                for (name, variable), array in zip(variables, self._generate_inputs(export, variables)):
                    levels = variable.lod_level
                    lod = [[0, 1]] * (levels - 1) + [[0, len(array)]] if levels else ()
                    feed[name] = lod_tensor(array, place, lod)
                fetches = [name for _, name in sorted(outputs.items())]
                results = base.Executor(place).run(program, feed, fetches, scope=scope, return_numpy=False)
                export.results = [summarize(np.array(result)) for result in results]
        except Exception as error:
            export.error = describe(error).message
        return export


def _is_lengths(name: str) -> bool:
    """A lifted model takes a sequence as two inputs: its rows, and then their lengths."""
    return name.endswith(".lengths")


def _pir_program_in(path: str) -> Any:
    """Paddle 3's kind of program."""
    if not (path.endswith(".json") and hasattr(core, "deserialize_pir_program")):
        return None
    with open(path, "rb") as stream:
        if b'"base_code"' not in stream.read(64):
            return None
    graph = paddle.pir.Program()
    core.deserialize_pir_program(path, graph)
    return graph


def _program_in(path: str) -> Any:
    with open(path, "rb") as stream:
        # A program starts with its first block.
        if stream.read(1) != b"\n" or os.path.getsize(path) > _LARGEST_PROGRAM:
            return None
        data = b"\n" + stream.read()
    with suppress(Exception):
        return core.ProgramDesc(data)
    return None


def _weights_of(program: Any, path: str) -> dict[str, Array]:
    """They lie beside the program, each in its own file, or in one file in the order of their names."""
    dense, folder = core.VarDesc.VarType.LOD_TENSOR, os.path.dirname(path)
    names = sorted({v.name for v in program.list_vars() if v.persistable and v.type == dense})
    combined = os.path.splitext(path)[0] + ".pdiparams"
    if not os.path.exists(combined) and all(os.path.exists(os.path.join(folder, name)) for name in names):
        return {name: read_tensors(os.path.join(folder, name))[0] for name in names}
    files = [combined, *(os.path.join(folder, name) for name in sorted(os.listdir(folder)))]
    for found in map(read_tensors, files):
        if len(found) == len(names):
            return dict(zip(names, found))
    raise FileNotFoundError(f"no file beside it holds its {len(names)} weights")


def _filled_in(declared: tuple[int, ...], theirs: tuple[int, ...]) -> tuple[int, ...]:
    """A port may leave an extent open that the old model fixed."""
    others = theirs if len(theirs) == len(declared) else (_OPEN_BATCH, *[_OPEN_EXTENT] * len(declared))
    return tuple(other if extent < 0 else extent for extent, other in zip(declared, others))
