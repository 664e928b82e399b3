"""Whether a `unique_name.guard()` starts the names again in a program that has some already."""

import ast
import re
from itertools import takewhile

from ..syntax.source import called_word, walk
from .dygraph.objects import method_calls
from .modes import Mode
from .modules import Module
from .project import Call, Project

_DECLARES_INPUTS = re.compile(r"data|read")


def covers_part_of_a_program(guard: Call) -> bool:
    """For `unique_name.guard()`: whether operators may go into the same program both under it and outside."""
    project, module, source = guard.project, guard.module, guard.module.source
    block = source.statement(guard.node)
    if not isinstance(block, ast.With) or project.modes.may_be_eager(module, guard.node):
        return False
    if _is_entered_again(guard):
        return True
    inside = set(walk(block))
    if any(map(_is_program_guard, inside)):
        return False
    whole = _program_block(module, block)
    nodes = walk(whole) if whole else module.nodes_in(module.function_of(block), ast.Call)
    others = (node for node in nodes if isinstance(node, ast.Call) and node not in inside)
    updates = () if whole else method_calls(project.modules.near(module), "minimize")
    return any(_adds_operators(project, module, node) for node in others) or any(
        update.node not in inside for update in updates
    )


def may_repeat_a_layer(guard: Call) -> bool:
    """Whether its program may also get layers from elsewhere. An optimizer alone overwrites no result."""
    block = guard.module.source.statement(guard.node)
    return covers_part_of_a_program(guard) and (
        _is_entered_again(guard)
        or _has_layers_beside(guard.project, guard.module, guard.node, {*walk(block)})
    )


def _has_layers_beside(project: Project, module: Module, call: ast.Call, seen: set[ast.AST]) -> bool:
    """Looks out to the nearest `program_guard`, through the callers of a function that has none."""
    whole, function = _program_block(module, call), module.function_of(call)
    around = takewhile(lambda node: node not in (whole, function), module.source.ancestors(call))
    if any(isinstance(node, ast.For | ast.While | ast.ListComp) for node in around):
        return True
    others = (other for other in module.nodes_in(function, ast.Call) if other not in seen)
    if any(_program_block(module, c) is whole and _makes_layers(project, module, c) for c in others):
        return True
    callers = project.call_graph.calls_of(function) if function and not whole else ()
    return any(c in seen or _has_layers_beside(project, home, c, {*seen, c}) for home, c in callers)


def _program_block(module: Module, node: ast.AST) -> ast.With | None:
    blocks = module.source.around(node, ast.With)
    return next((block for block in blocks if any(map(_is_program_guard, block.items))), None)


def _is_entered_again(guard: Call) -> bool:
    """Whether a second `program_guard` in the same function adds operators to the guard's program."""
    project, module, source = guard.project, guard.module, guard.module.source
    function, guards = module.function_of(guard.node), module.calls_by_name.get("program_guard", ())
    programs = {call: call.args[0] for call in guards if call.args and module.function_of(call) is function}
    around = {call for call in source.contexts(guard.node) if source.start(call) < source.start(guard.node)}
    own = [program for call, program in programs.items() if call in around]
    others = [
        program
        for call, program in programs.items()
        if call not in around and not _only_one_runs(module, call, guard.node)
        if not _only_declares_inputs(project, module, source.statement(call))
    ]
    return any(_is_same_program(module, one, other) for one in own for other in others)


def _only_one_runs(module: Module, one: ast.AST, other: ast.AST) -> bool:
    """Whether they are in the two branches of an `if` that no loop repeats."""
    source = module.source
    is_choice = source.are_alternatives(one, other) or source.are_alternatives(other, one)
    return is_choice and not source.share_a_loop(one, other)


def _only_declares_inputs(project: Project, module: Module, block: ast.AST) -> bool:
    calls = [node for node in walk(block) if isinstance(node, ast.Call)]
    has_inputs = any(map(_DECLARES_INPUTS.search, map(called_word, calls)))
    return has_inputs and not any(_adds_operators(project, module, call) for call in calls)


def _is_same_program(module: Module, one: ast.expr, other: ast.expr) -> bool:
    is_new = called_word(one) in ("Program", "clone")
    is_spelled_alike = ast.dump(one) == ast.dump(other)
    return not is_new and is_spelled_alike and module.bindings_of(one) == module.bindings_of(other)


def _is_program_guard(node: ast.AST) -> bool:
    return called_word(getattr(node, "context_expr", node)) == "program_guard"


def _adds_operators(project: Project, module: Module, node: ast.Call) -> bool:
    if call := project.bind(module, node):
        return ".layers." in call.api and not _DECLARES_INPUTS.search(call.api)
    return called_word(node) == "minimize" or any(project.call_graph.called_functions(module, node))


def _makes_layers(project: Project, module: Module, node: ast.Call) -> bool:
    if project.bind(module, node):
        return _adds_operators(project, module, node)
    reached = project.call_graph.reached(project.call_graph.called_functions(module, node))
    modes = Mode.LAYER, Mode.EITHER
    return any(unit.node in project.modes.units_with(unit.module, mode) for unit in reached for mode in modes)
