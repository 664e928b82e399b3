"""`explain -`, on tracebacks that the real runtimes print."""

import json
import subprocess

import pytest
from ports import PROGRAMS, run_command

from paddle_migrate.explain.tracebacks import explain_traceback
from paddle_migrate.verify.runtimes.build import new_python, old_python


def test_each_mistake_gets_its_own_cause():
    done = subprocess.run([new_python(), PROGRAMS / "errors.py"], capture_output=True, text=True, check=True)
    explained = {cause: explain_traceback(text) for cause, text in json.loads(done.stdout).items()}
    assert len(explained) == 17
    assert {cause: text for cause, text in explained.items() if cause not in text} == {}


def test_the_line_that_built_a_failing_operator_is_found_under_the_cpp_stack():
    failed = subprocess.run([old_python(), PROGRAMS / "decoder/old.py"], capture_output=True, text=True)
    done = run_command("explain", "-", input=failed.stderr)
    assert done.returncode == 0
    assert "layers.reshape(alive, [-1, 2])" in done.stdout
    assert "Cause: The tensor is empty" in done.stdout


def test_nothing_pasted_is_a_bad_call():
    done = run_command("explain", "-", input="\n")
    assert (done.returncode, done.stdout) == (2, "")
    assert "no traceback" in done.stderr


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (
            "ImportError: cannot import name 'sequence_mask' from 'paddle.fluid.layers' (x.py)",
            "sequence_mask becomes",
        ),
        (
            "AttributeError: module 'paddle.fluid.dygraph' has no attribute 'load_dygraph'",
            "load_dygraph becomes",
        ),
        (
            "AttributeError: module 'paddle.fluid.layers' has no attribute 'multiclass_nms'",
            "multiclass_nms becomes",
        ),
        ("AttributeError: module 'paddle.base.layers' has no attribute 'fc'", "paddle.static.nn.fc"),
        ("ImportError: cannot import name 'FC' from 'paddle.fluid.dygraph.nn'", "FC becomes"),
        ("ImportError: cannot import name 'FC'", "before Paddle 1.7"),
        ("AttributeError: module 'paddle.fluid' has no attribute 'Trainer'", "before Paddle 1.7"),
        ("ModuleNotFoundError: No module named 'paddle.utils.plot'", "before Paddle 1.7"),
        ("AttributeError: 'Adam' object has no attribute 'current_step_lr'", "last_rate"),
        (
            "AttributeError: 'AdamW' object has no attribute '_append_decoupled_weight_decay'",
            "left in Paddle 2.4",
        ),
        (
            "should be one of [str, bytes, Variable]. but received : Value(define_op_name=pd_op.data",
            "Paddle 3",
        ),
        ("Import error, cannot find paddle.fluid and a module. Now, back to the basic cut", "was removed"),
        ("ValueError: 'begin_norm_axis' in Op(LayerNorm) should begreater than zero.", "batch axis"),
        ("ValueError: (InvalidArgument) The rank (2) of X shall be same as rank (1) of Y.", "atan2"),
        ("RuntimeError: Can't call main_program when full_graph=False.", "Pass it full_graph=True"),
        ("AttributeError: module 'paddle.base.libpaddle.pir.ops' has no attribute 'mul'", "_legacy_C_ops"),
        ("AttributeError: '_DataLoaderIterSingleProcess' object has no attribute 'next'", "next(iterator)"),
        ("ModuleNotFoundError: No module named 'pkg_resources'", "setuptools<81"),
        ("TypeError: Descriptors cannot be created directly.", "protobuf<3.21"),
        ("AttributeError: 'Clock' object has no attribute 'epoch'", "not Paddle's"),
        ("ImportError: cannot import name 'relu' from 'mine'", "not Paddle's"),
    ],
)
def test_a_missing_name_is_answered_from_the_rules(error, words):
    assert words in explain_traceback(error)


@pytest.mark.parametrize(
    "frame",
    [
        '  File "/env/lib/python3.9/site-packages/LAC/lac.py", line 26, in <module>',
        '  File "C:\\env\\Lib\\site-packages\\LAC\\lac.py", line 26, in <module>',
        "File ~/env/lib/python3.9/site-packages/LAC/lac.py:26",
        "/env/lib/python3.7/dist-packages/LAC/lac.py in <module>",
    ],
)
def test_an_error_inside_an_installed_package_gets_the_command(frame):
    own, error = (
        '  File "main.py", line 1, in <module>',
        "ModuleNotFoundError: No module named 'paddle.fluid'",
    )
    assert "    paddle-migrate --package LAC\n" in explain_traceback("\n".join([own, frame, error]))
    assert "--package" not in explain_traceback("\n".join([frame, own, error]))
    assert "--package" not in explain_traceback("\n".join([own, frame, "KeyError: 'a'"]))
