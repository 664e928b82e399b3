"""The imports and the helpers that the new text needs, and none that only the old one did."""

import ast
from itertools import takewhile

from ..analysis.modules import Module
from ..analysis.scopes import bound_name
from ..compat.helper_module import HelperModule, module_text
from ..compat.helpers import Helper, global_names, runtime_helpers
from ..compat.placement import HelperHome, imported_by_then
from ..syntax.editor import Editor
from ..syntax.source import after_docstring
from ..syntax.trees import read_names

_LINES = {"paddle": "import paddle", "nn": "import paddle.nn as nn", "F": "import paddle.nn.functional as F"}


def with_imports(old: Module, text: str, home: HelperHome, is_shared: bool) -> str:
    """`is_shared` says that other modules may take the names that this one imports."""
    module = Module(old.path, text)
    source, editor, helper = module.source, Editor(module.source), home.path.stem
    unbound = {name.id for name, bindings in module.scopes.reaching.items() if not bindings}
    unbound -= {name.id for name, bindings in old.scopes.reaching.items() if not bindings}
    top = [s for s in source.tree.body if isinstance(s, ast.Import | ast.ImportFrom)]
    opening = takewhile(lambda s: s in top or s is source.tree.body[0], source.tree.body)
    leading = [statement for statement in opening if statement in top]
    of_paddle = [s for s in top if ast.unparse(s).split()[1].partition(".")[0] == "paddle"]
    early = [s for s in of_paddle if s in leading] or of_paddle[:1]
    for_paddle = [line for name, line in _LINES.items() if name in unbound]
    later = [s for s in leading if not early or s.lineno >= early[-1].lineno] or early
    imported = imported_by_then(module, later[-1] if later else None)
    for_helpers = home.import_lines(helper, imported) * (helper in unbound)
    for anchors, lines in [(early[:1] or leading, for_paddle), (later, for_helpers)]:
        if lines and anchors:
            editor.insert_after(anchors[-1], lines.copy)
        elif lines:
            editor.insert_before(after_docstring(source.tree)[0], lines.copy)
    idle = set() if is_shared else read_names([old.source.tree]) - read_names([source.tree])
    for statement in top:
        is_ours = statement in of_paddle or helper in ast.unparse(statement)
        if is_ours and all(bound_name(alias) in idle for alias in statement.names):
            editor.remove(statement)
    return editor.result()


def helper_text(used: set[str], static: str | None, original: str | None, lifted: dict[str, Helper]) -> str:
    """The user's `original` helper module with what is used. What only the static program needed stays out.

    A helper that makes layers has been `lifted` too. A later run then takes it as edited, and leaves it.
    """
    available, text, count = {**HelperModule(static, {}).present, **runtime_helpers()}, "", -1
    while count != (count := len(used)):
        text = module_text((available[name] for name in used & available.keys()), available, original)
        present = HelperModule(text, {}).present if lifted else {}
        used = used.union(*(global_names(lifted[name].text) for name in lifted.keys() & present))
    for name in lifted.keys() & present:
        text = text.replace(present[name].text, lifted[name].text)
    return text
