"""Python's operators on tensors. One stays as it is only where the analysis shows that 2.x gives the same."""

import ast
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import product, starmap

from ...analysis.arithmetic import LARGEST_INTEGER, ORDERINGS, same_rank, takes_only_floats
from ...analysis.dygraph.objects import assigned_values, per_family
from ...analysis.modules import Module
from ...analysis.project import Project
from ...analysis.taint import is_tainted
from ...analysis.values import (
    ARRAY,
    UNKNOWN,
    Atom,
    Constant,
    Made,
    Tensor,
    Value,
    elements,
    is_tensor,
    kind_of,
    operands,
    rank_of,
    tensors,
)
from ...engine.rewrite import Rewrite
from ...signatures import FLUID
from ...syntax.binder import NOT_LITERAL, literal
from ...syntax.code import Code, is_effect_free
from ...syntax.source import Source, walk
from . import indexing

Operator = ast.operator | ast.cmpop
_SYMBOLS: dict[type, str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%", ast.Pow: "**",
    ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!=",
}  # fmt: skip
_DIVISIONS: dict[type, str] = {ast.Div: "divide", ast.FloorDiv: "floor_divide", ast.Mod: "remainder"}
_CONDITIONS = (ast.If, ast.While, ast.Assert, ast.BoolOp)
_LOADER = re.compile(r"DataLoader|PyReader")
_LONGEST_SPELLED = 10**6


def run(rewrite: Rewrite) -> None:
    project = rewrite.project
    version = project.versions.of(rewrite.module)
    is_1x_style = project.names.references(rewrite.module) and not project.versions.shows_2(rewrite.module)
    if version.release == "2.6" or (version.is_2 and not is_1x_style):
        return  # zero_dim.py has 2.x code.
    if not project.may_hold_tensors(rewrite.module):
        return
    indexing.run(rewrite)
    if project.modes.is_written_for_2(rewrite.module):
        return
    for operation in operations_in(rewrite, ORDERINGS):
        _migrate(operation)
    for call in rewrite.module.calls_by_name.get("sum", ()):
        if _adds_up_batches(rewrite, call):
            rewrite.rename(call.func, "fluid_compat.sum_by_row")


def _adds_up_batches(rewrite: Rewrite, call: ast.Call) -> bool:
    """Whether it is Python's `sum`, in a graph, of batches that may differ in rank."""
    project, module = rewrite.project, rewrite.module
    if not call.args or project.names.external(module, call.func) != "builtins.sum":
        return False
    items = [t for t in tensors(elements(project.value(module, call.args[0]))) if not t.is_single]
    ranks = {item.rank for item in items}
    if len(ranks) > 1 and not project.origins.has_batches_of_several_ranks(module):
        ranks.discard(None)
    differ = len(ranks) > 1 and any(item.batched is not False for item in items)
    return differ and not project.modes.may_be_eager(module, call)


def arithmetic_in(source: Source) -> Iterator[tuple[ast.BinOp | ast.AugAssign, ast.expr, ast.expr]]:
    """Each `a op b` and `a op= b`, with its operands."""
    yield from ((node, node.left, node.right) for node in source.nodes(ast.BinOp))
    yield from ((node, node.target, node.value) for node in source.nodes(ast.AugAssign))


def _is_no_number(node: ast.expr) -> bool:
    match node:
        case ast.Constant():
            return not isinstance(node.value, int | float)
        case ast.BinOp():
            return _is_no_number(node.left) or _is_no_number(node.right)
    return isinstance(node, ast.JoinedStr | ast.List | ast.Tuple | ast.ListComp | ast.Dict)


def _is_whole_number(rewrite: Rewrite, node: ast.expr) -> bool:
    """With one of these, only a division can differ."""
    match node:
        case ast.Constant(value=int()) | ast.UnaryOp(operand=ast.Constant(value=int())):
            return True
        case ast.Call(func=ast.Name(id="len" | "int")):
            return True
    return indexing.is_size(rewrite, node)


