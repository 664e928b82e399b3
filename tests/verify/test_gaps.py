"""What is easily missed is either found, or named in the verdict."""

from types import SimpleNamespace

import pytest
from ports import STEP
from test_whole_runs import OLD_EXPORTS, SERVED

from paddle_migrate import plan, verify
from paddle_migrate.report.verification import headline
from paddle_migrate.verify.compare.checkpoint_paths import CheckpointPaths
from paddle_migrate.verify.compare.contents import Contents, File

UNSEEN = """
import multiprocessing, subprocess, threading
loss = train(np.ones((2, 3)), lambda y: (y + {noise})[0][0])
worker = {worker}(target=train, args=[np.ones((2, 3))])
worker.start(), worker.join()
subprocess.call([sys.executable, "-Sc", ""])
print("class", ["cat", "dog"][{label}])
print("on", {place}())
open("picture.png", "wb").write(bytes([0, {label}]))
{save}({{"{name}": net.weight}}, "best{suffix}")
"""


def test_what_was_not_compared_is_named_in_the_verdict(verified):
    old = {"noise": "layers.uniform_random([4]) * layers.uniform_random([4])", "worker": "threading.Thread"}
    old |= {"label": 0, "place": "fluid.CPUPlace", "save": "fluid.save_dygraph", "name": "w", "suffix": ""}
    new = {"noise": "paddle.uniform([4]) ** 2", "worker": "multiprocessing.Process", "label": 1}
    new |= {"place": "paddle.CPUPlace", "save": "paddle.save", "name": "weight", "suffix": ".pdparams"}
    # The thread's update changes the weights, and the process's does not.
    harmless = UNSEEN.replace("target=train, args=[np.ones((2, 3))]", "target=net, args=[net.weight[:, :3]]")
    result = verified(harmless.format(**old), harmless.format(**new) + "with paddle.amp.auto_cast(): pass")
    assert headline(result) == "same in part", result.reason
    starts = ["a model that runs in another", "what another program", "mixed precision", "whether 2 random"]
    starts += ['printed words, such as "class dog"', "the names in checkpoints", "picture.png"]
    assert [what[: len(start)] for what, start in zip(result.uncompared, starts, strict=True)] == starts
    assert "new/main.py" in result.uncompared[0] and result.uncompared[-1] in result.reason


SAVED = """
import argparse
def dump(name, *values):
    with open(name, "wb") as file:
        for value in values: pickle.dump(value, file)
dump("labels", {{"names": {labels}}})
dump("second", 1, {labels})
dump("keys", dict(zip({keys}, [1, 2])))
np.save("objects", {{"names": {labels}}})
np.save("texts", {labels})
dump("right", {{"here": os.getcwd(), "id": str(os.getpid()), "set": set("abcdef"), "w": net.weight.name}})
dump("model.pdparams", dict(zip({labels}, [np.ones(3), np.arange(3.0)])))
"""


def test_strings_in_pickles_and_names_in_checkpoints_are_compared(verified):
    old, new = (
        SAVED.format(labels=["a", "b"], keys=["a", "b"]),
        SAVED.format(labels=["b", "a"], keys=["a", "c"]),
    )
    result = verified(STEP + old, STEP + new)
    assert result.divergences[0].message == "a in model.pdparams differs, and what it held is now b"
    differing = {row.name for row in result.rows if row.kind == "file" and not row.agrees}
    assert differing == {"labels", "second", "keys", "objects.npy", "texts.npy"}


@pytest.mark.parametrize(
    ("name", "counter", "reason"),
    [("epoch_0", "epoch=1", "saves epoch_0, and the old one epoch_1"), ("epoch_1", "", "saves as epoch in")],
)
def test_a_checkpoint_keeps_its_name_and_its_counters(verified, name, counter, reason):
    script = STEP + "\npickle.dump(dict(w=net.weight.numpy(), {}), open('{}.pdparams', 'wb'))"
    assert reason in verified(script.format("epoch=1", "epoch_1"), script.format(counter, name)).reason


def test_an_export_is_run_on_paddle_3(verified):
    export = "paddle.jit.save(Served({}), '{}', [paddle.static.InputSpec([None, 3])])\n"
    new = export.format("layers.tanh", "a") + export.format("layers.relu", "b")
    new += export.format("lambda y: y + paddle.uniform([4])", "c")
    result = verified(STEP + SERVED + OLD_EXPORTS, STEP + SERVED + new, new_paddle="3.3")
    assert [row.agrees for row in result.rows if row.kind == "export"] == [True, False], result.reason
    assert "layers.relu" in result.divergences[0].location.source


