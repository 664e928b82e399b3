"""TODO comments from an earlier run: one whose call has now been migrated goes, and the rest still count."""

from bisect import bisect_left

from ..engine.findings import DEPENDS_ON_BRANCH, TODO_MARK
from ..engine.rewrite import Rewrite

_PREFIX = f"# {TODO_MARK}: "


def run(rewrite: Rewrite) -> None:
    source = rewrite.source
    if _PREFIX not in source.text:
        return
    statements = source.statements
    open_todos = {
        (source.opening_line(node), text) for kind, node, text, _ in rewrite.remarks if kind == "todo"
    }
    references = {
        (source.opening_line(reference.node), reference.api)
        for reference in rewrite.project.names.references(rewrite.module)
        if reference.node not in rewrite.ignored
    }
    for number, line in enumerate(source.lines):
        if not line.lstrip().startswith(_PREFIX) or not statements:
            continue
        start, message = source.line_starts[number], line.strip().removeprefix(_PREFIX)
        statement = statements[min(bisect_left(statements, start, key=source.start), len(statements) - 1)]
        below = source.opening_line(statement)
        if (below, message) in open_todos:
            continue
        if (below, message.partition(":")[0]) in references and not message.endswith(DEPENDS_ON_BRANCH):
            rewrite.editor.replace_text(start, start + len(line), "")
        else:
            rewrite.remarks.append(("todo", statement, message, None))
