"""Brings inputs, guards and `minimize` out of functions such as `build_program`, into their caller."""

import ast
import copy
from collections.abc import Sequence

from ..analysis.call_graph import takes_self
from ..analysis.modules import Module
from ..analysis.scopes import bound_name
from ..analysis.values import Defined
from ..syntax.binder import NOT_LITERAL, BindError, Signature, default_nodes, literal
from ..syntax.code import Code, is_plain
from .draft import Draft, Drafts
from .operations import Kind
from .survey import HeldBack, Survey, loads, stores

_DECIDABLE = (
    ast.Constant,
    ast.UnaryOp,
    ast.BoolOp,
    ast.Compare,
    ast.Tuple,
    ast.List,
    ast.unaryop,
    ast.boolop,
    ast.cmpop,
    ast.Load,
)


class Expansion:
    """The body of a function as statements for the place of one call."""

    def __init__(
        self, survey: Survey, drafts: Drafts, callee: Defined, caller: Module, call: ast.Call
    ) -> None:
        assert isinstance(callee.node, ast.FunctionDef)
        self.survey, self.function, self.module, self.call = survey, callee.node, callee.module, call
        self.site, self.text = drafts(caller), drafts(callee.module).twin()
        statement = caller.source.parents[call]
        if not isinstance(statement, ast.Assign | ast.Expr) or len(getattr(statement, "targets", ())) > 1:
            raise HeldBack(
                caller, call, "this call declares inputs or an optimizer inside a larger statement"
            )
        self.statement = statement
        self.target: ast.expr | None = getattr(statement, "targets", [None])[0]
        self.arguments = self._bound()
        self.literals = {
            n: literal(v)
            for n, v in self.arguments.items()
            if self._is_constant(n) and isinstance(v, ast.Constant)
        }
        self.names: dict[str, str] = {}

    def _bound(self) -> dict[str, ast.expr]:
        signature, arguments = Signature.of(self.function.args), default_nodes(self.function.args)
        if takes_self(self.module, self.function):
            arguments[signature.positional[0]] = getattr(self.call.func, "value", self.call.func)
            signature = signature.without_first()
        try:
            if signature.takes_args or signature.takes_kwargs or self.function.decorator_list:
                raise BindError("it takes * or **, or has a decorator")
            return arguments | {name: argument.value for name, argument in signature.bind(self.call).items()}
        except BindError as error:
            raise HeldBack(
                self.site.module, self.call, f"`{self.function.name}` cannot be followed, since {error}"
            ) from None

    def _is_constant(self, parameter: str) -> bool:
        return len(self.module.scopes.by_node[self.function].bindings[parameter]) == 1

    def decided(self, test: ast.expr) -> bool | None:
        """What a condition on literal arguments comes to."""
        if all(isinstance(n, _DECIDABLE) or getattr(n, "id", None) in self.literals for n in ast.walk(test)):
            return bool(
                eval(compile(ast.Expression(copy.deepcopy(test)), "", "eval"), {}, dict(self.literals))
            )
        return None

    def _is_folded(self, statement: ast.If) -> bool:
        """A condition round layers stays, so that two programs keep one text."""
        leaves = any(isinstance(node, ast.Return) for node in ast.walk(statement))
        drives = self.survey.kinds(self.module, statement) & {Kind.INPUT, Kind.OPTIMIZER}
        return self.decided(statement.test) is not None and bool(
            leaves or drives or not self.survey.makes_layers(self.module, statement)
        )

    def executed(self, block: Sequence[ast.stmt]) -> list[ast.stmt]:
        """The statements that this call runs, without the headers of `with` blocks, up to its return."""
        found: list[ast.stmt] = []
        for statement in block:
            if isinstance(statement, ast.If) and self._is_folded(statement):
                found += self.executed(statement.body if self.decided(statement.test) else statement.orelse)
            elif isinstance(statement, ast.With):
                found += self.executed(statement.body)
            elif not isinstance(statement, ast.Return) and any(
                isinstance(n, ast.Return | ast.Yield | ast.Global | ast.Nonlocal)
                and self.module.function_of(n) is self.function
                for n in ast.walk(statement)
            ):
                raise HeldBack(
                    self.module,
                    statement,
                    "this function sets up the graph, and returns under a condition",
                )
            elif not (isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)):
                found.append(statement)
            if found and isinstance(found[-1], ast.Return):
                break
        return found

    def pairs(self, result: ast.expr | None) -> list[tuple[ast.expr, ast.expr]]:
        """Each target of the call's statement with what is returned for it."""
        if self.target is None or result is None:
            return []
        if isinstance(self.target, ast.Tuple | ast.List) and isinstance(result, ast.Tuple | ast.List):
            if len(self.target.elts) == len(result.elts):
                return list(zip(self.target.elts, result.elts, strict=True))
        return [(self.target, result)]

    def choose_names(
        self, own: Sequence[str], pairs: Sequence[tuple[ast.expr, ast.expr]], taken: set[str]
    ) -> None:
        """A variable that is returned takes the caller's name for it, and any other avoids those."""
        passed = {name.id for value in self.arguments.values() for name in loads(value)}
        inside = {name.id for name in ast.walk(self.function) if isinstance(name, ast.Name)}
        for target, value in pairs:
            if (
                isinstance(target, ast.Name)
                and isinstance(value, ast.Name)
                and value.id in own
                and target.id != "_"
            ):
                if target.id not in passed and (target.id == value.id or target.id not in inside):
                    self.names.setdefault(value.id, target.id)
        for name in own:
            if name not in self.names:
                self.names[name] = self.site.unused_name(name) if name in taken else name
        taken.update(self.names.values())

    def rename(self, roots: Sequence[ast.AST], as_variables: set[str]) -> None:
        """`as_variables` are the parameters that are assigned, and not replaced by their arguments."""
        scopes = self.module.scopes
        for root in roots:
            declares = Kind.INPUT in self.survey.own_kinds(self.module, root)
            for name in (node for node in ast.walk(root) if isinstance(node, ast.Name)):
                binding = next(iter(scopes.reaching.get(name, [name])), None)
                scope = scopes.scope_of.get(binding) if binding else None
                if scope is scopes.by_node[self.function]:
                    is_argument = name.id in self.arguments and (
                        name.id not in as_variables or (declares and name.id in self.literals)
                    )
                    new = self._argument(name.id) if is_argument else self.names.get(name.id, name.id)
                elif (
                    self.module is not self.site.module
                    and isinstance(name.ctx, ast.Load)
                    and scope is scopes.module
                    and binding
                ):
                    new = self._imported(name.id, binding)
                else:
                    continue
                if new != name.id and not self.text.is_replaced(name):
                    self.text.rename(name, new)

    def _argument(self, parameter: str) -> str:
        value = self.arguments[parameter]
        return self.site.text_of(value) if value in self.site.source.parents else ast.unparse(value)

    def _imported(self, name: str, binding: ast.AST) -> str:
        """How the caller's module says what the function's module calls `name`."""
        site, names = self.site, self.survey.names
        meaning = names.of_binding(self.module, binding)
        if present := site.module.scopes.module.bindings.get(name):
            if all(names.of_binding(site.module, other) == meaning for other in present):
                return name
        statement = self.module.source.parents[binding]
        imports = [
            (s, a)
            for s in site.source.tree.body
            if isinstance(s, ast.Import | ast.ImportFrom)
            for a in s.names
        ]
        own = [
            s
            for s, a in imports
            if isinstance(s, ast.ImportFrom)
            and self.module.location == self.survey.modules.source_of(site.module, s)
        ]
        if name in ("paddle", "F", "fluid_compat") and not present:
            return name  # imports.py adds it.
        if (
            isinstance(self.call.func, ast.Attribute)
            and names.resolve(site.module, self.call.func.value)
            and not takes_self(self.module, self.function)
        ):
            if not isinstance(binding, ast.alias):
                return f"{ast.unparse(self.call.func.value)}.{name}"
        if name not in site.module.scopes.all_names() and imports:
            if (
                isinstance(binding, ast.alias)
                and isinstance(statement, ast.Import | ast.ImportFrom)
                and not getattr(statement, "level", 0)
            ):
                line = copy.copy(statement)
                line.names = [binding]
                site.add_import(own[0] if own else imports[0][0], ast.unparse(line))
                return bound_name(binding)
            if own:
                site.add_import(own[0], f"from {'.' * own[0].level}{own[0].module or ''} import {name}")
                return name
        raise HeldBack(
            site.module,
            self.call,
            f"`{self.function.name}` declares inputs or an optimizer, and needs `{name}` of its module",
        )

    def assignments(self, pairs: Sequence[tuple[ast.expr, ast.expr]]) -> list[str]:
        texts = [(self.site.source.segment(target), self.text.text_of(value)) for target, value in pairs]
        return [f"{target} = {value}" for target, value in texts if target not in (value, "_")]