# The gradient of `wide` is what is left of two numbers that are 20 last bits apart. That of `net` is steady.
UNSTEADY = """
wide = type(net)(1, 1000, bias_attr=False)
wide.weight.set_value(np.random.uniform(1.1, 1.9, (1, 1000)).astype("float32"))
optimizer, target = {sgd}, tensor(wide.weight.numpy() - np.float32(20 * 2**-23))
start = wide.weight.numpy().copy()
def loss_of(y):
    wide.weight.set_value(start)
    each, near = layers.relu({rounded}(y)), {rounded}(wide(tensor(np.ones((1, 1), "float32"))))
    left = mean((near - target) * (near - target) * 1e7)
    return left + mean(each + (each - each.detach()) * ({fault} * (step == 5)))
for step in range(8):
    train(np.random.randn(9, 3), loss_of)
    wide.clear_gradients()
"""


@pytest.mark.parametrize("fault", [0.0, 0.02])
def test_a_gradient_gets_an_allowance_only_where_the_old_one_is_unstable(verified, fault):
    sgd = "type(optimizer)(0.1, {}=net.parameters() + wide.parameters())"
    old = UNSTEADY.format(sgd=sgd.format("parameter_list"), rounded="", fault=0.0)
    new = UNSTEADY.format(sgd=sgd.format("parameters"), rounded="(lambda y: y + 4 - 4)", fault=fault)
    result = verified("mean = layers.mean" + old, "mean = paddle.mean" + new)
    (wide,) = [row for row in result.rows if (row.kind, row.name) == ("gradient", "linear_1.w_0")]
    assert wide.agrees and wide.difference > 0.05, result.reason
    if fault:
        assert "at step 6, the gradient of linear_0" in result.reason
    else:
        assert "the old gradients are themselves unstable" in result.uncompared[0], result.reason


def test_a_reader_may_run_ahead_on_one_side_only(verified):
    reader = f"import threading\n{STEP}\ndef read(): print('read', 0.25, 'of the data')\n"
    in_thread = "worker = threading.Thread(target=lambda: (read(), read()))\nworker.start(), worker.join()"
    result = verified(reader + in_thread, reader + "read()")
    assert headline(result) == "same in part" and "the timing of a thread" in result.reason


RIGHT = """
import shutil, warnings
print("Python", sys.version, "with", type(optimizer).__name__, net.weight.name, net.weight.dtype)
os.system("mkdir out && cp main.py out/")
pickle.dump({{"optimizer": type(optimizer).__name__}}, open("settings", "wb"))
{save}(net.state_dict(), "out/loss_%.9f{suffix}" % (0.25 + {rounding}))
shutil.make_archive("best", "zip", "out")
@{trace}
def traced(x):
    warnings.warn("traced 1")
    return x * 2
traced(tensor(np.ones(2, "float32")))
"""


def test_what_each_version_spells_in_its_own_way_is_the_same(verified):
    old = RIGHT.format(save="fluid.save_dygraph", suffix="", rounding=0, trace="fluid.dygraph.declarative")
    new = RIGHT.format(save="paddle.save", suffix=".pdparams", rounding=1e-7, trace="paddle.jit.to_static")
    result = verified(STEP + old, STEP + new)
    assert headline(result) == "same", result.reason


# The verifier repeats the old run with another seed for hashes, which stands in for the order of a set here.
CHANCE = """
order = {order} if os.environ["PYTHONHASHSEED"] != "1" else [0, 2, 1, 3]
pickle.dump(dict(zip("abcd", order)), open("vocabulary", "wb"))
pickle.dump(["abcd"[n] for n in order], open("words", "wb"))
pickle.dump(dict(w=net.weight.numpy(), epoch=1, pid=order[0] + order[1]), open("a.pdparams", "wb"))
for _ in range(9): print("said", label, _)
print("predicted", label.upper(), [np.ones(2, "float32")])
"""


def test_what_stays_by_chance_convicts_no_port_and_no_gap_hides_another(verified):
    old, new = (CHANCE.format(order=order) for order in ([0, 1, 2, 3], [3, 1, 2, 0]))
    result = verified(f"{STEP}\nlabel = 'cat'{old}", f"{STEP}\nlabel = 'dog'{new}")
    assert headline(result) == "same in part", result.reason
    starts = ['printed words, such as "said dog 0"', 'printed words, such as "predicted DOG']
    starts += ["pid in a.pdparams, which", "vocabulary, which", "words, which"]
    assert [what[: len(start)] for what, start in zip(result.uncompared, starts, strict=True)] == starts
    assert result.uncompared[1].endswith(", and 8 more")


SWAPPED = """
for name in {names}:
    train(np.ones((2, 3)))
    pickle.dump(dict(w=net.weight.numpy()), open(name + ".pdparams", "wb"))
pickle.dump({labels}, open("labels", "wb"))
pickle.dump("float32 " + {labels}[0], open("typed", "wb"))
np.savez("mixed", ids=[len({labels}[0])], names=np.array([dict(a=1)]))
"""


def test_swapped_files_and_strings_beside_paddles_words_differ(verified):
    old = SWAPPED.format(names=["best", "last"], labels=["Person", "Place"])
    result = verified(old, SWAPPED.format(names=["last", "best"], labels=["Place", "Person"]))
    assert "what best.pdparams held is now in last.pdparams" in result.reason
    differing = {row.name for row in result.rows if row.kind == "file" and not row.agrees}
    assert differing == {"labels", "typed", "mixed.npz"}


