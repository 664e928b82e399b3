import paddle.fluid as fluid
from given import hidden, options
from paddle.fluid import layers


@options(gradients=False)
def case_a_gradient_that_is_asked_for_late():
    x = fluid.data("x", [None, 3])
    stopped = layers.tanh(x)
    stopped.stop_gradient = True
    score = layers.fc([x, layers.square(x) * 2.0, layers.exp(stopped), layers.topk(x, 2)[0]], 1)
    x.stop_gradient = False
    return fluid.gradients(score, x)


@options(gradients=False)
def case_gradients_by_what_no_trainable_weight_reaches():
    x = fluid.data("x", [None, 3])
    doubled = layers.tanh(x * 2.0)
    features = layers.fc(x, 3, param_attr=fluid.ParamAttr("frozen", trainable=False), bias_attr=False)
    stopped = layers.exp(features)
    stopped.stop_gradient = True
    score = layers.mean(layers.square(layers.fc(layers.sin(doubled) * features * stopped, 1)))
    weight = fluid.default_main_program().global_block().var("frozen")
    return fluid.gradients(score, [doubled, features, weight])


def case_a_frozen_weight_is_thawed():
    frozen = fluid.ParamAttr("frozen", trainable=False)
    features = layers.fc(fluid.data("x", [5, 4]), 3, param_attr=frozen, bias_attr=False, act="tanh")
    loss = layers.mean(layers.square(layers.fc(features, 1)))
    for parameter in fluid.default_main_program().all_parameters():
        parameter.trainable = parameter.name == "frozen"
    _, pairs = fluid.optimizer.SGD(0.1).minimize(loss)
    return [gradient for _, gradient in pairs]


def critic(x):
    for name, width in ("first", 2), ("last", 1):
        x = layers.leaky_relu(layers.conv2d(x, width, 2, param_attr=name, bias_attr=False), 0.2)
    return x


def case_a_penalty_on_the_gradient():
    image = fluid.data("image", [None, 1, 4, 4])
    mixed = image * 0.5
    mixed.stop_gradient = False
    (slope,) = fluid.gradients(critic(mixed), mixed, no_grad_set=["first", "last"])
    loss = layers.reduce_mean(layers.square(slope - 1.0)) + layers.reduce_mean(critic(image))
    fluid.optimizer.SGD(0.1).minimize(loss)
    return slope


def case_a_penalty_stops_where_there_was_no_second_derivative():
    x = fluid.data("x", [None, 4])
    mixed = x * 0.5
    mixed.stop_gradient = False
    steps = [layers.relu, layers.tanh, layers.softmax, layers.layer_norm, lambda h: layers.concat([h, h], 1)]
    steps.append(lambda h: layers.elementwise_mul(h, layers.reduce_mean(h, 1), axis=0))
    steps.append(lambda h: layers.mul(layers.reshape(h, [-1, 4]), layers.create_parameter([4, 2], "float32")))
    score = layers.sums([layers.fc(step(layers.fc(mixed, 4)), 1) for step in steps])
    (slope,) = fluid.gradients(score, mixed)
    fluid.optimizer.SGD(0.1).minimize(layers.mean(layers.square(slope)) + layers.mean(score))
    return slope


def case_a_penalty_also_stops_where_the_new_operators_would_let_it_through():
    x = fluid.data("x", [None, 4])
    mixed = x * 0.5
    mixed.stop_gradient = False
    a, b, c, d, e, f, g = (layers.fc(mixed, 4) for _ in range(7))
    parts = [layers.squeeze(layers.reshape(a, [-1, 1, 4]), [1]), layers.unsqueeze(b, [1])]
    parts += [layers.l2_normalize(c, 1), layers.dropout(d, 0.0), layers.mean(x=e) * e]
    parts += [layers.selu(f, 1.2, 1.3), layers.hard_swish(g, 5.0)]
    score = layers.fc(parts, 1)
    (slope,) = fluid.gradients(score, mixed)
    fluid.optimizer.SGD(0.1).minimize(layers.mean(layers.square(slope)) + layers.mean(score))
    return slope


def case_what_is_assigned_to_keeps_its_own_flag():
    x = fluid.data("x", [5, 4])
    a, b, c, d, e = (layers.fc(x, 4) for _ in range(5))
    constant, result, stopped = layers.zeros([5, 4], "float32"), layers.scale(x, 2.0), x * 3.0
    cleared, empty = layers.ones([5, 4], "float32"), {"last": layers.create_tensor("float32")}
    cleared.stop_gradient = False
    stopped.stop_gradient = True
    layers.assign(a, constant)
    layers.assign(b, output=result)
    layers.assign(c, stopped)
    layers.assign(x, cleared)
    layers.assign(d, cleared)
    layers.assign(x, empty["last"])
    layers.assign(e, empty["last"])
    loss = layers.mean(layers.square(constant + result + stopped + cleared + empty["last"]))
    fluid.optimizer.SGD(0.1).minimize(loss)
    return loss


def case_outputs_of_assign_that_are_made_in_other_ways():
    x, lengths = fluid.data("x", [5, 4]), layers.fill_constant([5], "int64", 2)
    cast, negated, cut, doubled = x.astype("float32"), -hidden(x), x[:, 0:4], layers.zeros([5, 4], "float32")
    doubled *= 2.0
    half, _ = layers.split(layers.concat([x, x], 1), 2, 1)
    mask, first, second = layers.sequence_mask(lengths, 4, "float32"), x + 1.0, x + 2.0
    first.stop_gradient = second.stop_gradient = True
    layers.assign(layers.fc(x, 4), cast)
    layers.assign(layers.fc(x, 4), negated)
    layers.assign(layers.fc(x, 4), cut)
    layers.assign(layers.fc(x, 4), doubled)
    layers.assign(layers.fc(x, 4), half)
    layers.assign(layers.fc(x, 4), mask)
    layers.assign(layers.fc(x, 4), first)
    loss = layers.mean(layers.square(cast + negated + cut + doubled + half + mask + first))
    fluid.optimizer.SGD(0.1).minimize(loss)
    return loss
