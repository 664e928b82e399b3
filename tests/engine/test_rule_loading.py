"""What a rule's author is told, and what a rule means where it says nothing."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import paddle_migrate
from paddle_migrate import RuleError, call, form, migrate_source, moved, transforms


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: moved("layers.no_such_thing", "paddle.tanh"), "1.8.5 has no"),
        (lambda: moved("layers.tanh", "paddle.no_such_thing"), "2.6.2 lacks"),
        (lambda: moved("layers.tanh", "fluid_compat.no_such_thing"), "compat/runtime lacks"),
        (lambda: moved("layers.tanh", "paddle.tanh", gievs=None), "no detail `gievs`"),
        (lambda: moved("layers.tanh", "paddle.tanh", former_keywords={"input": "y"}), "no parameter `y`"),
        (lambda: moved("layers.leaky_relu", "F.leaky_relu"), "other defaults"),
        (lambda: call("layers.tanh", "paddle.tanh(y, name=name)"), "no parameter"),
        (lambda: call("layers.tanh", "paddle.tanh(x, label=name)"), "wrongly"),
        (
            lambda: call("layers.leaky_relu", "F.leaky_relu(x, name=name)"),
            "`alpha` is neither used nor dropped",
        ),
    ],
)
def test_a_wrong_rule_fails_on_load(make, message):
    with pytest.raises(RuleError, match=message):
        make()


def test_a_wrong_rule_names_its_line():
    with pytest.raises(RuleError, match=rf"test_rule_loading.py:{sys._getframe().f_lineno + 1}: "):
        call("layers.relu", form("F.relu(x"))


def test_two_rules_for_one_api_name_both_places():
    first = moved("layers.relu", "F.relu")
    second = moved("layers.relu", "F.relu")
    with pytest.raises(RuleError) as raised:
        migrate_source("", rules=[first, second])
    assert first.place != second.place
    assert first.place in str(raised.value) and second.place in str(raised.value)


def test_a_broken_built_in_rule_is_an_error_that_leaves_version_working(tmp_path):
    package = shutil.copytree(Path(paddle_migrate.__file__).parent, tmp_path / "paddle_migrate")
    shutil.copytree(Path(transforms.__file__).parent, package / "transforms", dirs_exist_ok=True)
    (package / "transforms/rules/mine.py").write_text(
        "from ..engine.rule import moved\nRULES = [moved('layers.relu', 'F.relu')]\n"
    )
    (tmp_path / "net.py").write_text("import paddle.fluid\n")
    version, rewrite = (
        subprocess.run(
            [sys.executable, "-m", "paddle_migrate", word], cwd=tmp_path, capture_output=True, text=True
        )
        for word in ("--version", "net.py")
    )
    assert (version.returncode, rewrite.returncode) == (0, 2)
    assert "mine.py:2" in rewrite.stderr and "activations.py:" in rewrite.stderr


def test_a_rule_without_a_mode_does_not_switch_to_static_mode():
    rule = call("core.is_compiled_with_brpc", "False", parameters="")
    text = migrate_source(
        "from paddle import fluid\nprint(fluid.core.is_compiled_with_brpc())\n", rules=[rule]
    ).text
    assert text.strip() == "print(False)"


@pytest.mark.parametrize(("api", "new"), [(None, "paddle.abs(x)"), ("layers.abs", ["paddle.abs(x)"])])
def test_a_rule_is_made_of_strings(api, new):
    with pytest.raises(RuleError, match="string"):
        call(api, new)
