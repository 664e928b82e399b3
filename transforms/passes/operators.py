"""Python's operators and indexing on tensors, where 2.x gives something else than 1.8.5 did."""

import ast
from collections.abc import Iterator
from functools import partial
from itertools import islice

from ..analysis.arithmetic import ORDERINGS
from ..analysis.uses import ignores_rank
from ..analysis.values import (
    UNKNOWN,
    Constant,
    Tensor,
    Value,
    is_number,
    is_tensor,
    kind_of,
    rank_of,
    tensors,
)
from ..engine.rewrite import Rewrite
from ..syntax.code import Code, is_effect_free
from ..syntax.source import Source

Operator = ast.operator | ast.cmpop
_SYMBOLS: dict[type, str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%", ast.Pow: "**",
    ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!=",
}  # fmt: skip
_DIVISIONS: dict[type, str] = {ast.Div: "divide", ast.FloorDiv: "floor_divide", ast.Mod: "remainder"}
_EITHER_DIVISION = (
    "this module mixes 1.x and 2.x names. On 1.x, `/` gave an integer tensor an integer result: "
    "if it ran there, write `//`. If it ran on 2.0 or later, nothing changes."
)


def run(rewrite: Rewrite) -> None:
    project, source = rewrite.project, rewrite.source
    if not project.may_hold_tensors(rewrite.module):
        return
    if project.modes.is_written_for_2(rewrite.module):
        _mark_integer_divisions(rewrite)
        return
    for node, left, right in arithmetic_in(source):
        _operation(rewrite, node, left, node.op, right)
    for test in source.nodes(ast.Compare):
        if len(test.ops) == 1 and isinstance(test.ops[0], ORDERINGS):
            _operation(rewrite, test, test.left, test.ops[0], test.comparators[0])
    for subscript in source.nodes(ast.Subscript):
        if isinstance(subscript.ctx, ast.Load):
            _single_element(rewrite, subscript)


def arithmetic_in(source: Source) -> Iterator[tuple[ast.BinOp | ast.AugAssign, ast.expr, ast.expr]]:
    """Each `a op b` and `a op= b`, with its operands."""
    yield from ((node, node.left, node.right) for node in source.nodes(ast.BinOp))
    yield from ((node, node.target, node.value) for node in source.nodes(ast.AugAssign))


def _mark_integer_divisions(rewrite: Rewrite) -> None:
    """Where 1.x and 2.x names are mixed, nothing shows which of its two meanings `/` had."""
    project, module = rewrite.project, rewrite.module
    for dividend in (left for node, left, _ in arithmetic_in(rewrite.source) if isinstance(node.op, ast.Div)):
        if any(tensor.is_integer for tensor in tensors(project.value(module, dividend))):
            rewrite.todo(dividend, _EITHER_DIVISION)


def _is_no_number(node: ast.expr) -> bool:
    match node:
        case ast.Constant():
            return not isinstance(node.value, int | float)
        case ast.BinOp():
            return _is_no_number(node.left) or _is_no_number(node.right)
    return isinstance(node, ast.JoinedStr | ast.List | ast.Tuple | ast.ListComp | ast.Dict)


def _is_whole_number(node: ast.expr) -> bool:
    """With one of these, only a division can differ."""
    match node:
        case ast.Constant(value=int()) | ast.UnaryOp(operand=ast.Constant(value=int())):
            return True
        case ast.Call(func=ast.Name(id="len" | "int")) | ast.Subscript(value=ast.Attribute(attr="shape")):
            return True
    return False


def _operation(
    rewrite: Rewrite, node: ast.expr | ast.AugAssign, left: ast.expr, operator: Operator, right: ast.expr
) -> None:
    # Following values is the dearest part of a run, so what cannot matter is ruled out first.
    if type(operator) not in _SYMBOLS or _is_no_number(left) or _is_no_number(right):
        return
    if type(operator) not in _DIVISIONS and (_is_whole_number(left) or _is_whole_number(right)):
        return
    y = rewrite.project.value(rewrite.module, right)
    if type(operator) not in _DIVISIONS and not tensors(y) and float not in map(kind_of, y):
        return
    x = rewrite.project.value(rewrite.module, left)
    # The tensor whose method runs sets the type.
    leaders = tensors(x) + ([] if is_tensor(x) else tensors(y))
    if not leaders or any(kind_of(atom) is str for atom in x):
        return
    editor, quote = rewrite.editor, rewrite.source.quote_at(node)

    use_helper = partial(replace_with_helper, rewrite, node, left, right)
    symbol = quote + _SYMBOLS[type(operator)] + quote
    may_be_integer = any(
        tensor.is_integer or (tensor.dtype is None and type(operator) in _DIVISIONS) for tensor in leaders
    )
    if _lines_up_on_batch(x, y) and not rewrite.project.modes.may_be_eager(rewrite.module, node):
        use_helper("operate_by_row", symbol)
    elif type(operator) in _DIVISIONS and may_be_integer:
        if not (_holds_counts(x) and _holds_counts(y)):
            use_helper(_DIVISIONS[type(operator)])
        elif isinstance(operator, ast.Div):
            write_floor_division(rewrite, left, right)
    elif may_be_integer and any(kind_of(atom) is float for atom in (y if tensors(x) else x)):
        use_helper("operate", symbol)
    elif any(_is_promoted(one, other) for one in tensors(x) for other in tensors(y)):
        dtypes = {tensor.dtype for tensor in tensors(x)}
        if len(dtypes) == 1 and "float" not in dtypes and is_tensor(x) and is_tensor(y):
            editor.wrap(
                right, lambda code: Code(f"{code.as_atom}.astype({quote}{min(map(str, dtypes))}{quote})")
            )
        else:
            use_helper("operate", symbol)


