import paddle.fluid as fluid
from given import floats, hidden, ints, options
from paddle.fluid import layers


def case_fc():
    x = floats(2, 3, 4, batched=True)
    return [
        layers.fc(x, 5),
        layers.fc(input=x, size=2, num_flatten_dims=2, act="leaky_relu", name="own"),
        layers.fc([x, floats(2, 3, batched=True)], 3, bias_attr=False),
        layers.fc(x, 2, 1, "w", "b", "tanh"),
    ]


def case_conv():
    x, volume = floats(2, 4, 6, 6), floats(1, 2, 4, 4, 4)
    return [
        layers.conv2d(x, 3, 3, padding=1, act="leaky_relu"),
        layers.conv2d(x, 4, 3, 2, groups=4, use_cudnn=False),
        layers.conv2d(x, 2, [1, 3], padding="SAME", bias_attr=False),
        layers.conv3d(volume, 2, 3),
        layers.conv3d_transpose(volume, 2, filter_size=2),
    ]


def case_transposed_conv_keeps_its_names():
    x = floats(2, 4, 3, 3, batched=True)
    return [
        layers.conv2d_transpose(x, 3, filter_size=3, stride=2, padding=1, act="leaky_relu"),
        layers.conv2d_transpose(x, 4, filter_size=4, stride=2, padding=1, groups=4, bias_attr=False),
        layers.conv2d_transpose(x, 2, None, 2, 0, 2, name="up"),
        layers.conv2d_transpose(x, 2, output_size=[6, 6], stride=2),
        layers.conv2d_transpose(x, 2, [6, 6], 3, 1, 2, param_attr="own"),
        layers.conv2d_transpose(x, 4, filter_size=3, groups=4, act="relu"),
        layers.conv2d_transpose(x, 2, filter_size=3, data_format="NHWC"),
        layers.conv2d_transpose(layers.cast(x, "float64"), 2, filter_size=3),
    ]


@options(tolerance=2e-4)
def case_norms():
    x = floats(3, 4, 3, 3)
    return [
        layers.batch_norm(x, act="relu"),
        layers.batch_norm(x, is_test=False, momentum=0.5, name="own"),
        layers.layer_norm(x),
        layers.layer_norm(x, begin_norm_axis=3),
        layers.group_norm(x, 2),
        layers.instance_norm(x),
        layers.instance_norm(x, param_attr="scale"),
        layers.lrn(x),
        layers.lrn(x, 3, 2.0, 0.1, 0.5),
    ]


def case_prelu_and_bilinear_product():
    x = floats(2, 3, 2, 2)
    product = layers.bilinear_tensor_product(floats(2, 3), floats(2, 4), 5)
    return (
        layers.prelu(x, "all"),
        layers.prelu(x, "channel"),
        layers.prelu(x, "element", None, "own"),
        product,
    )


def case_embeddings():
    ids = ints(2, 3, 1)
    return [
        layers.embedding(ids, [4, 3]),
        fluid.embedding(ids, [4, 3], padding_idx=-1),
        layers.embedding(ints(5, 1, batched=True), size=[4, 2], padding_idx=0, param_attr="table"),
        layers.embedding(*hidden([ids, [4, 2]])),
    ]


@options(for_test=True)
def case_dropout_at_test_time():
    x = floats(3, 4)
    return [
        layers.dropout(x, 0.3),
        layers.dropout(x, 0.3, dropout_implementation="upscale_in_train"),
        layers.dropout(x, 0.3, dropout_implementation=hidden("downgrade_in_infer")),
        layers.dropout(x, 0.0, seed=1),
    ]


@options(gradients=False)
def case_dropout_switched_off():
    x, is_test = floats(3, 4), hidden(True)
    return layers.dropout(x, 0.3, True), layers.dropout(x, dropout_prob=0.4, is_test=is_test or False)


@options(random=True)
def case_dropout_in_training():
    x = layers.ones([200, 100], "float32")
    return layers.dropout(x, 0.3), layers.dropout(x, 0.3, dropout_implementation="upscale_in_train")


def case_affine_channel():
    x = floats(2, 3, 2, 3)
    return layers.affine_channel(x, floats(3), floats(3)), layers.affine_channel(
        x, floats(3), floats(3), "NHWC", act="relu"
    )


@options(for_test=True, tolerance=1e-4)
def case_nets():
    x, q = floats(2, 2, 6, 6), floats(2, 3, 4)
    return [
        fluid.nets.glu(x),
        fluid.nets.simple_img_conv_pool(x, 3, 3, 2, 2, act="relu"),
        fluid.nets.img_conv_group(
            x,
            [2, 3],
            2,
            conv_act="relu",
            conv_with_batchnorm=[True, False],
            conv_batchnorm_drop_rate=[0.3, 0],
        ),
        fluid.nets.scaled_dot_product_attention(q, floats(2, 5, 4), floats(2, 5, 6), 2, 0.2),
        fluid.nets.scaled_dot_product_attention(q, q, q),
    ]


def case_transposed_conv_with_a_channel_left_over():
    side = 3
    x = fluid.data("x", [2, 3, side, side])
    return layers.conv2d_transpose(x, 2, filter_size=4, padding=1, stride=2, groups=2)


def case_layers_that_are_computed_again_for_the_gradient():
    kept = layers.fc(floats(4, 3), 4, act="tanh")
    result = layers.fc(layers.fc(kept, 4, act="tanh"), 1)
    optimizer = fluid.optimizer.RecomputeOptimizer(fluid.optimizer.SGD(0.1))
    optimizer._set_checkpoints([kept])
    optimizer.minimize(layers.mean(result))
    return result
