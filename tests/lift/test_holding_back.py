"""What cannot be lifted with certainty is the static migration, with one more comment that says why."""

import textwrap

import pytest

import paddle_migrate

SCRIPT = """\
import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers

{before}
x = fluid.data("x", [None, 4]{options})
hidden = layers.fc(x, 4)
{graph}
loss = layers.mean(hidden)
{optimizer}
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for step in range(3):
    {run}
{after}
"""
USUAL = {
    "before": "",
    "options": "",
    "graph": "",
    "optimizer": "fluid.optimizer.SGD(0.1).minimize(loss)",
    "run": 'exe.run(feed={"x": np.ones((2, 4), "float32")}, fetch_list=[loss])',
    "after": "",
}
HELD = {
    "LoD sequences": {"options": ", lod_level=1"},
    "control flow": {"graph": "hidden = layers.cond(layers.mean(x) > 0, lambda: hidden, lambda: -hidden)"},
    "scope of variables": {"after": 'print(fluid.global_scope().find_var("fc_0.w_0"))'},
    "exported graph": {"after": 'fluid.io.save_inference_model("out", ["x"], [hidden], exe)'},
    "only a name in the graph": {"run": 'exe.run(feed={"x": 0}, fetch_list=["fc_0.w_0"])'},
    "no input of its program": {"run": 'exe.run(feed={"x": 0, "fc_0.b_0": 1}, fetch_list=[loss])'},
    "back to their start": {"after": "exe.run(fluid.default_startup_program())"},
    "several optimizers": {"optimizer": "fluid.optimizer.SGD(1).minimize(loss)\n" * 2},
    "chooses parameters": {"optimizer": 'fluid.optimizer.SGD(1).minimize(loss, parameter_list=["fc_0.b_0"])'},
    "`rate` is used in a way": {
        "optimizer": "rate = layers.noam_decay(4, 2)\nfluid.optimizer.SGD(rate * 2).minimize(loss)"
    },
    "keeps state": {"graph": 'hidden += layers.create_global_var([1], 1.0, "float32", persistable=True)'},
    "belongs to a variable": {"graph": 'hidden = layers.fc(hidden, 4, param_attr=hidden.name + "_w")'},
    "size that the graph left open": {"graph": "if hidden.shape[0] > 0:\n    hidden = layers.fc(hidden, 4)"},
    "is not in this run": {"before": "import other_package", "graph": "hidden = other_package.block(hidden)"},
    "is changed afterwards": {"before": "step = 2", "graph": "hidden = hidden * step"},
    "changed after the graph is built": {
        "before": "step = 2\ndef scaled(x):\n    return layers.fc(x, 4) * step",
        "graph": "hidden = scaled(hidden)",
    },
    "would do so on every step": {
        "before": "n = 0\ndef deeper(x):\n    global n\n    n += 1\n    return layers.fc(x, n)",
        "graph": "hidden = deeper(hidden)",
    },
    "only a graph takes back": {
        "before": "FROZEN = True",
        "graph": "first = hidden\nhidden = layers.fc(first, 4)\nif FROZEN:\n    first.stop_gradient = True",
    },
    "sparse gradients": {"optimizer": "fluid.optimizer.Adam(lazy_mode=True).minimize(loss)"},
    "only a graph allows": {"after": "print(hidden.block)"},
    "cannot become the optimizer's": {
        "before": "fluid.clip.set_gradient_clip(fluid.clip.GradientClipByValue(1))"
    },
}


def script(**parts):
    return SCRIPT.format(**{**USUAL, **parts})


def lift(text):
    return paddle_migrate.migrate_source(textwrap.dedent(text), to="dygraph")


def test_the_usual_script_is_lifted():
    lifted = lift(script())
    assert lifted.findings == ()
    assert "self.hidden = nn.Linear(4, 4)" in lifted.text
    assert lifted.helpers is None