def inline(survey: Survey, drafts: Drafts, callee: Defined, calls: Sequence[tuple[Module, ast.Call]]) -> None:
    expansions = [Expansion(survey, drafts, callee, module, call) for module, call in calls]
    taken = _names_at(expansions)
    for expansion in expansions:
        others = [other for other in expansions if other.site is expansion.site]
        varying = {
            n
            for n, value in expansion.literals.items()
            if any(o.literals.get(n, NOT_LITERAL) != value for o in others)
        }
        lines = _inlined(expansion, varying, taken[expansion.site])
        expansion.site.swap(expansion.statement, lines.copy)
    assert isinstance(callee.node, ast.FunctionDef)
    drafts(callee.module).take(callee.node, with_comments=False)
    for module in survey.own_modules:
        drafts(module).drop_import_of(callee)


def _names_at(expansions: Sequence[Expansion]) -> dict[Draft, set[str]]:
    taken: dict[Draft, set[str]] = {}
    for expansion in expansions:
        module = expansion.site.module
        scope = module.function_of(expansion.call) or module.source.tree
        names = taken.setdefault(
            expansion.site, set(module.scopes.module.bindings) | set(module.scopes.by_node[scope].bindings)
        )
        names.update(name.id for name in loads(scope) if not isinstance(scope, ast.Module))
    return taken


