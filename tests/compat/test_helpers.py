import ast
from importlib.resources import files

from paddle_migrate.transforms.compat.helpers import defined_name, runtime_helpers
from paddle_migrate.transforms.syntax.source import parse


def test_the_runtime_is_cut_up_as_python_reads_it():
    sources = files("paddle_migrate.transforms.compat").joinpath("runtime").iterdir()
    trees = [parse(file.read_text("utf-8")) for file in sources if file.name.endswith(".py")]
    expected = {name: ast.dump(s) for tree in trees for s in tree.body if (name := defined_name(s))}
    assert {name: ast.dump(helper.node) for name, helper in runtime_helpers().items()} == expected
