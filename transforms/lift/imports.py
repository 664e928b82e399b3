"""The imports and the helpers that the new text needs, and none that only the old one did."""

import ast
from collections.abc import Iterable

from ..analysis.modules import Module
from ..analysis.scopes import bound_name
from ..compat import helper_module, helpers
from ..compat.placement import HelperHome
from ..syntax.editor import Editor
from ..syntax.source import parse, split_lines

_LINES = {"paddle": "import paddle", "nn": "import paddle.nn as nn", "F": "import paddle.nn.functional as F"}


def _read_names(module: Module) -> set[str]:
    return {name.id for name in module.scopes.reaching}


def with_imports(old: Module, text: str, home: HelperHome, is_shared: bool) -> str:
    """`is_shared` says that other modules may take the names that this one imports."""
    module = Module(old.path, text)
    source, editor, helper = module.source, Editor(module.source), home.path.stem
    unbound = {name.id for name, bindings in module.scopes.reaching.items() if not bindings}
    unbound -= {name.id for name, bindings in old.scopes.reaching.items() if not bindings}
    top = [s for s in source.tree.body if isinstance(s, ast.Import | ast.ImportFrom)]
    leading = [
        s
        for s in top
        if all(o in top or o is source.tree.body[0] for o in source.tree.body[: source.tree.body.index(s)])
    ]
    of_paddle = [s for s in top if ast.unparse(s).split()[1].partition(".")[0] == "paddle"]
    early = [s for s in of_paddle if s in leading] or of_paddle[:1]
    for anchors, lines in [
        (early[:1] or leading, [line for name, line in _LINES.items() if name in unbound]),
        (
            [s for s in leading if not early or s.lineno >= early[-1].lineno] or early,
            home.import_lines(helper) * (helper in unbound),
        ),
    ]:
        if lines and anchors:
            editor.insert_after(anchors[-1], lines.copy)
        elif lines:
            editor.insert_before(source.tree.body[ast.get_docstring(source.tree) is not None], lines.copy)
    idle = set() if is_shared else (_read_names(old) - _read_names(module))
    for statement in top:
        is_ours = statement in of_paddle or helper in ast.unparse(statement)
        if is_ours and all(bound_name(alias) in idle for alias in statement.names):
            editor.remove(statement)
    return editor.result()


def helpers_used(text: str, module_name: str) -> set[str]:
    attributes = (node for node in ast.walk(parse(text)) if isinstance(node, ast.Attribute))
    return {node.attr for node in attributes if getattr(node.value, "id", None) == module_name}


def helper_text(text: str | None, used: Iterable[str], original: str | None) -> str | None:
    """The helper module with what is used. What this run put there for the static program goes again."""
    available = helpers.runtime_helpers()
    statements = parse(text or "").body
    own = {name: s for s in statements if (name := helpers.defined_name(s))}
    wanted = [*used, *(filter(None, map(helpers.defined_name, parse(original or "").body)))]
    for name in wanted:
        node = own.get(name) or (available[name].node if name in available else ast.Pass())
        mentions = {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}
        local = {p.arg for p in ast.walk(node) if isinstance(p, ast.arg)} | {
            p.id for p in ast.walk(node) if isinstance(p, ast.Name) and isinstance(p.ctx, ast.Store)
        }
        wanted += sorted((mentions - local).intersection([*own, *available]).difference(wanted))
    if not wanted:
        return None
    if original is None:
        lines = split_lines(text or "")
        kept = {name: helper for name, s in own.items() if (helper := helpers.helper_of(s, lines))}
        everything = {**available, **kept}
        return helper_module.module_text(
            (everything[name] for name in wanted if name in everything), everything, None
        )
    lines = split_lines(text or "")
    for name, statement in reversed(own.items()):
        if name not in wanted and (helper := helpers.helper_of(statement, lines)):
            end = statement.end_lineno or 0
            del lines[end - len(split_lines(helper.text)) - 2 : end]
    return helper_module.module_text(
        (available[name] for name in wanted if name in available), available, "".join(lines)
    )