@dataclass
class Operation:
    rewrite: Rewrite
    node: ast.expr | ast.AugAssign
    left: ast.expr
    operator: Operator
    right: ast.expr

    @cached_property
    def x(self) -> Value:
        return self.rewrite.project.value(self.rewrite.module, self.left)

    @cached_property
    def y(self) -> Value:
        return self.rewrite.project.value(self.rewrite.module, self.right)

    @cached_property
    def demand(self) -> Tensor | None:
        """The tensor that the code round it takes the result for."""
        demands, module = self.rewrite.project.demands, self.rewrite.module
        found = demands.of(module, self.node) if isinstance(self.node, ast.expr) else None
        return found if isinstance(found, Tensor) else None

    @cached_property
    def leaders(self) -> list[Tensor]:
        """The tensors that can set the result's type: the left operand, or the right one beside a number."""
        has_reflection = not isinstance(self.operator, ast.FloorDiv | ast.Mod)
        return operands(self.x) + (operands(self.y) if has_reflection and not is_tensor(self.x) else [])

    @cached_property
    def in_graph(self) -> bool:
        return not self.rewrite.project.modes.is_only_eager(self.rewrite.module, self.node)

    @property
    def is_division(self) -> bool:
        return type(self.operator) in _DIVISIONS

    @property
    def is_on_tensors(self) -> bool:
        if tensors(self.x) or tensors(self.y) or self.demand:
            return True
        if self.is_division and operands(self.x) and _is_input(self.rewrite, self.left):
            return True
        return any(is_tainted(self.rewrite.project, self.rewrite.module, s) for s in (self.left, self.right))

    @cached_property
    def may_be_integer(self) -> bool:
        demands, module = self.rewrite.project.demands, self.rewrite.module
        if isinstance(self.node, ast.BinOp) and demands.needs_floats(module, self.node):
            return False
        # Dygraph refused two types.
        if is_tensor(self.y) and all(tensor.is_float for tensor in tensors(self.y)) and not self.in_graph:
            return False
        # One that is visibly a float speaks for those whose way here is lost.
        is_hidden = not any(tensor.is_float for tensor in operands(self.x) or self.leaders)
        return any(tensor.is_integer or (is_hidden and tensor.dtype is None) for tensor in self.leaders)

    def use_helper(self, name: str) -> None:
        named = [] if name in _DIVISIONS.values() else [self.operator]
        replace_with_helper(self.rewrite, self.node, self.left, self.right, name, *named)


def operations_in(rewrite: Rewrite, comparisons: tuple[type, ...]) -> list[Operation]:
    """Following values is the dearest part of a run, so those that cannot matter are left out."""
    found = [Operation(rewrite, node, x, node.op, y) for node, x, y in arithmetic_in(rewrite.source)]
    for test in rewrite.source.nodes(ast.Compare):
        if len(test.ops) == 1 and isinstance(test.ops[0], comparisons):
            found.append(Operation(rewrite, test, test.left, test.ops[0], test.comparators[0]))
    return [
        each
        for each in found
        if type(each.operator) in _SYMBOLS and not any(map(_is_no_number, (each.left, each.right)))
        if each.is_division or not any(_is_whole_number(rewrite, side) for side in (each.left, each.right))
    ]


def _migrate(operation: Operation) -> None:
    if any(kind_of(atom) is str for atom in operation.x):
        return
    # Looking for a tensor out of sight is dear, so it waits for an operation that would need a repair.
    if (repair := _repair_for(operation)) and operation.is_on_tensors:
        repair(operation)


def _repair_for(operation: Operation) -> Callable[[Operation], None] | None:
    if operation.in_graph and _may_line_up_rows(operation):
        return _line_up_rows
    if operation.is_division and operation.may_be_integer:
        return _divide_integers
    if isinstance(operation.operator, ast.Mod) and _may_pass_gradient(operation):
        return partial(Operation.use_helper, name="remainder")
    if _may_be_promoted(operation):
        return _keep_left_type
    may_meet_float = any(isinstance(a, Tensor) or kind_of(a) is float for a in operation.x | operation.y)
    return _keep_integers if may_meet_float and operation.may_be_integer else None


