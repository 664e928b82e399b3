"""One module on its way through the passes: its edits and its findings."""

import ast
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

from ..analysis.modules import Module
from ..analysis.project import Project
from ..compat.placement import HelperHome
from ..syntax.code import Code
from ..syntax.editor import Editor
from .adapters import Adapters
from .files import Options
from .findings import TODO_MARK, Finding
from .namespace import Namespace
from .selection import Selection, ignored_spans
from .table import RuleTable
from .template import template


class TakesIgnored(Exception):
    """A pass needs to rewrite a reference that the user wants left as it is."""


@dataclass
class Rewrite:
    project: Project
    module: Module
    rules: RuleTable
    adapters: Adapters
    helper_home: HelperHome
    selection: Selection = field(default_factory=Selection)
    options: Options = field(default_factory=Options)
    references_rewritten: int = 0
    # References that an earlier pass has dealt with
    claimed: set[ast.expr] = field(default_factory=set)
    # Names that came from an import of 1.x and must stay bound
    kept_names: set[ast.AST] = field(default_factory=set)
    # Modules other than Paddle whose import is already queued
    added_imports: set[tuple[str, ast.stmt]] = field(default_factory=set)
    remarks: list[tuple[Literal["todo", "note"], ast.AST, str, str | None]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.source = self.module.source
        self.editor = Editor(self.source)
        self.namespace = Namespace(self.project, self.module, self.helper_home)
        self.spell = self.namespace.spell
        self.ignored_spans = ignored_spans(self.source)
        # References that the user wants left as they are
        self.ignored = {
            reference.node
            for reference in self.project.names.references(self.module)
            if not self.wants(reference.api, self.source.start(reference.node))
        }
        self.claimed |= self.ignored

    def wants(self, name: str, offset: int) -> bool:
        """Whether an API, or one of the pass ids, is to be migrated at this place."""
        return self.selection.wants(name) and not any(
            span.covers(offset, name) for span in self.ignored_spans
        )

    def freeze_for(self, pass_id: str | None) -> None:
        """Keep the next pass off the statements that comments protect from it."""
        if spans := self.ignored_spans:
            self.editor.is_frozen = lambda offset: any(span.covers(offset, pass_id or "") for span in spans)

    def todo(self, node: ast.AST, message: str, api: str | None = None) -> None:
        if self.editor.is_frozen(self.source.start(node)):
            return
        message = self._fit_for_comment(message)
        self.editor.comment_above(node, f"# {TODO_MARK}: {message}")
        self.remarks.append(("todo", node, message, api))

    def _fit_for_comment(self, text: str) -> str:
        """Text from the user's strings may hold a line break, or what the file's encoding lacks."""
        return "".join(
            c if c.isprintable() and (c.isascii() or c in self.source.text) else ascii(c)[1:-1] for c in text
        )

    def note(self, node: ast.AST, message: str, api: str | None = None) -> None:
        self.remarks.append(("note", node, message, api))

    def claim(self, reference: ast.expr) -> None:
        """Count a reference as rewritten, and keep later passes off it."""
        if reference in self.ignored:
            raise TakesIgnored(reference)
        self.claimed.add(reference)
        self.references_rewritten += 1

    def rename(self, node: ast.expr, dotted: str) -> None:
        self.editor.replace(node, lambda: Code(self.spell(node, dotted)))

    def write(self, site: ast.AST, text: str, **values: Code) -> Code:
        """A template with its placeholders filled, as it is spelled at this place. Call it inside an edit."""
        spell, quote = partial(self.spell, site), self.source.quote_at(site)
        return template(text).render(spell, quote, lambda name: values[name.id])

    def wrap(self, node: ast.expr, text: str) -> None:
        """Put what the node has become in the place of a template's `x`."""
        self.editor.wrap(node, lambda code: self.write(node, text, x=code))

    def findings(self) -> list[Finding]:
        """Call it after the editor has given its result."""
        line = self.editor.new_line_of
        return [
            Finding(kind, self.module.path, line(node), text, api, getattr(node, "lineno", 0))
            for kind, node, text, api in self.remarks
        ]