def _inlined(expansion: Expansion, varying: set[str], taken: set[str]) -> list[str]:
    function, text = expansion.function, expansion.text
    executed = expansion.executed(function.body)
    result = executed[-1].value if executed and isinstance(executed[-1], ast.Return) else None
    pairs = expansion.pairs(result)
    assigned = {
        n
        for n, v in expansion.arguments.items()
        if n in varying or not is_plain(v) or not expansion._is_constant(n)
    }
    own = [
        name
        for name in expansion.module.scopes.by_node[function].bindings
        if name in assigned or name not in expansion.arguments
    ]
    expansion.choose_names(own, pairs, taken)
    headers = [item for node in ast.walk(function) if isinstance(node, ast.With) for item in node.items]
    expansion.rename([*executed, *headers], assigned)
    waiting = {
        name: f"{expansion.names[name]} = {expansion._argument(name)}"
        for name in expansion.arguments
        if name in assigned
    }
    lines = [waiting.pop(name) for name in list(waiting) if name not in expansion.literals]

    def block(statements: Sequence[ast.stmt]) -> list[str]:
        found: list[str] = []
        for statement in statements:
            if statement in executed:
                declares = Kind.INPUT in expansion.survey.own_kinds(expansion.module, statement)
                found += [
                    waiting.pop(name.id) for name in loads(statement) if name.id in waiting and not declares
                ]
                found += (
                    expansion.assignments(pairs)
                    if isinstance(statement, ast.Return)
                    else text.lines_of([statement])
                )
            elif isinstance(statement, ast.With) and (body := block(statement.body)):
                items = [
                    text.text_of(i.context_expr)
                    + (f" as {text.text_of(i.optional_vars)}" if i.optional_vars else "")
                    for i in statement.items
                ]
                found += [f"with {', '.join(items)}:", *text.indented(body)]
            elif isinstance(statement, ast.If):
                found += block([*statement.body, *statement.orelse])
        return found

    notes = [f"# {line}".rstrip() for line in (ast.get_docstring(function) or "").splitlines()]
    return notes + lines + block(function.body)


def hoist_inputs(
    survey: Survey,
    drafts: Drafts,
    callee: Defined,
    calls: Sequence[tuple[Module, ast.Call]],
    declarations: Sequence[ast.Assign],
) -> None:
    """The function keeps its layers and its place, and takes its inputs as arguments."""
    function, draft = callee.node, drafts(callee.module)
    assert isinstance(function, ast.FunctionDef)
    inputs = [name.id for statement in declarations for name in stores(statement)]
    result = function.body[-1].value if isinstance(function.body[-1], ast.Return) else None
    returned = result.elts if isinstance(result, ast.Tuple) else []
    echoes = [value for value in returned if _only_lists(value, inputs, function)]
    expansions = [Expansion(survey, drafts, callee, module, call) for module, call in calls]
    if len(echoes) == len(returned) or any(
        len(expansion.pairs(result)) != len(returned) for expansion in expansions
    ):
        echoes = []
    taken = _names_at(expansions)
    for expansion in expansions:
        site, pairs = expansion.site, expansion.pairs(result)
        handed_back = [pair for pair in pairs if pair[1] in echoes]
        expansion.choose_names(inputs, handed_back, taken[site])
        expansion.rename([*declarations, *echoes], set())
        lines = expansion.text.lines_of(declarations) + expansion.assignments(handed_back)
        site.put_before(expansion.statement, lines.copy)
        site.rewrite_call(expansion.call, first=[expansion.names[name] for name in inputs])
        if echoes and expansion.target:
            left = ", ".join(site.source.segment(target) for target, value in pairs if value not in echoes)
            site.replace_text(
                site.source.start(expansion.statement), site.source.start(expansion.call), f"{left} = "
            )
    for statement in declarations:
        draft.take(statement)
    draft.change_signature(function, [], inputs)
    if echoes and result:
        kept = [value for value in returned if value not in echoes]
        draft.replace(result, lambda: Code(", ".join(map(draft.text_of, kept))))


def _only_lists(value: ast.expr, inputs: Sequence[str], function: ast.FunctionDef) -> bool:
    items = value.elts if isinstance(value, ast.List | ast.Tuple) else [value]
    bound = [name.id for name in stores(function)]
    names = [ast.unparse(item).removesuffix(".name") for item in items]
    return bool(items) and all(name in inputs and bound.count(name) == 1 for name in names)
