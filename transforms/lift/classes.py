"""A plain class with one building method, such as `net()`, becomes a LazyLayer."""

import ast
from dataclasses import dataclass

from ..analysis.values import Defined, Instance
from .draft import Draft, Drafts
from .effects import Effects
from .operations import HELPER, Kind
from .survey import Survey, method_call

# What a Layer has already, and its owner's class must not replace.
LAYER_ATTRIBUTES = set(
    "add_parameter add_sublayer apply astype backward buffers build children clear_gradients "
    "create_parameter create_tensor create_variable eval extra_repr forward full_name load_dict "
    "named_buffers named_children named_parameters named_sublayers parameters parameters_by_name "
    "register_buffer set_dict set_state_dict state_dict sublayers to train training _buffers _built _dtype "
    "_helper _parameters _sub_layers __getattr__ __setattr__ __slots__ __eq__ __len__ __new__".split()
)


@dataclass(frozen=True)
class ModelClass:
    """A class without a base in the project, and the method through which it and its subclasses build."""

    root: Instance
    entry: str
    # It changes itself as it builds, or has names that a Layer has too, and so stays a plain class.
    needs_wrapper: bool


def model_classes(survey: Survey, effects: Effects, lazy: set[ast.AST]) -> list[ModelClass]:
    """`lazy` holds the functions that can run eagerly."""
    found = []
    for module in survey.own_modules:
        for node in module.source.tree.body:
            if isinstance(node, ast.ClassDef) and all(ast.unparse(base) == "object" for base in node.bases):
                owner = Instance(module, node)
                entry = _entry(survey, owner, lazy)
                if entry:
                    found.append(
                        ModelClass(
                            owner, entry, effects.keeps_state(owner) or not _fits(survey, owner, entry)
                        )
                    )
    return found


def _methods(survey: Survey, owner: Instance) -> list[tuple[Instance, ast.FunctionDef]]:
    relatives = survey.call_graph.relatives(owner)
    return [(c, node) for c in relatives for node in c.node.body if isinstance(node, ast.FunctionDef)]


def _entry(survey: Survey, owner: Instance, lazy: set[ast.AST]) -> str | None:
    methods = _methods(survey, owner)
    building = [m for c, m in methods if Kind.LAYER in survey.kinds(c.module, m) and m.name != "__init__"]
    attributes = (
        node for _, method in methods for node in ast.walk(method) if isinstance(node, ast.Attribute)
    )
    helpers = {node.attr for node in attributes if ast.unparse(node.value) == "self"}
    entries = {method.name for method in building} - helpers
    usual = entries & {"net", "__call__", "forward"}
    if len(usual or entries) != 1:
        return None
    (entry,) = usual or entries
    return entry if all(m in lazy and not m.decorator_list for _, m in methods if m.name == entry) else None


def _fits(survey: Survey, owner: Instance, entry: str) -> bool:
    for relative in survey.call_graph.relatives(owner):
        node, names = relative.node, set(relative.module.scopes.by_node[relative.node].bindings)
        names |= {
            a.attr for a in ast.walk(node) if isinstance(a, ast.Attribute) and ast.unparse(a.value) == "self"
        }
        if names - {entry} & LAYER_ATTRIBUTES or node.decorator_list or node.keywords or len(node.bases) > 1:
            return False
        if not all(map(relative.module.source.stands_alone, node.body)):
            return False
    for relative, method in _methods(survey, owner):
        if method.name == "__init__":
            if (relative != owner and not _calls_base(method)) or not relative.module.source.stands_alone(
                method.body[0]
            ):
                return False
            if Kind.LAYER in survey.own_kinds(relative.module, method):
                return False
    return entry != "__call__" or not any(".__call__" in module.source.text for module in survey.own_modules)


def _calls_base(constructor: ast.FunctionDef) -> bool:
    return any(
        method_call(getattr(statement, "value", statement), "__init__") for statement in constructor.body
    )


def entries(survey: Survey, model: ModelClass) -> list[Defined]:
    return survey.methods_of(model.root, model.entry)


def make_layer(survey: Survey, drafts: Drafts, model: ModelClass) -> None:
    draft, node = drafts(model.root.module), model.root.node
    source, base = draft.source, draft.spell(f"{HELPER}.LazyLayer")
    start = source.text.index(node.name, source.start(node) + len("class")) + len(node.name)
    draft.replace_text(start, source.text.index(":", start), f"({base})")
    for constructor in survey.methods_of(model.root, "__init__", subclasses=False):
        assert isinstance(constructor.node, ast.FunctionDef)
        if not _calls_base(constructor.node):
            first = constructor.node.body[0]
            if ast.get_docstring(constructor.node) is not None:
                draft.put_after(first, lambda: ["super().__init__()"])
            elif isinstance(first, ast.Pass):
                draft.swap(first, lambda: ["super().__init__()"])
            else:
                draft.put_before(first, lambda: ["super().__init__()"], above_comments=True)
    for entry in entries(survey, model):
        assert isinstance(entry.node, ast.FunctionDef)
        _mark_entry(drafts(entry.module), entry.node)


def _mark_entry(draft: Draft, method: ast.FunctionDef) -> None:
    draft.put_before(method, lambda: ["@" + draft.spell(f"{HELPER}.builds")])
    if method.name == "__call__":
        start = draft.source.text.index(method.name, draft.source.start(method))
        draft.replace_text(start, start + len(method.name), "forward")
    elif method.name != "forward":
        draft.put_after(method, lambda: ["", f"forward = {method.name}"])
