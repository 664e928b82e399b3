"""A plain class with one building method, such as `net()`, becomes a LazyLayer."""

import ast
from dataclasses import dataclass

from ...analysis.values import Defined, Instance
from ...syntax.trees import attributes_of, method_call
from ..editor import BlockEditor, Editors
from ..effects import Effects
from ..operations import HELPER, Kind
from ..survey import Survey

# What a Layer has already, and its owner's class must not replace.
LAYER_ATTRIBUTES = set(
    "add_parameter add_sublayer apply astype backward buffers build children clear_gradients "
    "create_parameter create_tensor create_variable eval extra_repr forward full_name load_dict "
    "named_buffers named_children named_parameters named_sublayers parameters parameters_by_name "
    "register_buffer set_dict set_state_dict state_dict sublayers to train training _buffers _built _dtype "
    "_helper _parameters _sub_layers __getattr__ __setattr__ __slots__ __eq__ __len__ __new__".split()
)


def attribute_for(name: str) -> str:
    return name + "_" * (name in LAYER_ATTRIBUTES)


@dataclass(frozen=True)
class ModelClass:
    """A class without a base in the project, and the method through which it and its subclasses build."""

    root: Instance
    entries: list[Defined]
    # It changes itself as it builds, or has names that a Layer has too, and so stays a plain class.
    needs_wrapper: bool


def model_classes(survey: Survey, effects: Effects, lazy: set[ast.AST]) -> list[ModelClass]:
    """`lazy` holds the functions that can run eagerly."""
    found = []
    for module in survey.own_modules:
        for node in module.source.tree.body:
            if isinstance(node, ast.ClassDef) and all(ast.unparse(base) == "object" for base in node.bases):
                owner = Instance(module, node)
                if entry := _entry(survey, owner, lazy):
                    needs_wrapper = effects.keeps_state(owner) or not _fits(survey, owner, entry)
                    found.append(ModelClass(owner, survey.methods_of(owner, entry), needs_wrapper))
    return found


def _entry(survey: Survey, owner: Instance, lazy: set[ast.AST]) -> str | None:
    methods = survey.methods(owner, True)
    building = [m for home, m in methods if Kind.LAYER in survey.kinds(home, m) and m.name != "__init__"]
    helpers = {name for _, method in methods for name in attributes_of(method, "self")}
    entries = {method.name for method in building} - helpers
    usual = entries & {"net", "__call__", "forward"}
    if len(usual or entries) != 1:
        return None
    (entry,) = usual or entries
    return entry if all(m in lazy and not m.decorator_list for _, m in methods if m.name == entry) else None


def _fits(survey: Survey, owner: Instance, entry: str) -> bool:
    for relative in survey.call_graph.relatives(owner):
        node, names = relative.node, set(relative.module.scopes.by_node[relative.node].bindings)
        names |= attributes_of(node, "self")
        if names - {entry} & LAYER_ATTRIBUTES or node.decorator_list or node.keywords or len(node.bases) > 1:
            return False
        if not all(map(relative.module.source.stands_alone, node.body)):
            return False
    for module, method in survey.methods(owner, True):
        if method.name == "__init__":
            is_chained = method in owner.node.body or _calls_base(method)
            makes_layers = Kind.LAYER in survey.own_kinds(module, method)
            if makes_layers or not (is_chained and module.source.stands_alone(method.body[0])):
                return False
    return entry != "__call__" or not any(".__call__" in module.source.text for module in survey.own_modules)


def _calls_base(constructor: ast.FunctionDef) -> bool:
    return any(method_call(getattr(s, "value", s), "__init__") for s in constructor.body)


def make_layer(survey: Survey, editors: Editors, model: ModelClass) -> None:
    editor, node = editors(model.root.module), model.root.node
    source, base = editor.source, editor.spell(f"{HELPER}.LazyLayer")
    start = source.text.index(node.name, source.start(node) + len("class")) + len(node.name)
    editor.replace_text(start, source.text.index(":", start), f"({base})")
    for _, method in survey.methods(model.root, False):
        if method.name == "__init__" and not _calls_base(method):
            first = method.body[0]
            if ast.get_docstring(method) is not None:
                editor.put_after(first, lambda: ["super().__init__()"])
            elif isinstance(first, ast.Pass):
                editor.swap(first, lambda: ["super().__init__()"])
            else:
                editor.put_before(first, lambda: ["super().__init__()"], above_comments=True)
    for entry in model.entries:
        assert isinstance(entry.node, ast.FunctionDef)
        _mark_entry(editors(entry.module), entry.node)


def _mark_entry(editor: BlockEditor, method: ast.FunctionDef) -> None:
    editor.put_before(method, lambda: ["@" + editor.spell(f"{HELPER}.builds")])
    if method.name == "__call__":
        start = editor.source.text.index(method.name, editor.source.start(method))
        editor.replace_text(start, start + len(method.name), "forward")
    elif method.name != "forward":
        editor.put_after(method, lambda: ["", f"forward = {method.name}"])


def wrapper_lines(
    editor: BlockEditor, kind: str, fields: list[str], parameters: list[str], body: list[str]
) -> list[str]:
    """A LazyLayer that is given its `fields`, and builds in `forward`."""
    setup = ["super().__init__()", *(f"self.{name} = {name}" for name in fields)]
    constructor = [f"def __init__({', '.join(['self', *fields])}):", *editor.indented(setup), ""]
    forward = [*editor.call_lines("def forward", ["self", *parameters], 1, ":"), *editor.indented(body)]
    lines = [*constructor * bool(fields), "@" + editor.spell(f"{HELPER}.builds"), *forward]
    return [f"class {kind}({editor.spell(f'{HELPER}.LazyLayer')}):", *editor.indented(lines)]
