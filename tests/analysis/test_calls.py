"""Which functions a call can reach, and what follows for their values and their mode."""

import pytest

from paddle_migrate import migrate_source, plan

HEADER = "import paddle.fluid as fluid\nfrom elsewhere import hidden\n"
IDS = "ids = fluid.data('ids', [None, 1], 'int64')\n"


@pytest.mark.parametrize(
    ("parameters", "is_reached"),
    [("count", True), ("count, total=1", True), ("count, *more", True), ("count, total", False)],
)
def test_a_method_of_an_unknown_object_is_one_that_takes_the_arguments(parameters, is_reached):
    meter = f"class Meter:\n    def update(self, {parameters}):\n        print(count / 2)\n"
    text = migrate_source(f"{HEADER}{IDS}{meter}hidden().update(ids)\n").text
    assert ("divide(count, 2)" in text) == is_reached


def test_further_arguments_are_a_tuple_that_can_hold_tensors():
    text = migrate_source(
        f"{HEADER}def half(*tensors):\n    first, second = tensors\n    return first / 2\n"
        "with fluid.dygraph.guard():\n    half(fluid.layers.ones([3], 'int64'), hidden())\n"
    ).text
    assert "first, second = tensors\n" in text
    assert "divide(first, 2)" in text


def test_a_script_that_runs_neither_kind_of_code_makes_no_library_eager(tree):
    folder = tree({
        "command.py": "import eager, graph\nif __name__ == '__main__':\n    print(graph, eager)\n",
        "eager.py": f"{HEADER}class Net(fluid.dygraph.Layer):\n    pass\n",
        "graph.py": f"{HEADER}def error(score, rating):\n    return score - rating\ndef run():\n"
        "    error(fluid.data('score', [None]), fluid.data('rating', [None, 1]))\n    fluid.Executor()\n",
    })  # fmt: skip
    plan(folder).apply()
    assert "operate_by_row(score, '-', rating)" in (folder / "graph.py").read_text()


@pytest.mark.parametrize("others", [{}, {"export.py": "import graph\ngraph.run()\n"}])
def test_what_dygraph_code_calls_is_eager_although_its_script_picks_it_out_of_sight(tree, others):
    folder = tree({
        "command.py": "import sys, eager, graph\nvars(sys.modules[sys.argv[1]])['run']()\n",
        "noise.py": f"{HEADER}def add(x):\n    return fluid.layers.dropout(x, 0.5)\n",
        "blocks.py": "import noise\ndef block(x):\n    return noise.add(x)\n",
        "eager.py": f"{HEADER}import blocks\nclass Net(fluid.dygraph.Layer):\n    def forward(self, x):\n"
        "        return blocks.block(x)\ndef run():\n    with fluid.dygraph.guard():\n"
        "        net = Net()\n        net.eval()\n        net(hidden())\n",
        "graph.py": f"{HEADER}import blocks\ndef run():\n"
        "    blocks.block(fluid.data('x', [None]))\n    fluid.Executor()\n",
        **others,
    })  # fmt: skip
    plan(folder).apply()
    assert "fluid_compat.dropout(x, 0.5)" in (folder / "noise.py").read_text()


@pytest.mark.parametrize(
    "other",
    [
        "t = fluid.DistributeTranspiler()\n    t.transpile(0, None, hidden())\n    t.get_trainer_program()",
        "config = fluid.DistributeTranspilerConfig()\n    config.mode = 'collective'",
    ],
)
def test_a_transpiler_of_another_kind_is_marked_beside_one_for_nccl(other):
    migration = migrate_source(f"{HEADER}if hidden() != 'nccl2':\n    {other}\n")
    assert [finding.original_line for finding in migration.findings] == [4]


def test_each_branch_has_its_own_kind_of_transpiler():
    migration = migrate_source(
        f"{HEADER}if hidden():\n    config = fluid.DistributeTranspilerConfig()\n    config.mode = 'nccl2'\n"
        "else:\n    fluid.DistributeTranspiler().transpile(0, pservers='')\n"
    )
    assert "fluid_compat.DistributeTranspilerConfig()" in migration.text
    assert [finding.original_line for finding in migration.findings] == [7]


def test_programs_that_share_only_the_helper_module_stay_apart_in_a_second_run(tree):
    folder = tree({
        "train.py": f"{HEADER}fluid.optimizer.Adam()\nfluid.layers.lstm(hidden())\n",
        "words.py": "import paddle, scipy.misc\nprint(scipy.misc.imread('a.png'))\n",
        "rival.py": "import tensorflow, words\nprint(xrange(3))\n",
    })  # fmt: skip
    plan(folder).apply()
    assert "import fluid_compat" in (folder / "words.py").read_text()
    assert plan(folder).changes == ()


def test_a_layer_that_is_called_with_stars_still_shows_its_result():
    text = migrate_source(
        f"{HEADER}def conv(*args, **kwargs):\n    return fluid.layers.conv2d(*args, **kwargs)\n"
        "def best(x, **kwargs):\n    return fluid.layers.argmax(x, **kwargs)\n"
        "image, score = fluid.data('image', [None, 3, 8, 8]), fluid.data('score', [None])\n"
        "both = conv(image, 4, 1) + conv(image, 4, 3, padding=1)\nhalf = best(score) / 2\n"
    ).text
    assert "both = conv(image, 4, 1) + conv(image, 4, 3, padding=1)" in text
    assert "divide(best(score), 2)" in text


def test_an_inherited_method_that_is_called_on_a_class_gets_self_first():
    text = migrate_source(
        f"{HEADER}class Base:\n    def half(self, x):\n        return x / 2\nclass Middle(Base):\n    pass\n"
        "class Last(Middle):\n    def run(self):\n"
        "        return Middle.half(self, fluid.data('ids', [3], 'int64'))\n"
    ).text
    assert "divide(x, 2)" in text


def test_a_method_of_the_project_is_not_taken_for_that_of_a_program():
    text = migrate_source(
        f"{HEADER}class Table:\n    def list_vars(self):\n        return ['ab']\nfluid.CPUPlace()\n"
        "def initials(table):\n    return [name[0] for name in table.list_vars()]\n"
    ).text
    assert "[name[0] for" in text