def write_floor_division(rewrite: Rewrite, left: ast.expr, right: ast.expr) -> None:
    """Turn the `/` between two operands into `//`."""
    slash = rewrite.source.text.index("/", rewrite.source.end(left), rewrite.source.start(right))
    rewrite.editor.replace_text(slash, slash + 1, "//")


def replace_with_helper(
    rewrite: Rewrite, node: ast.expr | ast.AugAssign, left: ast.expr, right: ast.expr, name: str, *middle: str
) -> None:
    editor = rewrite.editor

    def call() -> str:
        arguments = [editor.code(left).as_argument, *middle, editor.code(right).as_argument]
        return f"{rewrite.spell(node, f'fluid_compat.{name}')}({', '.join(arguments)})"

    if isinstance(node, ast.expr):
        editor.replace(node, lambda: Code(call()))
    elif is_effect_free(node.target):
        editor.replace_statement(node, lambda: [f"{editor.code(node.target).text} = {call()}"])
    else:
        rewrite.todo(
            node, "this operator treats integer or mixed tensors otherwise in 2.x. Write it as `a = a op b`."
        )


def _holds_counts(value: Value) -> bool:
    """Integers that cannot be negative, for which C's division and Python's agree."""
    return bool(value) and all(
        (isinstance(atom, Tensor) and atom.counts and atom.is_integer and not atom.via_caller)
        or (isinstance(atom, Constant) and type(atom.value) is int and atom.value > 0)
        for atom in value
    )


def _is_promoted(left: Tensor, right: Tensor) -> bool:
    """1.x cast the right operand to the type of the left; 2.x takes the wider of two floating types."""
    if not (left.is_float and right.is_float) or left.dtype == right.dtype:
        return False
    return left.dtype == "float16" or (right.dtype == "float64" and left.dtype != "float64")


def _lines_up_on_batch(left: Value, right: Value) -> bool:
    """In a graph, 1.x lined up the first dimensions where the right operand's first was -1."""
    if is_number(left):
        return False
    ranks = {tensor.rank for tensor in tensors(left)} if is_tensor(left) else {None}
    return any(
        other.batched and (other.rank < rank if rank and other.rank else other.rank == 1 or other.is_mask)
        for other in tensors(right)
        for rank in ranks
    )


def _single_element(rewrite: Rewrite, node: ast.Subscript) -> None:
    """An index into every dimension gave shape [1], and now gives []."""
    indices = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
    if not indices or any(
        isinstance(index, ast.Slice) or getattr(index, "value", 0) is ... for index in indices
    ):
        return
    if _is_whole_number(node) or any(map(_is_no_number, indices)):
        return
    value = rewrite.project.value(rewrite.module, node.value)
    if value == UNKNOWN and _is_fetched_and_indexed(rewrite, node):
        ranks: set[int | None] = {len(indices)}
    else:
        ranks = {tensor.rank for tensor in tensors(value)}
    could_be_scalar = len(indices) in ranks or (None in ranks and is_tensor(value))
    if not could_be_scalar or ignores_rank(rewrite.project, rewrite.module, node):
        return
    last = indices[-1]
    if rank_of(value) == len(indices) and isinstance(last, ast.Constant) and type(last.value) is int:
        position = last.value
        rewrite.editor.replace(last, lambda: Code(f"{position}:{position + 1}"))
    else:
        function = "paddle.atleast_1d" if is_tensor(value) else "fluid_compat.keep_one_dimension"
        rewrite.wrap(node, f"{function}(x)")


def _is_fetched_and_indexed(rewrite: Rewrite, node: ast.expr) -> bool:
    """`x[i].numpy()[0]` shows that `x[i]` is a tensor, and that its shape matters."""
    match [*islice(rewrite.source.ancestors(node), 3)]:
        case [ast.Attribute(attr="numpy"), ast.Call(), ast.Subscript(slice=ast.Constant(value=0))]:
            return True
    return False
