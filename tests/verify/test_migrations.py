"""Migrations by the tool itself, of what needs a word of its own from the verifier."""

import json

SPARSE = """
    import numpy as np
    import paddle.fluid as fluid
    ids = fluid.data("ids", [None], "int64")
    loss = fluid.layers.mean(fluid.layers.tanh(fluid.embedding(ids, [5, 3], is_sparse=True))) * 0.01
    fluid.optimizer.Adam(0.1, epsilon=1e-3).minimize(loss)
    exe = fluid.Executor(fluid.CPUPlace())
    exe.run(fluid.default_startup_program())
    for step in range(5):
        exe.run(feed={"ids": np.array([step, 1])}, fetch_list=[loss])
"""


def test_adam_on_a_sparse_gradient_is_the_same(tree, cli):
    tree({"train.py": SPARSE})
    run = cli(".", "--verify", "train.py")
    assert run.status == 0, run.err


def test_a_notebook_is_verified_and_its_fault_is_placed_in_a_cell(tree, cli):
    sources = [
        "%matplotlib inline\nimport numpy as np\nimport paddle.fluid as fluid",
        "!echo never run > ran\nx = fluid.data('x', [2, 3])\ny = fluid.layers.leaky_relu(x)",
        "%time fluid.Executor(fluid.CPUPlace()).run(feed={'x': -np.ones((2, 3), 'float32')}, fetch_list=[y])",
    ]
    cells = [{"cell_type": "code", "source": source} for source in sources]
    file = tree({"n.ipynb": json.dumps({"cells": cells})}) / "n.ipynb"
    run = cli(".", "--verify", "n.ipynb")
    assert run.status == 0, run.err
    file.write_text(file.read_text().replace("0.02", "0.01"))
    run = cli("verify", "n.ipynb")
    assert (run.status, run.err.splitlines()[-1]) == (1, "differs: first at n.ipynb:cell 2:3")
