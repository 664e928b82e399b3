"""Scripts are compared to their last line: late steps, printed numbers, files, and how they end."""

import json
import runpy

import pytest
from ports import MUTATION, NEW, OLD, STEP, TRAIN, run_command

from paddle_migrate import plan, verify
from paddle_migrate.transforms.compat.helper_module import HEADER
from paddle_migrate.verify import runner

FAULTS = runpy.run_path(str(MUTATION / "faults.py"))["FAULTS"]

TWO_DEVICES = """
import os
import numpy as np
import paddle.fluid as fluid
os.environ["CPU_NUM"] = "2"
ids = fluid.data("ids", [None, 1], "int64")
hidden = fluid.layers.batch_norm(fluid.layers.embedding(ids, [9, 3], is_sparse=True))
loss = fluid.layers.reduce_sum(fluid.layers.square(fluid.layers.fc(hidden, 1) - 1))
fluid.optimizer.SGD(fluid.layers.exponential_decay(0.01, 2, 0.5)).minimize(loss)
executor = fluid.Executor(fluid.CPUPlace())
executor.run(fluid.default_startup_program())
program = fluid.CompiledProgram(fluid.default_main_program()).with_data_parallel(loss.name)
for _ in range(3):
    print(executor.run(program, {"ids": np.random.randint(0, 9, (8, 1))}, [loss.name]))
"""


@pytest.fixture
def small_budget(monkeypatch):
    monkeypatch.setattr(runner, "_BUDGET_OF_TENSORS", 10)


@pytest.mark.parametrize(
    ("pair", "name", "kind"),
    [
        ("phases", "eval() lost", "forward"),
        ("phases", "second optimizer's rate", "schedule"),
        ("averages", "checkpoint lacks statistics", "checkpoint"),
    ],
)
def test_a_late_fault_is_found_at_its_line(port, pair, name, kind):
    (fault,) = [fault for fault in FAULTS[pair] if fault.kind == name]
    first = port(pair).edit(fault.right, fault.wrong).verify().divergences[0]
    assert first.kind == kind
    assert (fault.blamed or fault.wrong) in first.location.source


def test_a_million_steps_reach_the_export_and_say_what_was_cut(port, small_budget):
    result = port("marathon").verify()
    assert (result.verdict, result.finished) == ("same", True), result.reason
    assert [cut.length for cut in result.cuts] == [1000, None, None]
    assert {"printed", "checkpoint", "export", "file"} <= {row.kind for row in result.rows}
    assert result.coverage.not_run == ()


PY_READER = """
import numpy as np
import paddle.fluid as fluid
reader = fluid.layers.py_reader(4, [[-1, 2]], ["float32"])
fluid.optimizer.SGD(0.1).minimize(fluid.layers.mean(fluid.layers.fc(fluid.layers.read_file(reader), 1)))
reader.decorate_tensor_provider(lambda: ([np.random.rand(3, 2).astype("float32")] for _ in range(999)))
executor = fluid.Executor(fluid.CPUPlace())
executor.run(fluid.default_startup_program())
for _ in range(99):
    reader.start()
    try:
        while True:
            executor.run()
    except fluid.core.EOFException:
        reader.reset()
"""


def test_a_py_reader_that_was_cut_serves_the_next_epoch(tree, small_budget):
    plan(tree({"main.py": PY_READER})).apply()
    result = verify("main.py", device="cpu")
    assert (result.verdict, result.finished) == ("same", True), result.reason
    assert [(cut.rounds, cut.length) for cut in result.cuts] == [(2, 99), (4, None)]


READ_AHEAD = """
import time
import numpy as np
import paddle.fluid as fluid
x, read = fluid.data("x", [None, 2]), []
loader = fluid.io.DataLoader.from_generator([x], 20, iterable=False)
loss = fluid.layers.mean(fluid.layers.fc(x, 1))
fluid.optimizer.SGD(0.1).minimize(loss)
loader.set_batch_generator(lambda: (read.append(1) or [np.ones((3, 2), "float32")] for _ in range(9)))
executor = fluid.Executor(fluid.CPUPlace())
executor.run(fluid.default_startup_program())
loader.start()
time.sleep(0.3)
for _ in range(2):
    print("loss", executor.run(fetch_list=[loss]), "progress", len(read))
"""


