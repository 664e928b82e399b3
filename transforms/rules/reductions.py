"""Operations along axes. Where 2.x gives shape [], 1.x gave [1]."""

import ast
from dataclasses import replace

from ..analysis.arithmetic import without_axes
from ..analysis.dygraph.gradients import backwards
from ..analysis.lengths import ignores_lengths
from ..analysis.project import Call
from ..analysis.taint import may_hide_int32
from ..analysis.uses import is_unused_part
from ..analysis.values import Tensor, Value, holds_tensor
from ..engine.rule import Form, Rule, call, form
from ..syntax.binder import NOT_LITERAL
from .results import (
    Gives,
    always,
    as_tensors,
    floating,
    has_dtype,
    like,
    may_be_integer,
    several,
    single,
    spares_rows,
    tensor,
)


def _axes(call: Call) -> list[int] | None:
    """Empty for all axes, None where they are not visible."""
    axes = call.literal("dim")
    if axes is NOT_LITERAL:
        return None
    return [] if axes is None else [axes] if isinstance(axes, int) else list(axes)


def _removes_every_axis(call: Call) -> bool | None:
    axes, keeps = _axes(call), call.literal("keep_dim")
    if keeps is not NOT_LITERAL and keeps:
        return False
    if axes is None or keeps is NOT_LITERAL:
        return None
    if not axes:
        return True
    if any(axis >= len(axes) or axis < -len(axes) for axis in axes):
        return False
    ranks = {found.rank for found in as_tensors(call.value("input"))}
    return False if ranks and all(rank and rank > len(axes) for rank in ranks) else None


def _reduced(operand: Gives) -> Gives:
    def gives(call: Call) -> Value:
        axes, keeps = _axes(call), call.literal("keep_dim")

        def reduced(source: Tensor) -> Tensor:
            batched = source.batched if spares_rows(call, "dim", source.rank) else None
            if keeps is NOT_LITERAL or (axes is None and not keeps):
                return replace(source.reshaped(None), lacks_axes=True)
            if keeps:
                return replace(source, batched=batched)
            return without_axes(source, len(axes), batched) if axes else source.as_single()

        return frozenset(map(reduced, as_tensors(operand(call))))

    return gives


def _may_keep_lengths(call: Call) -> bool:
    """1.x kept sequence lengths where the rows stayed, and 2.x drops them."""
    axes = _axes(call)
    keeps_rows = axes is None or (bool(axes) and 0 not in axes)
    if not (call.may_have_lod and keeps_rows) or may_be_integer(call, "input"):
        return False
    return not ignores_lengths(call.project, call.module, call.node)


def _may_be_empty(call: Call, parameter: str = "input") -> bool:
    return any(found.may_be_empty for found in as_tensors(call.value(parameter)))


def _averaged(call: Call) -> Value:
    """paddle.mean, which is written unless integers are in sight, takes only floats."""
    return (like if may_be_integer(call, "input") else floating)("input")(call)


def _wrong_in_1(call: Call) -> str | None:
    if call.project.modes.is_written_for_2(call.module):
        return None
    axes, rank = _axes(call), call.rank("input") or 0
    if axes and len(axes) > 1 and (len(axes) == rank or max(rank, max(axes) + 1, -min(axes)) > 4):
        return "1.8.5 gave wrong numbers for this many axes at once. 2.6 gives the true ones."
    if axes and len(axes) > 1 and not rank and sorted(axes) == list(range(len(axes))):
        return "if these are all the axes of its input, 1.8.5 gave wrong numbers. 2.6 gives the true ones."
    if axes == [] and call.literal("keep_dim") is True:
        return (
            "1.8.5 gave a wrong gradient for a reduction of all axes with `keep_dim`. 2.6 gives the true one."
        )
    return None


def _wrong_or_tied(call: Call) -> str | None:
    is_trained = (
        call.is_eager and backwards(call.project, call.module) and not has_dtype(call, "input", "int")
    )
    tie = "on Paddle 3, elements that tie here share the gradient. Until 2.6, each got all of it."
    return _wrong_in_1(call) or (tie if is_trained else None)


def _reduction(name: str, *forms: str | Form) -> Rule:
    along_rows = f"fluid_compat.reduce_sequences(paddle.{name}, input, dim=dim, keep_dim=keep_dim)"
    any_rows = f"fluid_compat.reduce_any_rows('{name}', input, dim=dim, keep_dim=keep_dim)"
    helpers = [form(along_rows, _may_keep_lengths, drop="name"), form(any_rows, _may_be_empty, drop="name")]
    helpers = [] if name in ("all", "any") else helpers
    forms = forms or (_call_of(name),)
    rule = call(
        f"layers.reduce_{name}",
        *helpers,
        *forms,
        scalar=_removes_every_axis,
        note=_wrong_or_tied if name in ("max", "min") else _wrong_in_1,
        gives=_reduced(_averaged if name == "mean" else like("input")),
    )
    # 2.4 dropped sequence lengths too, and summed int32 as int64.
    return rule.on_2_4(*helpers[1:], *([_call_of(name)] if name == "sum" else forms)) if helpers else rule


