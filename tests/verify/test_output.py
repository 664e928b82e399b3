"""Whatever a script says or leaves behind, by whichever way, is compared or named."""

from ports import STEP

from paddle_migrate import plan, verify
from paddle_migrate.report.verification import headline
from paddle_migrate.verify.compare.texts import parse


def differing(result, kind):
    return {row.name for row in result.rows if row.kind == kind and not row.agrees}


WAYS = """
import atexit, io, logging, multiprocessing, pprint, tarfile, threading, warnings
def beside(kind, *lines):
    worker = kind(target=lambda: [print(line) for line in lines])
    worker.start(), worker.join()
beside(threading.Thread, "thread 1", f"thread {n}")
beside(threading.Thread, *[f"ahead {n}"] * n)
beside(multiprocessing.Process, f"fork {n}")
pprint.pprint(f"pretty {n}")
os.write(1, b"raw %d" % n)
sys.stdout = io.TextIOWrapper(sys.stdout.buffer, encoding="utf-8")
sys.stdout.write(f"wrapped {n}")
shown = [tensor(np.float32([value])) * 2 for value in (1, 2)]
[value.numpy() for value in shown]
print("shown", shown[n - 1])
print("tenth", [0.001, 0.0001][n - 1])
warnings.warn(f"warned {n}", stacklevel=2)
atexit.register(print, "at exit", n)
open("score", "w").write(str(n))
with tarfile.open("all.tar.gz", "w:gz") as archive: archive.add("score")
handler = logging.FileHandler("train.log")
handler.setLevel(30 * n)
logging.getLogger("own").addHandler(handler)
logging.getLogger("own").warning("done")
"""


def test_another_number_differs_by_whichever_way_it_comes_out(verified):
    result = verified(f"{STEP}\nn = 1{WAYS}", f"{STEP}\nn = 2{WAYS}")
    ways = {"thread", "ahead", "fork", "pretty", "raw", "wrapped", "shown", "at exit", "tenth", "warned"}
    assert differing(result, "printed") == {f"{way} #" for way in ways}, result.reason
    assert differing(result, "file") == {"score", "all.tar.gz/score", "train.log"}


WORDS = """
print("type", ["int64", "float32"][n])
print("best", f"var_{n}", "of", "the")
print([np.ones(2, ["float32", "float16"][n])], "kept")
print("its", tensor(np.ones(2, ["int64", "int32"][n])).dtype)
print("rate", [0.01, 0.02][n])
open("made.py", "w").write(f"rate = {n}")
os.system(f"echo {n}")
np.save("scores", np.ones([(3, 1), (3,)][n]))
open("answers.csv", "w").write(["1,[3]", "1,3"][n])
pickle.dump(f"tmp_{n}", open("name", "wb"))
"""
RIGHT = """
import gzip, tarfile, tempfile, threading
y = net(tensor(np.ones((2, 3), "float32")))
print(y, [y.dtype], y.dtype, type(y), type(y).__name__, net, net.parameters(), optimizer)
print({"cat", "dog"}, {"1", "2", "3"}, tempfile.mkdtemp())
for number, words in enumerate(["ab", "cd", "ef", "gh", "ijk", "lmn"]):
    kept = [list(set(words)), set(words), {w: n for n, w in enumerate(set(words))}]
    pickle.dump(kept, open(words, "wb"), 2)
with open("tensors.txt", "w") as file:
    for n in range(30): print(y * n, y.dtype, file=file)
with gzip.open("notes.gz", "wt") as file: file.write("0.5")
with tarfile.open("all.tar", "w") as archive: archive.add("notes.gz"), archive.add("ab")
class Words:
    def extend(self, words): words |= {"kept"}
Words().extend(found := {"a", "b"})
own, letters = Words(), []
own.extend(found), letters.extend(set("abcdefgh"))
print(sorted(found), letters, "-".join(set("abcdefgh")))
exec("os.system('true')", {"os": os})
workers = [threading.Thread(target=print, args=["part", n, "of", os.getpid()]) for n in order]
[worker.start() or worker.join() for worker in workers]
"""


def test_other_words_and_forms_are_named_but_not_what_the_versions_or_chance_decide(verified):
    result = verified(
        f"{STEP}\nn, order = 0, (1, 2){WORDS}{RIGHT}print('saved')",
        f"{STEP}\nn, order = 1, (2, 1){WORDS}{RIGHT}",
    )
    assert headline(result) == "same in part", result.reason
    named = ["type float32", "best var_1", "paddle.int32", '"saved", which only the old', "$ echo 0"]
    named += ["scores.npy", "answers.csv", "tmp_1", "float16", "rate 0.02", "made.py"]
    assert [name for name in named if name not in result.reason] == []
    assert [gap for gap in result.uncompared if not any(name in gap for name in named)] == []
    assert any("sets of strings" in note for note in result.notes)


def test_wording_is_where_words_end_and_not_how_numbers_are_listed():
    assert parse("new york city").wording != parse("newyork city").wording
    assert parse("loss [0.5 1. ], done").wording == parse("loss (0.5, 1.0) done").wording


TIED = """
import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers
given, labels = -np.ones((20, 40), "float32"), np.zeros((20, 1), "int64")
given[0, 5] = 1
def ranks(scores, label):
    scores = layers.relu(scores)
    return [layers.accuracy(scores, label, k=2), layers.topk(scores, 3)[1], layers.argsort(scores, 0)[1]]
results = ranks(fluid.data("scores", [None, 40]), fluid.data("label", [None, 1], "int64"))
print(fluid.Executor(fluid.CPUPlace()).run(feed={"scores": given, "label": labels}, fetch_list=results))
with fluid.dygraph.guard():
    for result in ranks(fluid.dygraph.to_variable(given), fluid.dygraph.to_variable(labels)):
        print(result.numpy())
print("last", 0.5)
"""


def test_a_tie_is_named_and_what_follows_is_compared(tree):
    plan(folder := tree({"main.py": TIED})).apply()
    (folder / "main.py").write_text((folder / "main.py").read_text().replace("0.5", "0.7"))
    result = verify("main.py", device="cpu")
    assert ["0.7 in place of 0.5" in found.message for found in result.divergences] == [True]
    assert any(note.startswith("Equal scores") and "main.py:" in note for note in result.notes)