def test_neither_a_loaders_read_ahead_nor_a_helper_module_of_another_name_is_compared(tree):
    plan(tree({"main.py": READ_AHEAD}), to="dygraph", helpers="compat").apply()
    result = verify("main.py", device="cpu")
    assert result.verdict == "same", result.reason
    assert any("were left out" in note for note in result.notes)
    locations = [*(row.location for row in result.rows), *result.coverage.not_run]
    assert {location.file for location in locations if location} == {"main.py"}


def test_loops_of_another_form_are_cut_alike_without_the_jump(verified, small_budget):
    result = verified(f"for step in range(10**6): {STEP}", f"for step in iter(int, 1): {STEP}")
    assert (result.verdict, result.finished, len(result.cuts)) == ("same", True, 1), result.reason


def test_a_cut_loop_of_another_length_differs(verified, small_budget):
    result = verified(*(f"for step in range({count}): {STEP}" for count in (2000, 1000)))
    assert "has 1,000 rounds, and had 2,000" in result.reason


def test_times_and_process_numbers_are_no_results(verified):
    script = """
class Timer:
    now = time.time
started = Timer().now()
loss = train(np.ones((2, 3)))
print(datetime.datetime.now(), os.getpid(), "loss", loss, "in", time.time() - started, net.bias)
open(time.strftime("%H%M%S") + f"-{os.getpid()}.txt", "w").write(f"{loss} at {time.time()}")
"""
    result = verified(script, script.replace("loss = ", "time.time()\nloss = "))
    assert result.verdict == "same", result.reason
    assert {row.kind for row in result.rows} >= {"printed", "file"}


def test_what_follows_the_training_is_compared(verified):
    old = """
np.savez("a", x=[1.0, 2])
open("score.txt", "w").write("0.51")
pickle.dump({"a": 0.5, "b": 2}, open("scores", "wb"))
np.savetxt("with time.txt", [0.5, 0.9, os.getpid()])
np.savetxt("right.txt", [0.5, os.getpid()])
sys.exit(3)
"""
    new = """
np.savez("a", x=[1.0, 3])
np.savetxt("with time.txt", [0.5, 0.1, os.getpid()])
np.savetxt("right.txt", [0.5, os.getpid()])
"""
    result = verified(STEP + old, STEP + new)
    ending, file = (found.message for found in result.divergences)
    assert "exits with status 0, and did with 3" in ending
    assert file == "a.npz differs by 3.2e-01 in x"
    differing = {row.name for row in result.rows if not row.agrees}
    assert differing == {"a.npz", "score.txt", "scores", "with time.txt"}


def test_what_a_helper_reads_for_itself_is_not_taken_for_a_result(verified, tree):
    tree({"new/fluid_compat.py": HEADER + "def length(tensor):\n    return int(tensor + 1)\n"})
    count = f"{STEP}\ncount = tensor(np.ones(1, 'float32')) * 3\n"
    in_helper = "import fluid_compat\nfluid_compat.length(tensor(np.array([2])))"
    result = verified(count + "count.numpy()", count + in_helper)
    assert result.verdict == "same", result.reason


def test_a_module_of_the_users_that_has_the_helper_modules_name_is_compared(verified, tree):
    tree({"old/fluid_compat.py": "print('score', 0.25)", "new/fluid_compat.py": "print('score', 0.75)"})
    script = f"{STEP}\nimport fluid_compat"
    result = verified(script, script)
    assert result.verdict == "differs", result.reason


def test_an_old_script_that_fails_late_is_not_verified_even_if_the_port_reorders_its_layers(verified):
    script = """
left, right = type(net)(4, 4), type(net)(4, 4)
for _ in range(7): train(np.ones((2, 3)), lambda y: ({})[0][0])
open("absent")
"""
    result = verified(script.format("left(y) + right(y) * 2"), script.format("right(y) * 2 + left(y)"))
    assert result.verdict == "not verified", result.reason
    assert (result.failure.side, result.steps) == ("old", 7)


