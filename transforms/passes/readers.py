"""Readers whose loop is in sight become the public `paddle.io.DataLoader`.

The others are left to their rules, which keep `start()`, `reset()` and the loops as they are.
"""

import ast
from functools import partial

from ..analysis.reader_loops import PY_READER, Reader, loops_in_sight
from ..analysis.training import counts_steps, is_data_parallel
from ..engine.call_edits import add_keywords
from ..engine.rendering import CallRenderer
from ..engine.rewrite import Rewrite
from ..engine.template import template
from ..rules.readers import LOADER_METHODS
from ..syntax.binder import BindError, Signature
from ..syntax.code import Code

_INPUTS = template("fluid_compat.reader_inputs(shapes, dtypes, name=name)")
_SAME_INPUTS = template("feed_list")
_SOURCES = {
    "set_batch_generator": Signature.parse("reader, places=None"),
    "set_sample_list_generator": Signature.parse("reader, places=None"),
    "set_sample_generator": Signature.parse("reader, batch_size, drop_last=True, places=None"),
}


def run(rewrite: Rewrite) -> None:
    project, module = rewrite.project, rewrite.module
    if is_data_parallel(project, module):
        return  # A step takes one batch for each device.
    for loops in loops_in_sight(project, module):
        # The run that meets the end of the data also counts as a step, so it must still take place.
        is_counted = loops.ends and counts_steps(project, module)
        if not is_counted and all(map(_can_be_written, loops.readers)):
            for reader in loops.readers:
                _rewrite_reader(rewrite, reader)
            for end in loops.ends:
                rewrite.claim(end)
                rewrite.editor.replace(end, partial(Code, "StopIteration"))


def _source_kind(call: ast.Call) -> str:
    method: str = getattr(call.func, "attr", "")
    return LOADER_METHODS.get(method, method)


def _inputs_of(reader: Reader) -> CallRenderer:
    return CallRenderer(_INPUTS if reader.made.api == PY_READER else _SAME_INPUTS, reader.made)


def _can_be_written(reader: Reader) -> bool:
    try:
        for source in reader.sources:
            _SOURCES[_source_kind(source)].bind(source)
    except (KeyError, BindError):
        return False
    return _inputs_of(reader).is_faithful and (not reader.reads or _slot_count(reader) is not None)


def _slot_count(reader: Reader) -> int | None:
    """`read_file` gave one variable bare and several as a list."""
    listed = reader.made.written("shapes" if reader.made.api == PY_READER else "feed_list")
    if isinstance(listed, ast.List | ast.Tuple):
        return len(listed.elts)
    parents = reader.made.module.source.parents
    targets = [getattr(parents[read.node], "targets", [None])[0] for read in reader.reads]
    return (
        min(len(t.elts) for t in targets)
        if all(isinstance(t, ast.Tuple | ast.List) for t in targets)
        else None
    )


def _rewrite_reader(rewrite: Rewrite, reader: Reader) -> None:
    editor, made, name = rewrite.editor, reader.made.node, reader.target.id
    inputs, spell = rewrite.namespace.unused_name(f"{name}_inputs"), partial(rewrite.spell, made.func)
    renderer = _inputs_of(reader)
    rewrite.claim(made.func)
    editor.replace(reader.target, partial(Code, inputs))
    editor.replace(
        made, lambda: renderer.render(editor, spell, rewrite.source.quote, len(inputs) - len(name))
    )
    for buffer in reader.buffers:
        rewrite.claim(buffer.node.func)
        editor.remove(rewrite.source.parents[buffer.node])  # type: ignore[arg-type]
    for read in reader.reads:
        rewrite.claim(read.node.func)
        editor.replace(read.node, partial(Code, inputs + "[0]" * (_slot_count(reader) == 1)))
    for source in reader.sources:
        rewrite.claimed.add(source.func)
        statement = rewrite.source.parents[source]
        editor.replace_statement(statement, partial(_loader_lines, rewrite, reader, source, inputs))  # type: ignore[arg-type]
    for loop in reader.loops:
        editor.replace(loop, lambda: Code(f"{spell('fluid_compat.batches')}({name})"))
    feeds = rewrite.namespace.unused_name(f"{name}_feeds")
    for start in reader.starts:
        statement = rewrite.source.parents[start]
        editor.replace_statement(statement, lambda: [f"{feeds} = {spell('fluid_compat.batches')}({name})"])  # type: ignore[arg-type]
    for reset in reader.resets:
        editor.replace(reset, partial(Code, f"{feeds}.close()"))
    for call in reader.runs:
        add_keywords(rewrite, call, feed=f"next({feeds})")


def _loader_lines(rewrite: Rewrite, reader: Reader, call: ast.Call, inputs: str) -> list[str]:
    spell, kind = partial(rewrite.spell, reader.made.node.func), _source_kind(call)
    given = {name: rewrite.editor.code(a.value).as_argument for name, a in _SOURCES[kind].bind(call).items()}
    generator = given["reader"]
    if kind == "set_sample_generator":
        sizes = f"{given['batch_size']}, drop_last={given.get('drop_last', True)}"
        generator = f"{spell('paddle.batch')}({generator}, {sizes})"
    if kind == "set_batch_generator":
        dataset = f"{spell('fluid_compat.BatchDataset')}({generator})"
    else:
        dataset = f"{spell('fluid_compat.SampleListDataset')}({generator}, {inputs})"
    places = given.get("places") or f"{spell('paddle.CPUPlace')}()"
    head = f"{reader.target.id} = {spell('paddle.io.DataLoader')}("
    options = f"feed_list={inputs}, places={places}, batch_size=None, return_list=False)"
    if not rewrite.source.starts_line(rewrite.source.statement(call)):
        return [f"{head}{dataset}, {options}"]
    return [head, f"    {dataset},", f"    {options}"]