@pytest.mark.parametrize(
    ("old", "new", "is_one"),
    [
        ("out/final/model.pdparams", "out.pdparams", False),
        ("best_model.pdparams", "best-model.pdparams", False),
        ("epoch_1.pdparams", "epoch_01.pdparams", False),
        ("deploy/model/w", "oops.pdiparams", False),
        ("deploy/a.pdiparams", "deploy/b.pdiparams", False),
        ("deploy/model/w", "deploy/model.pdiparams", True),
        ("best/params", "best/oops.pdparams", False),
        ("deploy/w", "deploy/model.pdiparams", True),
        ("deploy/params", "deploy/model.pdiparams", True),
        ("out/scope/w", "out.pdparams", True),
        ("w", "model.pdparams", True),
        ("loss_[0.2500001]/w", "loss_0.25000012.pdparams", True),
    ],
)
def test_a_layout_may_add_to_a_path_and_nothing_else_may(old, new, is_one):
    def file(name):
        tensors = dict.fromkeys("ab" if name.endswith("params") else "a")
        return File(
            name, Contents("", tensors, is_raw=not name.endswith((".pdparams", ".pdiparams"))), (), None, None
        )

    side = SimpleNamespace(parameters=[SimpleNamespace(name="scope/w")])
    places = CheckpointPaths(
        SimpleNamespace(old=side, new=side, text_tolerance=1e-4), [file(old)], [file(new)]
    )
    assert places.partners(file(old)) == ({new} if is_one else set())


def test_each_file_of_a_prefix_has_its_place_and_an_equal_path_comes_first():
    def places(old, new):
        def file(name):
            return File(name, Contents("", dict.fromkeys("ab"), is_raw="." not in name), (), None, None)

        return CheckpointPaths(comparison, list(map(file, old)), list(map(file, new))), file(old[0])

    side, said = SimpleNamespace(parameters=[]), []
    comparison = SimpleNamespace(
        old=side, new=side, text_tolerance=0, add_divergence=lambda *a: said.append(a[2])
    )
    places(["ck/m.pdparams", "ck/m.pdopt"], ["oops.pdparams", "ck/m.pdopt"])[0].check(set())
    assert said == ["the new script saves oops, and the old one ck/m"]
    places(["ck/last.pdparams"], ["ck/best.pdparams", "ck/last.pdparams"])[0].check(set())
    assert said[1:] == ["only the new script saves ck/best"]
    comparison.note_uncompared = lambda *a: said.append(a[1])
    places(["ck/m.pdparams", "ck/m.pdopt"], ["oops.bin", "ck/m.pdopt"])[0].check(set())
    assert said[2:] == ["where checkpoints lie: the new script has none at ck/m"]
    found, best = places(["ck/best", "ck/last"], ["ck/best.pdparams", "ck/last.pdparams"])
    assert found.partners(best) == {"ck/best.pdparams"}


KEPT_LATE = """
import numpy as np
import paddle.fluid as fluid
x = fluid.data("x", [None, 3])
y = fluid.layers.fc(x, 2)
executor = fluid.Executor(fluid.CPUPlace())
executor.run(fluid.default_startup_program())
for y.persistable in False, True:
    executor.run(feed={"x": np.ones((2, 3), "float32")}, fetch_list=[y])
print(np.array(fluid.global_scope().find_var(y.name).get_tensor()))
y.persistable = False
fluid.io.save_inference_model("deploy/model", ["x"], [y], executor)
"""


def test_a_result_may_become_persistable_late_and_an_export_keeps_its_path(tree):
    plan(folder := tree({"main.py": KEPT_LATE})).apply()
    (folder / "main.py").write_text((folder / "main.py").read_text().replace("deploy/model", "."))
    result = verify("main.py", device="cpu")
    assert "printed" in {row.kind for row in result.rows if row.agrees}, result.reason
    assert headline(result) != "same" and "deploy/model" in result.reason


SAVED_EARLY = """
late = {Linear}(4, 50)
train(np.ones((2, 3)))
{save}({{"w": late.weight{change}}}, "early{suffix}")
train(np.ones((2, 3)), lambda y: late(y)[0][0])
"""


@pytest.mark.parametrize(("change", "differs"), [("", False), (" * 2", True)])
def test_weights_that_are_saved_before_their_first_use_may_be_other_draws(verified, change, differs):
    old = SAVED_EARLY.format(Linear="fluid.dygraph.Linear", save="fluid.save_dygraph", change="", suffix="")
    new = SAVED_EARLY.format(Linear="paddle.nn.Linear", save="paddle.save", change=change, suffix=".pdparams")
    result = verified(old, "paddle.nn.Linear(4, 50)  # takes the first draw" + new)
    assert (headline(result) == "differs") == differs, result.reason
