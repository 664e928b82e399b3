import numpy as np
import paddle.fluid as fluid
from given import FEEDS, floats, generator, ints, options
from paddle.fluid import layers, metrics


def case_weighted_means():
    accuracy, average = metrics.Accuracy(), fluid.average.WeightedAverage()
    accuracy.update(0.1, 7)
    accuracy.reset()
    for value, weight in ((0.5, 4), (0.25, 2)):
        accuracy.update(value=np.array([value], "float32"), weight=weight)
        average.add(value, weight)
    return accuracy.eval(), average.eval(), str(accuracy), accuracy.get_config()


def case_precision_and_recall():
    both = metrics.CompositeMetric()
    both.add_metric(metrics.Precision())
    both.add_metric(metrics.Recall())
    before = both.eval()
    both.update(np.array([[0.5], [0.9], [0.7], [0.1], [0.6]]), np.array([[1], [1], [0], [1], [1]]))
    return before, both.eval()


def case_auc_over_batches():
    area, seen = fluid.metrics.Auc("name"), []
    for step in range(3):
        chances = generator(step).uniform(size=(9, 1))
        area.update(preds=np.hstack([1 - chances, chances]), labels=generator(-step).randint(0, 2, (9, 1)))
        seen.append(float(area.eval()))
        area.reset()
    return seen


def case_chunks():
    chunks = metrics.ChunkEvaluator()
    seen = [chunks.eval()]
    for counts in ([5, 4, 3], np.array([[2], [3], [1]])):
        chunks.update(*counts)
        seen.append(chunks.eval())
    return seen


def case_edit_distance():
    distance = metrics.EditDistance("name")
    distance.update(np.array([[0.0], [2.0], [1.0]]), 3)
    return distance.eval()


class Largest(metrics.MetricBase):
    def __init__(self):
        super().__init__(None)
        self.value, self.rows, self.label, self._kept = 2.5, np.ones(2), "x", 3


def case_own_metric():
    largest = Largest()
    largest.reset()
    return vars(largest)


@options(steps=2, gradients=False)
def case_auc_in_the_graph():
    overall, recent, states = layers.auc(layers.softmax(floats(9, 2)), ints(9, 1, high=2), num_thresholds=15)
    return overall, recent, states[2:], [state.name for state in states]


def evaluated(evaluator, fetches, feed):
    executor = fluid.Executor(fluid.CPUPlace())
    executor.run(fluid.default_startup_program())
    # Before the first reset, 1.8.5 runs too, though its totals are whatever the memory held.
    seen = [executor.run(feed=feed(generator(3)), fetch_list=fetches)]
    for steps in ([0, 1], [2]):
        evaluator.reset(executor)
        seen += [executor.run(feed=feed(generator(step)), fetch_list=fetches) for step in steps]
        seen.append(evaluator.eval(executor) if hasattr(evaluator, "eval") else None)
    return seen, sorted(v.name for v in fluid.default_main_program().list_vars() if v.persistable)


def in_sequences(rows):
    return fluid.create_lod_tensor(rows, [[1, len(rows) - 1]], fluid.CPUPlace())


def tag_inputs():
    return [fluid.data(name, [None, 1], "int64", lod_level=1) for name in ("found", "wanted")]


def tags(random):
    return {name: in_sequences(random.randint(0, 3, (9, 1))) for name in ("found", "wanted")}


def case_edit_distance_in_the_graph():
    evaluator = fluid.evaluator.EditDistance(*tag_inputs(), ignored_tokens=[5])
    return evaluated(evaluator, evaluator.metrics, tags)


def case_chunks_in_the_graph():
    evaluator = fluid.evaluator.ChunkEvaluator(*tag_inputs(), "IOB", 1)
    return evaluated(evaluator, evaluator.metrics, tags)


def boxes(random):
    corners = random.uniform(0, 0.5, (6, 2))
    box, label = np.hstack([corners, corners + 0.3]).astype("float32"), random.randint(1, 3, (6, 1))
    found = np.hstack([label, random.uniform(size=(6, 1)), box + random.uniform(0, 0.1, (6, 1))])
    return {
        "found": in_sequences(found.astype("float32")),
        "label": in_sequences(label),
        "box": in_sequences(box),
    }


def mean_average_precision(kind):
    found, box = fluid.data("found", [None, 6], lod_level=1), fluid.data("box", [None, 4], lod_level=1)
    evaluator = kind(found, fluid.data("label", [None, 1], "int64", lod_level=1), box, class_num=3)
    return evaluator, list(evaluator.get_map_var())


def case_detection_map():
    return evaluated(*mean_average_precision(metrics.DetectionMAP), boxes)


def case_detection_map_of_the_evaluator_module():
    evaluator, fetches = mean_average_precision(fluid.evaluator.DetectionMAP)
    executor = fluid.Executor(fluid.CPUPlace())
    executor.run(fluid.default_startup_program())
    return [executor.run(feed=boxes(generator(step)), fetch_list=fetches) for step in range(2)]


def case_counts_of_accuracy():
    correct, total = layers.create_tensor("int64"), layers.create_tensor("int64")
    share = layers.accuracy(floats(9, 3), ints(9, 1, high=3), k=2, correct=correct, total=total)
    return fluid.Executor(fluid.CPUPlace()).run(feed=FEEDS, fetch_list=[share, correct, total])