@pytest.mark.parametrize("reason", HELD)
def test_the_static_program_stays_with_its_reason(reason):
    text = script(**HELD[reason])
    lifted, static = lift(text), paddle_migrate.migrate_source(text)
    (finding,) = [finding for finding in lifted.findings if finding.kind == "todo"]
    assert reason in finding.message
    lines = lifted.text.splitlines(keepends=True)
    assert finding.message in lines.pop(finding.line - 2)
    assert ("".join(lines), lifted.helpers) == (static.text, static.helpers)


def test_a_mark_stands_once_and_goes_with_its_cause(tree):
    folder = tree({"main.py": script(**HELD["scope of variables"])})
    paddle_migrate.plan(folder, to="dygraph").apply()
    again = paddle_migrate.plan(folder, to="dygraph")
    assert (again.changes, len(again.findings), again.exit_code) == ((), 1, 1)
    lines = (folder / "main.py").read_text().splitlines(keepends=True)
    (folder / "main.py").write_text("".join(line for line in lines if "find_var" not in line))
    paddle_migrate.plan(folder, to="dygraph").apply()
    assert "TODO" not in (folder / "main.py").read_text()
    assert "def train_step(x):" in (folder / "main.py").read_text()


def test_scripts_that_share_a_model_are_lifted_together_or_not_at_all(tree):
    uses = {"before": "from net import block", "graph": "hidden = block(hidden)"}
    net = "import paddle.fluid as fluid\n\ndef block(x):\n    return fluid.layers.fc(x, 4)\n"
    folder = tree(
        {
            "net.py": net,
            "train.py": script(**uses),
            "export.py": script(**uses, **HELD["exported graph"]),
            "alone.py": script(),
        }
    )
    paddle_migrate.plan(folder, to="dygraph").apply()
    assert "paddle.static.nn.fc" in (folder / "net.py").read_text()
    assert "enable_static" in (folder / "train.py").read_text()
    assert "enable_static" not in (folder / "alone.py").read_text()


def test_a_checkpoint_that_a_static_script_reads_keeps_its_format(tree):
    reader = script(
        before='FOLDER = "out"', after="fluid.io.load_persistables(exe, FOLDER)\nprint(hidden.block)"
    )
    folder = tree(
        {"train.py": script(after='fluid.io.save_persistables(exe, "out")'), "inspect_it.py": reader}
    )
    plan = paddle_migrate.plan(folder, to="dygraph")
    plan.apply()
    assert "save_persistables" in (folder / "train.py").read_text()
    assert any("may read this checkpoint" in finding.message for finding in plan.findings)


def test_a_clip_before_minimize_goes_to_the_optimizer():
    clip = "fluid.clip.set_gradient_clip(fluid.clip.GradientClipByValue(1))"
    lifted = lift(script(optimizer=f"{clip}\n{USUAL['optimizer']}"))
    assert "grad_clip=paddle.nn.ClipGradByValue(1)" in lifted.text
    assert "set_gradient_clip" not in lifted.text


def test_a_late_stop_gradient_moves_before_the_uses():
    lines = lift(
        script(graph="first = hidden\nhidden = layers.fc(first, 4)\nfirst.stop_gradient = True")
    ).text.split()
    assert lines.index("first.stop_gradient") == lines.index("first") + 3


@pytest.mark.parametrize(
    ("layer", "todos"), [("fluid.layers.fc(x, 4)", 1), ('fluid.layers.fc(x, 4, name="extra")', 0)]
)
def test_an_unnamed_layer_under_a_varying_branch_is_marked(layer, todos):
    lifted = lift(f"""\
        import paddle.fluid as fluid

        def head(x, is_train):
            if is_train:
                x = {layer}
            if x.shape[1] != 2:
                x = fluid.layers.fc(x, 2)
            return x
        """)
    marked = [lifted.text.splitlines()[f.line - 1].strip() for f in lifted.findings if f.kind == "todo"]
    assert marked == ["if is_train:"] * todos
    assert "class Head(fluid_compat.LazyLayer):" in lifted.text