def _may_pass_gradient(operation: Operation) -> bool:
    """1.x gave a remainder none, and Paddle 3 does."""
    rewrite = operation.rewrite
    return bool(tensors(operation.x)) and rewrite.project.modes.may_be_eager(rewrite.module, operation.node)


def _is_input(rewrite: Rewrite, node: ast.expr) -> bool:
    """Whether it is what a layer's `forward` is given, or a part of a batch from a loader."""
    while isinstance(node, ast.Subscript):
        node = node.value
    module = rewrite.module
    for binding in module.scopes.reaching.get(node, ()) if isinstance(node, ast.Name) else ():
        match module.source.statement(binding):
            case ast.FunctionDef(name="forward"):
                return True
            case ast.Assign(value=ast.Name() | ast.Subscript() as source) if source.lineno < node.lineno:
                if _is_input(rewrite, source):
                    return True
            case ast.For(iter=batches):
                names = (part for part in walk(batches) if isinstance(part, ast.Name))
                atoms = (atom for name in names for atom in rewrite.project.value(module, name))
                if any(isinstance(atom, Made) and _LOADER.search(atom.api) for atom in atoms):
                    return True
    return False


def _may_line_up_rows(operation: Operation) -> bool:
    """Where the right operand's first size was open, a graph lined up the first axes and not the last."""
    rewrite = operation.rewrite
    if isinstance(rewrite.source.parents[operation.node], _CONDITIONS):
        return False
    lefts, rights = operands(operation.x), operands(operation.y)
    if _meets_open_rank(operation):
        return True
    variables = {tensor.ranked_like for tensor in lefts}
    if None not in variables and variables == {tensor.ranked_like for tensor in rights}:
        return False
    if (whole := _cut_from(rewrite.module, operation.left)) and whole == _cut_from(
        rewrite.module, operation.right
    ):
        return False
    may_differ = any(
        right.batched is not False and not (left.is_single or right.is_single or same_rank(left, right))
        for left, right in product(lefts, rights)
    )
    return may_differ and (
        _are_set_apart(lefts, rights)
        or rewrite.project.origins.has_batches_of_several_ranks(rewrite.module)
        or _reads_entry_of_unknown_rank(operation, lefts + rights)
    )


def _cut_from(module: Module, node: ast.expr, depth: int = 3) -> tuple[object, int] | None:
    """For `boxes[:, 2] * 0.5`, the variable and how many axes it has lost. Its rank need not be known."""
    match node:
        case ast.Subscript(value=ast.Name() as name, slice=ast.Tuple(elts=indices)):
            dropped = [index for index in indices if not isinstance(index, ast.Slice)]
            bindings = module.scopes.reaching.get(name)
            if bindings and all(type(literal(index)) is int for index in dropped):
                return frozenset(bindings), len(dropped)
        case ast.BinOp(left=left, right=right):
            sides = {_cut_from(module, side, depth) for side in (left, right) if literal(side) is NOT_LITERAL}
            return sides.pop() if len(sides) == 1 else None
        case ast.Name() if depth:
            values = assigned_values(module, node)
            found = {_cut_from(module, value, depth - 1) if value else None for value in values}
            return found.pop() if len(found) == 1 else None
    return None


def _meets_open_rank(operation: Operation) -> bool:
    """Labels that are declared as [-1, 1] are often fed as [N], and any other feed can differ too."""
    return any(
        (left.has_open_rank or right.has_open_rank)
        and right.batched
        and not left.is_single
        and (left.ranked_like is None or left.ranked_like != right.ranked_like)
        for left, right in product(tensors(operation.x), tensors(operation.y))
    )


def _reads_entry_of_unknown_rank(operation: Operation, tensors: list[Tensor]) -> bool:
    """A loop stores its entries flattened, and nothing shows the rank of one that it reads back."""
    module = operation.rewrite.module
    reads = module.calls_by_name.get("array_read", ())
    is_in_loop = any(module.function_of(read) is module.function_of(operation.node) for read in reads)
    return is_in_loop and {tensor.rank is None for tensor in tensors} == {True, False}


