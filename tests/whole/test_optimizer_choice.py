"""Which class an optimizer or a clip becomes. tests/rules compares their numbers."""

import pytest

import paddle_migrate

HEADER = "import paddle.fluid as fluid\n\n"
FOR_2 = "import paddle\n\npaddle.enable_static()\nx = paddle.static.data('x', [1])\npaddle.nn.Linear(1, 1)\n"
MOMENTUM = "fluid.optimizer.Momentum(0.1, 0.9, regularization=fluid.regularizer.L2Decay(0.1))"
CLIPPED = "fluid.optimizer.SGD(0.1, grad_clip=fluid.clip.GradientClipByGlobalNorm(1.0))"


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("fluid.optimizer.Adam(0.1).minimize(loss)", "fluid_compat.Adam("),
        ("class Own(fluid.optimizer.Adam): pass", "fluid_compat.AdamOptimizer"),
        (f"{FOR_2}fluid.optimizer.Adam(0.1).minimize(loss)", "paddle.optimizer.Adam("),
        (f"{FOR_2}class Own(fluid.optimizer.Adam): pass", "fluid_compat.StockAdamOptimizer"),
        (f"{MOMENTUM}.minimize(loss)", "paddle.optimizer.Momentum("),
        (f"fluid.embedding(x, [9, 3], is_sparse=sparse)\n{MOMENTUM}", "fluid_compat.Momentum("),
        (f"fluid.embedding(x, [9, 3], is_sparse=False)\n{MOMENTUM}", "paddle.optimizer.Momentum("),
        (f"{CLIPPED}.minimize(loss)  # w@GRAD", "paddle.nn.ClipGradByGlobalNorm("),
        (f"{CLIPPED}.minimize(loss)\nfetch = 'w@GRAD'", "fluid_compat.ClipCopiesByGlobalNorm("),
    ],
)
def test_the_plain_class_is_written_where_it_is_exact(code, expected):
    migrated = paddle_migrate.migrate_source(f"{HEADER}{code}\n")
    assert expected in migrated.text
    assert migrated.findings == ()


@pytest.mark.parametrize(
    ("flags", "setting", "is_stock"),
    [(["--stock-adam"], "false", True), ([], "true", True), (["--no-stock-adam"], "true", False)],
)
def test_the_stock_adam_can_be_asked_for(cli, tree, flags, setting, is_stock):
    folder = tree(
        {
            "train.py": f"{HEADER}fluid.optimizer.Adam(0.1).minimize(loss)\n",
            "pyproject.toml": f"[tool.paddle-migrate]\nstock-adam = {setting}\n",
        }
    )
    done = cli(folder, *flags)
    assert done.status == 0
    assert ("paddle.optimizer.Adam(0.1)" in (folder / "train.py").read_text()) == is_stock
    assert ("epsilon" in done.err) == is_stock