def _call_of(name: str, more: str = "") -> str:
    return f"paddle.{name}(input, axis=dim, keepdim=keep_dim, {more}name=name)"


def _may_be_int32(call: Call, parameter: str) -> bool:
    found = {t.dtype for t in as_tensors(call.value(parameter))}
    given = call.written(parameter) or call.node
    is_possible = "int32" in found or (None in found and may_hide_int32(call.project, call.module, given))
    return is_possible and not call.project.demands.needs_floats(call.module, call.node)


def _keeps_its_type(call: Call) -> bool:
    """2.x sums int32 as int64 unless it is told otherwise."""
    return not _may_be_int32(call, "input")


def _position(name: str) -> Rule:
    def gives(call: Call) -> Value:
        return frozenset(
            without_axes(t, 1, t.batched if spares_rows(call, "axis", t.rank) else None)
            for t in as_tensors(like("x", dtype="int64", counts=True)(call))
        )

    return call(f"layers.{name}", f"paddle.{name}(x, axis=axis)", gives=gives)


def _may_widen_in_3(call: Call) -> bool:
    """Paddle 3 gives running sums of int32 as int64."""
    return call.is_eager and _may_be_int32(call, "x")


def _adds_integers_exactly(call: Call) -> bool:
    """Floats would lose digits by adding an element and taking it away again."""
    return has_dtype(call, "x", "int") and not call.is_eager


def _needs_no_stop(call: Call) -> bool:
    """1.x let no gradient through the values of topk."""
    parent = call.module.source.parents[call.node]
    only_indices = isinstance(parent, ast.Subscript) and ast.unparse(parent.slice) in ("1", "-1")
    return only_indices or is_unused_part(call.project, call.module, call.node, 0)


_SORTED = several(like("input"), like("input", dtype="int64", counts=True))


def _largest(call: Call) -> Value:
    """A `k` that is computed can be 0, as where hard examples are mined from a batch that has none."""

    def values(call: Call) -> Value:
        is_computed = holds_tensor(call.value("k"))
        found = as_tensors(like("input")(call))
        return frozenset(replace(atom, may_be_empty=atom.may_be_empty or is_computed) for atom in found)

    return several(values, like("input", dtype="int64", counts=True))(call)


# F.normalize takes the larger of the length and `epsilon`.
_NORMALIZED = "x / paddle.sqrt(paddle.sum(paddle.square(x), axis=axis, keepdim=True) + epsilon)"


def _has_that_axis(call: Call) -> bool:
    """1.x took any axis of a vector for its only one."""
    return (call.rank("x") or 0) > 1


RULES = [
    _reduction(
        "sum",
        form(_call_of("sum"), _keeps_its_type),
        form(_call_of("sum", "dtype='int32', "), lambda call: has_dtype(call, "input", "int32")),
        _call_of("sum") + ".astype(input.dtype)",
        "fluid_compat.reduce_sum",
    ),
    _reduction(
        "mean",
        form(_call_of("mean"), lambda call: not may_be_integer(call, "input")),
        "fluid_compat.reduce_mean",
    ),
    *map(_reduction, ["max", "min", "prod", "all", "any"]),
    call(
        "layers.mean",
        form("fluid_compat.reduce_any_rows('mean', x)", lambda call: _may_be_empty(call, "x"), drop="name"),
        "paddle.mean(x, name=name)",
        scalar=always,
        gives=single(floating("x")),
    ),
    _position("argmax"),
    _position("argmin"),
    call(
        "layers.cumsum",
        form("fluid_compat.cumsum", _may_widen_in_3),
        form("paddle.cumsum(x, axis=-1) - x", _adds_integers_exactly, axis=None, exclusive=True),
        form("paddle.cumsum(x, axis=-1)", lambda call: call.literal("axis") is None),
        form("paddle.cumsum(x, axis=axis)", lambda call: isinstance(call.literal("axis"), int)),
        "fluid_compat.cumsum",
        gives=like("x"),
    ),
    call(
        "layers.topk",
        form("paddle.topk(input, k, name=name)", _needs_no_stop),
        "fluid_compat.topk",
        gives=_largest,
    ),
    call("layers.argsort", "fluid_compat.argsort", gives=_SORTED),
    call("layers.isfinite", "paddle.all(paddle.isfinite(x))", scalar=always, gives=single(tensor("bool"))),
    call("layers.has_nan", "paddle.any(paddle.isnan(x))", scalar=always, gives=single(tensor("bool"))),
    call("layers.has_inf", "paddle.any(paddle.isinf(x))", scalar=always, gives=single(tensor("bool"))),
    call(
        "layers.l2_normalize",
        form(_NORMALIZED, _has_that_axis, drop="name"),
        "fluid_compat.l2_normalize",
        gives=floating("x"),
    ),
    call("layers.cos_sim", "fluid_compat.cos_sim", gives=floating("X", rank=2)),
]