@pytest.mark.parametrize(("more", "verdict"), [("", "same"), ("paddle.absent()\n", "not verified")])
def test_a_failure_after_a_cut_excuses_only_the_same_failure(verified, small_budget, more, verdict):
    loop, rest = f"losses = [{STEP} for _ in range(99)]\n", "last = 98\nprint(losses[last])"
    result = verified(loop + rest, loop + more + rest)
    assert (result.verdict, result.finished) == (verdict, False), result.reason


def test_a_gradient_that_is_slightly_wrong_at_one_step_differs(verified):
    script = """
def loss_of(y):
    each = y * y
    return (each + (each - each.detach()) * ({} * (step == 6)))[0][0]
for step in range(9): train(np.eye(3), loss_of)
"""
    assert "at step 7, the gradient" in verified(script.format(0.0), script.format(0.02)).reason


def test_a_few_elements_that_the_script_sets_in_a_random_draw_are_compared(verified):
    script = """
second = type(net)(4, 5)
third, table = type(net)(5, 6), {}
for layer, row in (net, 0), (second, {}), (third, {}), (table, {}):
    weights = layer.weight.numpy()
    weights[row] = 0
    layer.weight.set_value(weights)
train(np.eye(3), lambda y: third(second(y * table(tensor(np.array([0, 1, 2], "int64")))))[0][0])
"""
    old = script.format("fluid.dygraph.Embedding([9, 4])", 1, [], [])
    rows = verified(old, script.format("paddle.nn.Embedding(9, 4)", 2, 0, 8)).rows
    assert [row.name for row in rows if not row.agrees] == ["embedding_0.w_0", "linear_1.w_0", "linear_2.w_0"]


def test_the_padding_row_that_2_x_zeroes_is_no_difference(verified):
    script = """
table = {}
train(np.eye(3), lambda y: (y * table(tensor(np.array([0, 1, 2], "int64"))))[1][0])
"""
    old, new = "fluid.dygraph.Embedding([5, 4], padding_idx=0)", "paddle.nn.Embedding(5, 4, padding_idx=0)"
    result = verified(script.format(old), script.format(new))
    assert result.verdict == "same", result.reason


def test_a_printed_result_is_compared_where_the_data_follows_the_order_of_a_set(verified):
    script = """
words = list(set(map(chr, range(97, 121))))
open("words", "w").write("\\n".join(words))
for word in words: print("bit", ord(word) % 2)
print("loss", {} * train(np.array([ord(word) / 99 for word in words]).reshape(8, 3)))
"""
    result = verified(script.format(1), script.format(2))
    assert [found.location.source[:12] for found in result.divergences] == ['print("loss"']


SERVED = """
class Served(type(net).__base__):
    def __init__(self, after):
        super().__init__()
        self.net, self.after = net, after
    def forward(self, x):
        return self.after(self.net(x))
"""
OLD_EXPORTS = """
for name, after in ("a", layers.tanh), ("b", layers.tanh), ("c", lambda y: y + layers.uniform_random([4])):
    traced = fluid.dygraph.TracedLayer.trace(Served(after), [tensor(np.ones((5, 3), "float32"))])[1]
    traced.save_inference_model(name)
"""
NEW_EXPORTS = """
first = paddle.jit.to_static(Served({}), [paddle.static.InputSpec([None, None])])
paddle.jit.save(first, "a")
paddle.jit.save(first, "b")
paddle.jit.save(Served(lambda y: y + paddle.uniform([4])), "c", [paddle.static.InputSpec([None, 3])])
"""


def test_exports_may_share_a_folder_leave_extents_open_and_draw(verified):
    result = verified(STEP + SERVED + OLD_EXPORTS, STEP + SERVED + NEW_EXPORTS.format("layers.tanh"))
    assert result.verdict == "same", result.reason
    assert "export" in {row.kind for row in result.rows}


@pytest.mark.parametrize(
    ("after", "reason"),
    [
        ("y.reshape([7, 4])", "exports fails where the old one runs"),
        ("y + paddle.rand([4])", "only the new exported model draws"),
    ],
)
def test_an_export_that_cannot_be_compared_is_not_the_same(verified, after, reason):
    new = NEW_EXPORTS.format(f"lambda y: {after}")
    assert reason in verified(STEP + SERVED + OLD_EXPORTS, STEP + SERVED + new).reason