def _are_set_apart(*sides: list[Tensor]) -> bool:
    """Whether the operands themselves show a sign of having different ranks."""
    left, right = ({tensor.rank for tensor in side} for side in sides)
    if None not in left | right:
        return left != right
    if (left & right) - {None}:
        return False
    return len({any(tensor.rank == 1 or tensor.lacks_axes for tensor in side) for side in sides}) > 1


def _line_up_rows(operation: Operation) -> None:
    rewrite, left, right = operation.rewrite, rank_of(operation.x), rank_of(operation.y)
    if rewrite.project.modes.may_be_eager(rewrite.module, operation.node):
        operation.use_helper("operate_by_mode")
    elif left and right and not _meets_open_rank(operation) and _only_lacks_axes(operation):
        axes = list(range(min(left, right), max(left, right)))
        lower = operation.left if left < right else operation.right
        rewrite.wrap(lower, f"x.unsqueeze({axes if len(axes) > 1 else axes[0]})")
    else:
        operation.use_helper("operate_by_row")


def _only_lacks_axes(operation: Operation) -> bool:
    """Whether the batch is certain, whoever calls the function, and the types need no care."""
    lefts, rights = tensors(operation.x), tensors(operation.y)
    if any(tensor.via_caller for tensor in lefts + rights) or not all(tensor.batched for tensor in rights):
        return False
    divides_integers = operation.is_division and operation.may_be_integer
    is_stored = isinstance(operation.node, ast.AugAssign) and (lefts[0].rank or 0) < (rights[0].rank or 0)
    return not (divides_integers or is_stored or _may_be_promoted(operation))


def _divide_integers(operation: Operation) -> None:
    # 2.6 has no `number // tensor`.
    if not (is_tensor(operation.x) and _holds_counts(operation.x) and _holds_counts(operation.y)):
        operation.use_helper(_DIVISIONS[type(operation.operator)])
    elif isinstance(operation.operator, ast.Div):
        write_floor_division(operation.rewrite, operation.left, operation.right)


def _may_be_promoted(operation: Operation) -> bool:
    """1.x cast the right operand to the type of the left; 2.x takes the wider of two floating types."""
    origins, module = operation.rewrite.project.origins, operation.rewrite.module

    # One switch for half precision shows on both sides.
    switches = any(tensor.dtype == "float16" for tensor in tensors(operation.y))

    def may_be_wider(left: Tensor, right: Tensor) -> bool:
        if left.dtype == "float16":
            return right.is_float and right.dtype != "float16" and not switches
        if left.dtype not in (None, "float", "float32"):
            return False
        return right.dtype == "float64" or (
            operation.in_graph and right.dtype in (None, "float") and origins.has_float64(module)
        )

    rights = tensors(operation.y) + [Tensor("float64")] * _may_be_handed_float64(operation)
    return any(starmap(may_be_wider, product(operands(operation.x), rights)))


def _may_be_handed_float64(operation: Operation) -> bool:
    """Whether a tensor meets the argument of a callback, in a project that declares a float64 input."""
    project, module, name = operation.rewrite.project, operation.rewrite.module, operation.right
    bindings = module.scopes.reaching.get(name, ()) if isinstance(name, ast.Name) else ()
    if not (any(isinstance(binding, ast.arg) for binding in bindings) and operation.y >= UNKNOWN):
        return False
    return bool(tensors(operation.x)) and operation.in_graph and _declares_float64(project, module)


@per_family
def _declares_float64(project: Project, modules: list[Module]) -> bool:
    inputs = project.calls(modules, f"{FLUID}.data", f"{FLUID}.layers.data")
    return any(
        "dtype" in call.arguments and call.literal("dtype") in ("float64", "double") for call in inputs
    )


def _keep_left_type(operation: Operation) -> None:
    dtypes = {tensor.dtype for tensor in tensors(operation.x)}
    if dtypes in ({"float16"}, {"float32"}) and is_tensor(operation.x) and is_tensor(operation.y):
        operation.rewrite.wrap(operation.right, f"x.astype({dtypes.pop()!r})")
    else:
        operation.use_helper("operate")


