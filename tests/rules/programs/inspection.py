"""What passes/inspection.py takes to be unchanged in a program."""

import paddle.fluid as fluid
from given import floats, ints
from paddle.fluid import layers


def case_results_that_keep_their_names():
    x, image = floats(4, 3), floats(2, 4, 3, 3)
    results = [
        layers.fc(x, 2, act="relu"),
        layers.fc(x, 2),
        layers.conv2d(image, 2, 1, act="relu"),
        layers.conv2d(image, 4, 1, groups=4, use_cudnn=False),
        layers.layer_norm(x),
        layers.affine_channel(image, floats(4), floats(4), name="scaled"),
        layers.mul(image, floats(36, 2), name="folded"),
        layers.embedding(ints(4, 1), [4, 2]),
        layers.sequence_pool(floats(4, 3, lengths=[1, 3]), "sum"),
        *layers.auc(floats(4, 2, low=0.1, high=0.9), ints(4, 1, high=2))[:2],
    ]
    return [result.name for result in results]


def case_layers_that_are_built_twice_under_one_name():
    def branch(x):
        y = floats(2, 4, 3, 3, low=0.5, high=1.5)
        return [
            layers.elementwise_add(x, y, act="relu", name="block" + ".add"),
            layers.elementwise_sub(x, y, name="sub"),
            layers.elementwise_mul(x, floats(4), axis=1, name="mul"),
            layers.elementwise_div(x, y, name="div"),
            layers.elementwise_max(x, y, name="max"),
            layers.elementwise_min(x, y, name="min"),
            layers.elementwise_pow(y, x, name="power"),
            layers.pow(y, layers.fill_constant([1], "float32", 1.5), name="raised"),
            layers.hard_swish(x, threshold=5.0, name="swish"),
            layers.lrn(x, n=3, name="lrn"),
            layers.l2_normalize(x, 1, name="unit"),
        ]

    return branch(floats(2, 4, 3, 3)) + branch(floats(2, 4, 3, 3))


def case_operators_that_stay():
    x, image, label = floats(4, 2, low=0.1, high=0.9), floats(2, 4, 4, 4), ints(4, 1, high=2)
    layers.fc(x, 2), layers.conv2d(image, 2, 1), layers.conv2d_transpose(image, 2, filter_size=2)
    layers.batch_norm(image), layers.layer_norm(x), layers.group_norm(image, 2), layers.instance_norm(image)
    layers.pool2d(image, 2), layers.relu(x), layers.relu6(x), layers.leaky_relu(x), layers.prelu(x, "all")
    layers.sigmoid(x), layers.tanh(x), layers.softmax(x), layers.dropout(x, 0.5), layers.scale(x, 2.0)
    layers.cast(x, "int32"), layers.concat([x, x]), layers.split(x, 2), layers.reshape(x, [8])
    layers.transpose(x, [1, 0]), layers.fill_constant([1], "float32", 1), layers.auc(x, label)
    layers.sequence_pool(floats(4, 3, lengths=[1, 3]), "sum"), layers.accuracy(x, label)
    layers.elementwise_sub(x, x), layers.elementwise_mul(x, x), layers.elementwise_div(x, x)
    layers.py_func(lambda rows: rows, x, x.block.create_var(name="copy", shape=[4, 2], dtype="float32"))
    layers.affine_channel(image, floats(4), floats(4))
    kept = """accuracy affine_channel auc batch_norm cast concat conv2d conv2d_transpose dropout elementwise_add
        elementwise_div elementwise_mul elementwise_sub fill_constant group_norm instance_norm layer_norm
        leaky_relu mul pool2d prelu py_func relu relu6 reshape2 scale sequence_pool sigmoid softmax split
        tanh transpose2"""
    return set(kept.split()) - {op.type for op in fluid.default_main_program().global_block().ops} == set()


def case_a_slot_that_was_empty():
    layers.conv2d(floats(2, 4, 3, 3), 2, 1)
    ops = [op for op in fluid.default_main_program().global_block().ops if op.type == "conv2d"]
    return [ops[0].input(slot) for slot in ("Filter", "Bias")]
