"""One fault for each thing that is compared, and each way in which agreement would prove nothing."""

import runpy

import pytest
from ports import MUTATION

from paddle_migrate import plan, verify
from paddle_migrate.transforms.compat.helper_module import HEADER

FAULTS = runpy.run_path(str(MUTATION / "faults.py"))["FAULTS"]


def test_each_fault_of_the_benchmark_fits_its_port():
    for pair, faults in FAULTS.items():
        source = (MUTATION / "pairs" / pair / "new/main.py").read_text()
        assert [fault.kind for fault in faults if source.count(fault.right) != 1] == []


@pytest.mark.parametrize(
    ("pair", "kinds"),
    [
        ("segmenter", {"MSRA as a normal draw": "initializer", "batch norm momentum": "statistics"}),
        ("segmenter", {"far schedule boundary": "schedule"}),
        ("attention", {"layer norm epsilon": "forward", "clipping lost, bound not reached": "update"}),
        ("classifier", {"dropout stays on in evaluation": "evaluation"}),
        ("gan", {"one network's gradients pile up": "gradient"}),
        ("sequences", {"stop_gradient lost": "gradient"}),
        ("recurrent", {"to_tensor cuts the gradient": "gradient"}),
        ("loader", {"labels shifted": "data"}),
        ("inference", {"int32 sum becomes int64": "forward"}),
    ],
    ids=lambda value: value if isinstance(value, str) else " and ".join(value),
)
def test_a_fault_is_found_by_the_check_that_is_meant_for_it(port, pair, kinds):
    ported, faults = port(pair), {kinds[fault.kind]: fault for fault in FAULTS[pair] if fault.kind in kinds}
    source = ported.new.read_text()
    for fault in faults.values():
        ported.edit(fault.right, fault.wrong)
    found = {divergence.kind: divergence.location for divergence in ported.verify(steps=5).divergences}
    assert found.keys() == set(kinds.values())
    for kind, fault in faults.items():
        edited = source.partition(fault.right)[0].count("\n") + 1
        assert fault.blamed in found[kind].source if fault.blamed else found[kind].line == edited


def test_a_shuffled_reader_for_the_gpu_equals_its_dygraph_loader_on_the_cpu(port):
    result = port("loader").verify(steps=5)
    assert (result.verdict, result.devices) == ("same", {"old": "cpu", "new": "cpu"}), result.reason
    assert any("shuffling was turned off" in note for note in result.notes)


def test_data_that_no_seed_reaches_is_fed_across_by_name_and_said_to_be_uncompared(port):
    unseeded = "np.random.seed(int.from_bytes(__import__('os').urandom(4), 'big'))\nVOCAB, DIM,"
    pair = port("same_static_to_dygraph").edit_both("VOCAB, DIM, L", f"{unseeded} L")
    # An input with the shape of the labels, which is fed before them and used after them.
    pair.edit("logits, label))", 'logits, label) * fluid.data("share", [None, 1], "int64"))', ["old"])
    pair.edit('"label": target', '"share": ids[:, 1:2], "label": target', ["old"])
    pair.edit(
        "loss = F.cross_entropy(model(paddle.to_tensor(ids)), paddle.to_tensor(target))",
        "label, share = paddle.to_tensor(target), paddle.to_tensor(ids[:, 1:2])\n"
        '    label.name, share.name = "label", "share"\n'
        "    losses = F.softmax_with_cross_entropy(model(paddle.to_tensor(ids)), label)\n"
        "    loss = paddle.mean(losses * share.astype('float32'))",
    )
    result = pair.verify()
    assert result.verdict == "same", result.reason
    assert result.uncompared[0].startswith("the data pipelines")


def test_a_float32_cosine_in_the_graph_equals_a_scheduler_that_the_optimizer_steps(port):
    pair = port("same_static_to_dygraph")
    pair.edit("learning_rate=0.1", "fluid.layers.cosine_decay(0.1, 3, 5)", ["old"])
    stepping = """class Stepping(paddle.optimizer.Momentum):
    def _create_global_learning_rate(self):
        super()._create_global_learning_rate()
        self._learning_rate.step()
rate = paddle.optimizer.lr.LambdaDecay(0.1, lambda n: float(np.cos(n // 3 * np.pi / 5) + 1) / 2)
opt = Stepping(rate"""
    result = pair.edit("opt = paddle.optimizer.Momentum(learning_rate=0.1", stepping).verify()
    assert result.verdict == "same", result.reason
    assert not any("only its first steps count" in note for note in result.notes)


def test_a_wider_tolerance_admits_a_small_fault(port):
    result = port("differ_activation_slope").verify(rtol=0.5, steps=2)
    assert (result.verdict, result.steps) == ("same", 2), result.reason


def test_a_generated_helper_is_blamed_on_the_line_that_calls_it(port):
    pair = port("differ_activation_slope")
    (pair.new.parent / "fluid_compat.py").write_text(
        HEADER + "from paddle.nn.functional import relu as _relu\n\ndef leaky(x):\n    return _relu(x)\n"
    )
    result = pair.edit("F.leaky_relu(h)", "__import__('fluid_compat').leaky(h)").verify()
    location = result.divergences[0].location
    assert (location.file, location.line) == (str(pair.new), 14)