def _keep_integers(operation: Operation) -> None:
    """A Python float left an integer tensor its type. Now it makes a float of it."""
    sides = [(operation.right, operation.y, operation.x), (operation.left, operation.x, operation.y)]
    for number, value, other in sides:
        if _may_be_unseen_float(operation, value, [tensor.is_integer for tensor in tensors(other)]):
            operation.use_helper("operate")
            return
        floats = [a for a in value if kind_of(a) is float and not takes_only_floats(operation.operator, a)]
        if not floats or not (found := [t for t in operands(other) if t.is_integer or t.dtype is None]):
            continue
        written = literal(number)
        if type(written) is float and written.is_integer() and abs(written) < LARGEST_INTEGER:
            if isinstance(operation.operator, ast.cmpop):
                return
            if is_tensor(other) or operation.demand:
                _write_as_integer(operation.rewrite, number, int(written))
                return
        is_converted = isinstance(number, ast.Call) and getattr(number.func, "id", None) == "float"
        if (
            is_converted
            or any(tensor.is_integer for tensor in found)
            or any(_suits_integers(operation, f) for f in floats)
        ):
            operation.use_helper("operate")
            return


def _may_be_unseen_float(operation: Operation, number: Value, beside_integers: list[bool]) -> bool:
    if number >= ARRAY:
        return any(beside_integers)  # NumPy's float64 is a Python float.
    is_unseen = number >= UNKNOWN and not tensors(number)
    return (
        is_unseen and {*beside_integers} == {True} and not isinstance(operation.operator, ast.Eq | ast.NotEq)
    )


def _suits_integers(operation: Operation, number: Atom) -> bool:
    """Whether 1.x took this float beside an integer tensor. One that is worked out counts as a fraction."""
    if not isinstance(number, Constant) or not isinstance(number.value, float):
        return False
    if isinstance(operation.operator, ast.cmpop):
        # The fraction was cut off, which `x > 0.5` and `x <= 0.5` do not show.
        is_hidden = isinstance(operation.operator, ast.Gt | ast.LtE) and number in operation.y
        return not number.value.is_integer() and not (is_hidden and number.value > 0)
    return number.value.is_integer() or isinstance(operation.operator, ast.Pow)


def _write_as_integer(rewrite: Rewrite, node: ast.expr, number: int) -> None:
    if abs(number) < _LONGEST_SPELLED:
        rewrite.editor.replace(node, lambda: Code.parse(str(number)))
    else:
        rewrite.wrap(node, "int(x)")


def write_floor_division(rewrite: Rewrite, left: ast.expr, right: ast.expr) -> None:
    """Turn the `/` between two operands into `//`."""
    start = rewrite.source.end(left)
    between = rewrite.source.text[start : rewrite.source.start(right)]
    slash = start + re.sub(r"#.*", lambda comment: " " * len(comment[0]), between).index("/")
    rewrite.editor.replace_text(slash, slash + 1, "//")


def replace_with_helper(
    rewrite: Rewrite,
    node: ast.expr | ast.AugAssign,
    left: ast.expr,
    right: ast.expr,
    name: str,
    *ops: ast.AST,
) -> None:
    """The helper gets the symbols of `ops` between the operands."""
    editor, quote = rewrite.editor, rewrite.source.quote_at(node)
    middle = [quote + _SYMBOLS[type(op)] + quote for op in ops]

    def call() -> str:
        arguments = [editor.code(left).as_argument, *middle, editor.code(right).as_argument]
        return f"{rewrite.spell(node, f'fluid_compat.{name}')}({', '.join(arguments)})"

    if isinstance(node, ast.expr):
        editor.replace(node, lambda: Code(call()))
    elif is_effect_free(node.target):
        editor.replace_statement(node, lambda: [f"{editor.code(node.target).text} = {call()}"])
    else:
        rewrite.todo(
            node, "in 2.x this operator differs for integer or mixed tensors. Write it as `a = a op b`."
        )


def _holds_counts(value: Value) -> bool:
    """Integers that cannot be negative, for which C's division and Python's agree."""
    return bool(value) and all(
        (isinstance(atom, Tensor) and atom.counts and atom.is_integer and not atom.via_caller)
        or (isinstance(atom, Constant) and type(atom.value) is int and atom.value > 0)
        for atom in value
    )
