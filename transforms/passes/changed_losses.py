"""Losses that 2.6 computes otherwise than 2.4 did, or wrongly."""

import ast
from collections.abc import Iterator

from ..analysis.modules import Module
from ..analysis.project import Project
from ..analysis.values import Constant
from ..engine.rewrite import Rewrite
from ..signatures import NEW
from ..syntax.binder import literal, passed

_HELPERS = {
    "nll_loss": "safe_nll_loss",
    "NLLLoss": "SafeNLLLoss",
    "cross_entropy": "cross_entropy_as_before",
    "CrossEntropyLoss": "CrossEntropyLossAsBefore",
    "binary_cross_entropy_with_logits": "safe_bce_with_logits",
    "BCEWithLogitsLoss": "SafeBCEWithLogitsLoss",
}
_IGNORED_BY_DEFAULT = -100


def run(rewrite: Rewrite) -> None:
    if rewrite.project.versions.of(rewrite.module).release == "2.4":
        for loss in _losses(rewrite):
            if loss.may_differ() and not rewrite.editor.is_replaced(loss.node):
                rewrite.rename(loss.node, f"fluid_compat.{_HELPERS[loss.word]}")


def sure_differences(rewrite: Rewrite) -> Iterator[tuple[ast.AST, str]]:
    for loss in _losses(rewrite):
        if loss.surely_differs():
            yield loss.node, f"`{loss.word}` gave another result here until 2.4"


class _Loss:
    """One that is called, made, or a base class."""

    def __init__(self, rewrite: Rewrite, node: ast.expr, word: str) -> None:
        self._project, self._module = rewrite.project, rewrite.module
        self.node, self.word = node, word
        self._call = rewrite.source.call_of(node)

    def _given(self, parameter: str) -> ast.expr | None:
        """A subclass can be given anything."""
        signature = NEW.signature(f"paddle.nn.{'functional.' * self.word.islower()}{self.word}")
        return passed(self._call, signature.positional, parameter) if self._call and signature else self.node

    def _is(self, parameter: str, *values: object) -> bool:
        given = self._given(parameter)
        return given is not None and literal(given) in values

    def may_differ(self) -> bool:
        if "logits" in self.word.lower():
            return self._given("pos_weight") is not None and not self._is("pos_weight", None)
        if self.word.lower().startswith("nll"):
            return not self._is("reduction", "none")
        if self._is("reduction", "none", "sum") or self._is("soft_label", True):
            return False
        return self._may_ignore_negative_label()

    def surely_differs(self) -> bool:
        if self._call is None or self.word.lower().startswith("nll") or not self.may_differ():
            return False
        if "logits" in self.word.lower():
            return not isinstance(self._given("pos_weight"), ast.Starred)
        ignored = self._given("ignore_index")
        return ignored is not None and isinstance(literal(ignored), int) and self._given("weight") is None

    def _may_ignore_negative_label(self) -> bool:
        ignored = self._given("ignore_index")
        if ignored is None:
            return self._project.once(_names_default_label, self._project.modules.family[self._module])
        if isinstance(ignored, ast.Starred):
            return True
        labels = self._project.value(self._module, ignored)
        return not all(isinstance(n, Constant) and isinstance(n.value, int) and n.value >= 0 for n in labels)


def _losses(rewrite: Rewrite) -> Iterator[_Loss]:
    for node, name in rewrite.project.names.paddle_names(rewrite.module).items():
        word = name.rpartition(".")[2]
        if word in _HELPERS and name.startswith("paddle.nn."):
            user = rewrite.source.parents[node]
            if word.islower() or rewrite.source.call_of(node) or isinstance(user, ast.ClassDef):
                yield _Loss(rewrite, node, word)


def _names_default_label(project: Project, family: Module) -> bool:
    """Code that marks labels as ignored has to write the mark."""
    numbers = (node for module in project.modules.near(family) for node in module.source.nodes(ast.UnaryOp))
    return any(isinstance(n.operand, ast.Constant) and literal(n) == _IGNORED_BY_DEFAULT for n in numbers)
