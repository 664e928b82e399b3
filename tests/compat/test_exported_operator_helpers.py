"""paddle.jit.save rewrites the helpers that a Layer calls, and the result must not change."""

import subprocess
from pathlib import Path

import pytest

import paddle_migrate
from paddle_migrate.verify.runtimes.build import new_python, paddle3_python

DRIVER = """
import numpy as np
import paddle
import model

inputs = paddle.arange(8.0).reshape([2, 4]), paddle.to_tensor([-7, 7, 5])
specs = [paddle.static.InputSpec([None, 4], "float32"), paddle.static.InputSpec([None], "int64")]
for kind in (model.Integers, model.Picking, model.Summing):
    eager = kind()(*inputs)
    paddle.jit.save(kind(), kind.__name__, input_spec=specs)
    for before, after in zip(eager, paddle.jit.load(kind.__name__)(*inputs), strict=True):
        assert (before.shape, before.dtype) == (after.shape, after.dtype), (before, after)
        np.testing.assert_allclose(before.numpy(), after.numpy(), rtol=1e-6)
"""


@pytest.mark.parametrize("python", [new_python, paddle3_python])
def test_an_exported_layer_gives_what_it_gave_eagerly(python, tmp_path):
    source = (Path(__file__).parent / "programs" / "operator_helpers.py").read_text("utf-8")
    migrated = paddle_migrate.migrate_source(source)
    for helper in ("divide", "remainder", "operate", "iterable", "strided_slice", "reduce_any_rows", "pool"):
        assert f"fluid_compat.{helper}(" in migrated.text
    for name, text in {"model": migrated.text, "fluid_compat": migrated.helpers, "export": DRIVER}.items():
        (tmp_path / f"{name}.py").write_text(text, "utf-8")
    done = subprocess.run(
        [python(), "-W", "ignore", "export.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-3000:]
