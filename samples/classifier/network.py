"""A small convolutional classifier that is fed by a py_reader."""
import paddle.fluid as fluid

SIDE = 8
NUM_CLASSES = 4


def build(name):
    """Returns the reader, the inputs' names, and the probabilities, loss and accuracy."""
    reader = fluid.layers.py_reader(
        capacity=8, shapes=[[-1, 1, SIDE, SIDE], [-1, 1]], dtypes=["float32", "int64"], name=name)
    image, label = fluid.layers.read_file(reader)

    hidden = fluid.layers.conv2d(image, num_filters=4, filter_size=3, padding=1, bias_attr=False)
    hidden = fluid.layers.batch_norm(hidden, act="relu")
    hidden = fluid.layers.pool2d(hidden, pool_size=2, pool_stride=2, pool_type="avg")
    probabilities = fluid.layers.fc(input=hidden, size=NUM_CLASSES, act="softmax")

    loss = fluid.layers.mean(fluid.layers.cross_entropy(input=probabilities, label=label))
    accuracy = fluid.layers.accuracy(input=probabilities, label=label)
    return reader, [image.name], probabilities, loss, accuracy