def test_a_stopped_run_says_so_and_lists_the_rewritten_lines_that_it_missed(tree):
    loop = "for _ in range(9):\n    train(np.ones((2, 3)))\n"
    folder = tree({"old/main.py": OLD + TRAIN + loop, "new/main.py": f"{NEW}{TRAIN}{loop}print('<end>')\n"})
    options = "--steps", 2, "--output-format", "json", "--report", "page.html"
    done = run_command("verify", "old/main.py", "new/main.py", *options, cwd=folder)
    result = json.loads(done.stdout)
    (missed,) = result["coverage"]["not_run"]
    assert (done.returncode, result["finished"], missed["source"]) == (0, False, "print('<end>')")
    assert f"4 of 5 rewritten lines ran (80%).\n  not run: new/main.py:{missed['line']}\n" in done.stderr
    assert done.stderr.splitlines()[-1].startswith("same so far: ")
    assert "&lt;end&gt;" in (folder / "page.html").read_text()


def test_the_faults_of_1_8_are_named_and_taken_out(verified):
    script = """
labels = tensor(np.array([[1], [2], [0]], "int64"))
def loss_of(y):
    each = layers.softmax_with_cross_entropy(layers.leaky_relu(y, 0.2), labels, ignore_index=2)
    return sum_(each) * sum_(round_(tensor(np.arange(16, dtype="float32") + 0.5)))
train(np.array([[0, 0, 0], [1, 2, 3], [3, 1, 2]]), loss_of)
"""
    old, new = "round_, sum_ = layers.round, layers.reduce_sum", "round_, sum_ = paddle.round, paddle.sum"
    result = verified(old + script, new + script)
    assert result.verdict == "same", result.reason
    for words in ("leaky_relu at exactly 0", "label is ignored", "round halves"):
        assert any(words in note for note in result.notes)


def test_two_devices_may_read_an_empty_field_and_fetch_a_persistable_loss(tree):
    script = """
    import os
    import numpy as np
    import paddle.fluid as fluid
    os.environ["CPU_NUM"] = "2"
    reader = fluid.layers.py_reader(4, [[-1, 3], [-1, 1]], ["float32", "int64"])
    rows, unused = fluid.layers.read_file(reader)
    loss = fluid.layers.mean(fluid.layers.square(fluid.layers.fc(rows, 1)))
    loss.persistable = True
    fluid.optimizer.SGD(0.1).minimize(loss)
    fluid.Executor(fluid.CPUPlace()).run(fluid.default_startup_program())
    executor = fluid.ParallelExecutor(False, loss.name)
    batches = [[np.random.rand(2, 3).astype("float32"), np.zeros((0, 1), "int64")] for _ in range(8)]
    reader.decorate_tensor_provider(lambda: batches)
    reader.start()
    for _ in range(3):
        print(executor.run([loss.name]))
    """
    plan(tree({"main.py": script})).apply()
    result = verify("main.py", device="cpu")
    assert (result.verdict, result.steps) == ("same", 3), result.reason


def test_a_wrong_feed_is_named_though_the_right_one_was_fed_before(tree):
    script = """
    import numpy as np
    import paddle.fluid as fluid
    loss = fluid.layers.mean(fluid.layers.fc(fluid.data("x", [1, 2]), 1, bias_attr=False))
    test = fluid.default_main_program().clone(for_test=True)
    fluid.optimizer.SGD(0.1).minimize(loss)
    executor = fluid.Executor(fluid.CPUPlace())
    executor.run(fluid.default_startup_program())
    executor.run(test, {"x": np.ones((1, 2), "float32")}, [loss])
    executor.run(feed={"x": np.full((1, 2), 1.0, "float32")}, fetch_list=[loss])
    """
    plan(folder := tree({"main.py": script})).apply()
    wrong = (folder / "main.py").read_text().replace("1.0", "2.0")
    (folder / "main.py").write_text(wrong)
    (first, *_) = verify("main.py", device="cpu").divergences
    assert (first.kind, "np.full" in first.location.source) == ("data", True)

    scaled_in_the_graph = wrong.replace("[1, 2])", "[1, 2]) / 2").replace(
        "np.ones((1, 2), ", "np.full((1, 2), 2, "
    )
    (folder / "main.py").write_text(scaled_in_the_graph)
    assert verify("main.py", device="cpu").verdict == "same"


