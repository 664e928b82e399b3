"""Training loops that clear their gradients."""

import numpy as np
import paddle.fluid as fluid
from given import floats, generator
from paddle.fluid import dygraph, layers


def seeded(layer):
    for key, parameter in layer.state_dict().items():
        parameter.set_value(generator(key).uniform(-1, 1, parameter.shape).astype("float32"))
    return layer


def trained(make_optimizer):
    model, x = seeded(dygraph.Linear(3, 2, act="tanh")), floats(4, 3)
    optimizer = make_optimizer(model.parameters())
    for _ in range(4):
        loss = layers.mean(layers.square(model(x)))
        loss.backward()
        optimizer.minimize(loss, parameter_list=[model.bias])
        model.clear_gradients()
    return model.parameters(), sorted(name for name in optimizer.state_dict() if "pow_acc" not in name)


def case_optimizers():
    with dygraph.guard():
        decay, clip = fluid.regularizer.L2Decay(0.1), fluid.clip.GradientClipByGlobalNorm(0.1)
        some = fluid.clip.GradientClipByGlobalNorm(0.1, need_clip=lambda p: len(p.shape) > 1)
        return [
            trained(lambda ps: fluid.optimizer.SGD(0.1, ps, decay, some)),
            trained(lambda ps: fluid.optimizer.Momentum(0.1, 0.9, ps, True, decay, clip)),
            trained(lambda ps: fluid.optimizer.Adam(0.1, parameter_list=ps, regularization=decay)),
            trained(lambda ps: fluid.optimizer.Adamax(0.1, parameter_list=ps)),
            trained(lambda ps: fluid.optimizer.Adagrad(0.1, parameter_list=ps)),
            trained(lambda ps: fluid.optimizer.RMSProp(0.1, parameter_list=ps)),
            trained(lambda ps: fluid.optimizer.Adadelta(0.1, 1e-3, parameter_list=ps)),
            trained(lambda ps: fluid.optimizer.DecayedAdagrad(0.1, parameter_list=ps)),
            trained(lambda ps: fluid.optimizer.Ftrl(0.1, 0.01, parameter_list=ps)),
            trained(lambda ps: fluid.optimizer.LambOptimizer(0.1, parameter_list=ps, grad_clip=clip)),
            trained(lambda ps: fluid.optimizer.LarsMomentum(0.1, 0.9, 0.1, parameter_list=ps)),
            trained(lambda ps: fluid.optimizer.Dpsgd(0.1, 0.1, parameter_list=ps)),
        ]


def update(model, optimizer, loss):
    loss.backward()
    optimizer.minimize(loss)
    model.clear_gradients()


def case_two_networks_through_one_function():
    with dygraph.guard():
        maker, judge = seeded(dygraph.Linear(3, 3)), seeded(dygraph.Linear(3, 1))
        first = fluid.optimizer.SGD(0.1, maker.parameters())
        second = fluid.optimizer.SGD(0.1, judge.parameters())
        for _ in range(3):
            update(maker, first, layers.mean(judge(maker(floats(4, 3)))))
            update(judge, second, layers.mean(layers.square(judge(maker(floats(4, 3))))))
        return maker.parameters(), judge.parameters()


def case_an_optimizer_from_a_table_takes_a_dict():
    with dygraph.guard():
        first, second, x = seeded(dygraph.Linear(3, 2)), seeded(dygraph.Linear(2, 1)), floats(4, 3)
        written, filled = {"learning_rate": 0.1, "parameter_list": first.parameters()}, {"learning_rate": 0.2}
        filled["parameter_list"] = second.parameters()
        kinds = {"plain": fluid.optimizer.SGD}
        optimizers = [kinds["plain"](**options) for options in (written, filled)]
        for _ in range(3):
            loss = layers.mean(second(first(x)))
            loss.backward()
            for optimizer in optimizers:
                optimizer.minimize(loss)
        return first.parameters(), second.parameters()


def case_two_networks_that_each_clear_themselves():
    with dygraph.guard():
        maker = seeded(dygraph.Linear(3, 3))
        judge = seeded(dygraph.Linear(3, 1))
        first = fluid.optimizer.SGD(0.1, maker.parameters())
        second = fluid.optimizer.SGD(0.1, judge.parameters())
        for _ in range(3):
            maker.clear_gradients()
            layers.mean(judge(maker(floats(4, 3)))).backward()
            first.minimize(floats(1))
            judge.clear_gradients()
            layers.mean(judge(maker(floats(4, 3)))).backward()
            second.minimize(floats(1))
        return maker.parameters(), judge.parameters()


def case_only_a_part_is_cleared():
    with dygraph.guard():
        body, head = seeded(dygraph.Linear(3, 3)), seeded(dygraph.Linear(3, 1))
        optimizer = fluid.optimizer.SGD(0.1, body.parameters() + head.parameters())
        strategy = dygraph.BackwardStrategy()
        strategy.sort_sum_gradient = True
        for _ in range(3):
            loss = layers.mean(head(body(floats(4, 3))))
            loss.backward(strategy)
            optimizer.minimize(loss)
            head.clear_gradients()
        return body.parameters()


class Noisy(dygraph.Layer):
    def forward(self, x):
        return layers.dropout(x, 0.25, is_test=True)


def case_dropout_follows_the_layer():
    with dygraph.guard():
        model, ones = Noisy(), layers.ones([3, 100], "float32")
        kept = np.unique(model(ones).numpy())
        model.eval()
        return kept, model(ones)


def case_one_process_of_data_parallel():
    with dygraph.guard():
        environment = dygraph.parallel.Env()
        strategy = dygraph.prepare_context() or dygraph.parallel.ParallelStrategy()
        model = dygraph.DataParallel(seeded(dygraph.Linear(3, 1)), strategy)
        loss = model.scale_loss(model(floats(1, 3)))
        model.apply_collective_grads()
        return loss, list(model.state_dict()), environment.nranks, environment.local_rank, environment.dev_id


def case_rate_written_into_its_tensor():
    with dygraph.guard():
        model = seeded(dygraph.Linear(3, 1))
        optimizer = fluid.optimizer.SGD(0.1, model.parameters())
        for step in range(3):
            update(model, optimizer, layers.mean(model(floats(4, 3))))
            optimizer._global_learning_rate().set_value(np.array([0.5**step], "float32"))
        if hasattr(optimizer, "set_lr"):  # It came with 2.0.
            optimizer.set_lr(optimizer.current_step_lr() * 0.5)
        return model.parameters()


class RunningSum(dygraph.Layer):
    def reset(self):
        self.total = 0

    def forward(self, x):
        self.total = layers.relu(x) + self.total
        return self.total


def case_field_that_is_a_tensor_at_times():
    with dygraph.guard():
        model, found = RunningSum(), []
        for _ in range(2):
            model.reset()
            found += [model(floats(3)), model(floats(3))]
        return found, list(model.state_dict())