@pytest.mark.parametrize(
    ("before", "after", "sides", "reason"),
    [
        ("range(25)", "range(0)", ("old", "new"), "nothing was captured"),
        ("np.random.randn(12,", "np.nan * np.random.randn(12,", ("old", "new"), "NaN"),
        ("net(img)", "net(img) * 0", ("old", "new"), "gradients are all zero"),
    ],
)
def test_empty_agreement_is_not_verified(port, before, after, sides, reason):
    result = port("same_dygraph").edit(before, after, sides).verify()
    assert (result.verdict, result.exit_code) == ("not verified", 2)
    assert reason in result.reason


def test_a_parameter_that_only_one_side_has_is_a_difference(port):
    result = port("same_dygraph").edit("Linear(20, 4)", "Linear(20, 5)").verify(steps=1)
    assert (result.verdict, result.divergences[0].kind) == ("differs", "parameter")


SUMS = """
import numpy as np
import paddle
{setup}
x = {tensor}(np.full({shape}, 0.1, "float32"))
print(({total}(x{axes}) * 2).numpy())
print(({total}(x{axes}) * {factor}).numpy())
"""


def verified_sums(tree, shape, axes=""):
    """The first of the two is right, and the second is 1% off."""
    old = {
        "setup": "paddle.fluid.enable_dygraph()",
        "tensor": "paddle.fluid.dygraph.to_variable",
        "total": "paddle.fluid.layers.reduce_sum",
        "factor": 3,
    }
    new = {"setup": "", "tensor": "paddle.to_tensor", "total": "paddle.sum", "factor": 3.03}
    tree(
        {
            name: SUMS.format(shape=shape, axes=axes, **side)
            for name, side in (("old.py", old), ("new.py", new))
        }
    )
    return verify("old.py", "new.py", device="cpu")


def test_the_error_of_a_long_sum_on_1_8_is_allowed_for_and_no_more(tree):
    (found,) = verified_sums(tree, (1000, 1000)).divergences
    assert "3.03" in found.location.source


GROUP_NORM = """
import numpy as np
import paddle.fluid as fluid

x = fluid.data("x", [1, 2, 240, 320])
normed = fluid.layers.group_norm(x, 1)
shifted = normed * fluid.layers.create_parameter([1], "float32") + normed * 3
loss = fluid.layers.mean(fluid.layers.relu(shifted - 1) * fluid.layers.sin(x * 1000))
fluid.optimizer.SGD(0.1).minimize(loss)
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
pixels = np.random.RandomState(0).rand(1, 2, 240, 320).astype("float32")
exe.run(feed={"x": pixels + 1}, fetch_list=[loss])
"""


def test_so_is_that_of_the_sums_in_group_norm_and_the_relus_that_it_flips(tree, cli):
    tree({"main.py": GROUP_NORM})
    run = cli(".", "--verify", "main.py", "--device", "cpu")
    assert run.status == 0, run.err


WITH_A_CUT_GRADIENT = """
import numpy as np
import paddle.fluid as fluid

x = fluid.data("x", [1, 3, 96, 96])
features = fluid.layers.relu(fluid.layers.group_norm(fluid.layers.conv2d(x, 16, 1), 4))
side = features * 0.01
side.stop_gradient = False
loss = fluid.layers.mean(fluid.layers.square(features + side))
fluid.optimizer.SGD(0.1).minimize(loss)
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
exe.run(feed={"x": np.random.RandomState(0).rand(1, 3, 96, 96).astype("float32")}, fetch_list=[loss])
"""


def test_flips_do_not_excuse_a_gradient_that_they_hardly_move(tree, cli):
    script = tree({"main.py": WITH_A_CUT_GRADIENT}) / "main.py"
    cli(".")
    script.write_text(script.read_text().replace("stop_gradient = False", "stop_gradient = True"))
    assert [found.kind for found in verify("main.py", device="cpu").divergences] == ["gradient"]


def test_a_reduction_that_1_8_gets_wrong_is_named_and_what_follows_is_compared(tree):
    result = verified_sums(tree, (2, 3, 4, 5, 6), ", [1, 2, 3, 4]")
    assert "3.03" in result.divergences[0].location.source
    assert any("more than four axes" in note for note in result.notes)


TESTED_BETWEEN_UPDATES = """
import numpy as np
import paddle.fluid as fluid

x = fluid.data("x", [None, 1000])
weight = fluid.layers.create_parameter([1], "float32", default_initializer=fluid.initializer.Constant(1))
loss = fluid.layers.reduce_sum(x * weight) * 1e-5
test = fluid.default_main_program().clone(for_test=True)
fluid.optimizer.SGD(0.01).minimize(loss)
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for _ in range(3):
    exe.run(feed={"x": np.full((500, 1000), 0.1, "float32")}, fetch_list=[loss])
    for _ in range(9):
        exe.run(test, feed={"x": np.ones((1, 1000), "float32")}, fetch_list=[loss])
"""


def test_rounding_is_still_allowed_for_after_a_test_loop(tree):
    folder = tree({"old/main.py": TESTED_BETWEEN_UPDATES})
    plan(folder / "old").write_copy(folder / "new")
    result = verify(folder / "old/main.py", folder / "new/main.py", device="cpu", steps=3)
    assert result.verdict == "same", result.divergences
