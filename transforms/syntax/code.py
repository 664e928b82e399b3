"""Expression text that knows how tightly it binds, so that brackets are added only where needed."""

import ast
from dataclasses import dataclass

from .source import children

_BARE_TUPLE, _LAMBDA, _CONDITIONAL, _OR, _AND, _NOT, _COMPARISON, _BIT_OR = range(8)
_UNARY, _POWER, ATOM = 13, 14, 16
_BINARY: dict[type, int] = {
    ast.BitOr: _BIT_OR,
    ast.BitXor: 8,
    ast.BitAnd: 9,
    ast.LShift: 10,
    ast.RShift: 10,
    ast.Add: 11,
    ast.Sub: 11,
    ast.Mult: 12,
    ast.MatMult: 12,
    ast.Div: 12,
    ast.FloorDiv: 12,
    ast.Mod: 12,
    ast.Pow: _POWER,
}
_WITH_EFFECT = {ast.Call, ast.NamedExpr, ast.Yield, ast.YieldFrom, ast.Await}
_INERT_BUILTINS = {"len", "int", "float", "str"}


def precedence(node: ast.AST) -> int:
    match node:
        case ast.BinOp():
            return _BINARY[type(node.op)]
        case ast.UnaryOp():
            return _NOT if isinstance(node.op, ast.Not) else _UNARY
        case ast.BoolOp():
            return _OR if isinstance(node.op, ast.Or) else _AND
        case ast.Compare():
            return _COMPARISON
        case ast.IfExp():
            return _CONDITIONAL
        case ast.Lambda():
            return _LAMBDA
        case ast.NamedExpr() | ast.Yield() | ast.YieldFrom():
            return _BARE_TUPLE
        case ast.Await() | ast.Constant(value=int()):  # `1.real` does not parse
            return ATOM - 1
    return ATOM


def required_precedence(parent: ast.AST, child: ast.AST) -> int:
    """How tightly an expression must bind to stand where `child` does."""
    match parent:
        case ast.Attribute() | ast.Await():
            return ATOM
        case ast.Call(func=operand) | ast.Subscript(value=operand) if operand is child:
            return ATOM
        case ast.BinOp(op=ast.Pow()):
            return _POWER + 1 if child is parent.left else _UNARY
        case ast.BinOp():
            return precedence(parent) + (child is parent.right)
        case ast.UnaryOp():
            return precedence(parent)
        case ast.BoolOp() | ast.Compare():
            return precedence(parent) + 1
        case ast.IfExp() | ast.comprehension() | ast.FormattedValue():
            return _OR
        case ast.Starred():
            return _BIT_OR
    return _LAMBDA


@dataclass(frozen=True)
class Code:
    text: str
    precedence: int = ATOM

    @staticmethod
    def parse(text: str) -> "Code":
        return Code(text, precedence(ast.parse(f"({text})", mode="eval").body))

    def at_least(self, required: int) -> str:
        return self.text if self.precedence >= required else f"({self.text})"

    @property
    def as_argument(self) -> str:
        return self.at_least(_LAMBDA)

    @property
    def as_atom(self) -> str:
        return self.at_least(ATOM)

    def standing_alone(self) -> "Code":
        """Fit to leave the brackets that it was written in, which may have held its lines together."""
        if "\n" in self.text:
            try:
                ast.parse(self.text, mode="eval")
            except SyntaxError:
                return Code(f"({self.text})")
        return self


def literal_code(value: object, quote: str) -> Code:
    text = repr(value)
    return Code.parse(text if '"' in text or "\\" in text else text.replace("'", quote))


def is_effect_free(node: ast.AST) -> bool:
    """Whether it may be dropped, or evaluated in another order."""
    if type(node) in _WITH_EFFECT and getattr(getattr(node, "func", None), "id", None) not in _INERT_BUILTINS:
        return False
    return all(map(is_effect_free, children(node)))


def is_plain(node: ast.expr) -> bool:
    """Whether it may be written twice: a literal, a name or a name's attribute."""
    while isinstance(node, ast.Attribute):
        node = node.value
    return isinstance(node, ast.Name | ast.Constant)
