"""Migrations by the tool itself, of what needs a word of its own from the verifier."""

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
