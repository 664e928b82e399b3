"""What pandas 1 and 2 dropped."""

import ast

from ...analysis.dygraph.objects import method_calls
from ...analysis.python2 import defines
from ...analysis.vocabulary import names_in
from ...engine.call_edits import method_to_helper, rename_keywords, rename_method
from ...engine.rewrite import Rewrite
from ...syntax.binder import keyword_value, literal
from ...syntax.code import Code
from .library_names import calls_of


def update_pandas(rewrite: Rewrite) -> None:
    project, module, source = rewrite.project, rewrite.module, rewrite.source
    if "pandas" not in module.imported_packages:
        return
    for call in method_calls([module], "append"):
        # A list's append gives nothing to keep.
        is_kept = isinstance(source.parents[call.node], ast.Assign | ast.Attribute)
        if is_kept and not project.names.external(module, call.method):
            method_to_helper(rewrite, call, "appended")
    for call in method_calls([module], "as_matrix"):
        is_other = "Rotation" in names_in(source.tree) or defines(project.modules.near(module), "as_matrix")
        if not (is_other or call.node.args or call.node.keywords):
            rename_method(rewrite, call.method, "to_numpy")
    for node in source.nodes(ast.Subscript):
        if isinstance(node.value, ast.Attribute) and node.value.attr == "ix":
            rewrite.todo(node, "pandas no longer has `ix`. Use `loc` for labels, or `iloc` for positions.")
    for read in calls_of(rewrite, "pandas.read_csv", "pandas.read_table"):
        _bad_lines(rewrite, read)


def _bad_lines(rewrite: Rewrite, call: ast.Call) -> None:
    raises, warns = (keyword_value(call, f"{word}_bad_lines") for word in ("error", "warn"))
    if raises and isinstance(literal(raises), bool) and not warns:
        quote = rewrite.source.quote_at(call)
        rename_keywords(rewrite, call, error_bad_lines="on_bad_lines")
        rewrite.editor.replace(raises, lambda: Code(quote + ("error" if literal(raises) else "warn") + quote))
    elif raises or warns:
        rewrite.todo(call, "pandas now takes `on_bad_lines`, which is 'error', 'warn' or 'skip'.")