def test_a_step_on_two_devices_is_compared_as_one_update(tree):
    plan(tree({"main.py": TWO_DEVICES})).apply()
    result = verify("main.py", device="cpu")
    assert (result.verdict, result.steps) == ("same", 3), result.reason
    assert [row.shape for row in result.rows if row.kind == "data"] == [(4, 1)]


DATASET = """
import numpy as np
import paddle
{setup}
open("rows", "w").write("".join(f"2 {{n}} 1 1 {{n % 3}}\\n" for n in range(9)))
x, y = data("x", [-1, 2], "float32"), data("y", [-1, 1], "float32")
SGD(0.01).minimize(mean((fc(x, 1) - y) ** 2))
executor = static.Executor(static.cpu_places()[0])
executor.run(static.default_startup_program())
dataset = fluid.DatasetFactory().create_dataset("InMemoryDataset")
dataset.set_use_var([x, y])
dataset.set_batch_size(2)
dataset.set_thread(2)
dataset.set_filelist(["rows"])
dataset.load_into_memory()
dataset.local_shuffle()
for _ in range(2):
    executor.train_from_dataset(static.default_main_program(), dataset)
"""


def test_training_from_a_dataset_is_compared_batch_by_batch(tree):
    old = """from paddle import fluid, fluid as static
from paddle.fluid import data
from paddle.fluid.layers import fc, mean
from paddle.fluid.optimizer import SGD"""
    new = """from paddle import base as fluid, mean, static
from paddle.optimizer import SGD
from paddle.static import data
from paddle.static.nn import fc
paddle.enable_static()"""
    folder = tree({"old/main.py": DATASET.format(setup=old), "new/main.py": DATASET.format(setup=new)})
    result = verify(folder / "old/main.py", folder / "new/main.py", device="cpu")
    assert (result.verdict, result.steps) == ("same", 10), result.failure
    assert {"data", "loss", "gradient", "update"} <= {row.kind for row in result.rows}


@pytest.mark.parametrize(("cudnn_side", "verdict"), [(1, "same"), (0, "differs")])
def test_cudnns_unbiased_variance_is_allowed_for_only_beside_a_cpu(
    verified, monkeypatch, cudnn_side, verdict
):
    """The new script stands in for cuDNN."""
    script = """
norm, x = {norm}(4), np.arange(9).reshape(3, 3)
def loss_of(y):
    result = norm(y)
    norm._variance.set_value(norm._variance.numpy() + {excess} * y.numpy().var(0))
    return (result * y)[0][0]
for _ in range(2): train(x, loss_of)
"""
    monkeypatch.setattr(runner.Runner, "_cudnn_side", lambda _: cudnn_side)
    old = script.format(norm="fluid.dygraph.BatchNorm", excess=0)
    result = verified(old, script.format(norm="paddle.nn.BatchNorm1D", excess=0.1 / (3 - 1)))
    assert result.verdict == verdict, result.reason


def test_an_optimizer_that_comes_after_compiling_trains_on_neither_side(tree, cli):
    lines = TWO_DEVICES.splitlines()
    (minimize,) = [line for line in lines if ".minimize(" in line]
    lines.remove(minimize)
    lines.insert(-2, minimize)
    tree({"main.py": "\n".join(lines)})
    run = cli(".", "--verify", "main.py", "--device", "cpu")
    assert "the script does not train" in run.err.splitlines()[-1], run.err


def test_a_test_on_two_devices_has_the_current_statistics_on_both_sides(tree):
    test = "test = fluid.CompiledProgram(fluid.default_main_program().clone(True)).with_data_parallel()\n"
    script = TWO_DEVICES.replace("fluid.optimizer.", f"{test}fluid.optimizer.")
    plan(
        tree({"main.py": script + '    executor.run(test, {"ids": np.ones((2, 1), "int64")}, [loss.name])'})
    ).apply()
    result = verify("main.py", device="cpu")
    assert result.verdict == "same", result.reason
