import paddle.fluid as fluid
from given import floats
from paddle.fluid import layers
from paddle.fluid.contrib import extend_with_decoupled_weight_decay


def trained(optimizer, **options):
    hidden_layer = layers.fc(floats(4, 3), 4, act="tanh")
    optimizer.minimize(layers.mean(layers.square(layers.fc(hidden_layer, 1))), **options)
    return hidden_layer


def case_weight_decay_after_the_update():
    class AdamW(fluid.optimizer.AdamOptimizer):
        def __init__(self, *args, **kwargs):
            self.decay = kwargs.pop("weight_decay")
            super(AdamW, self).__init__(*args, **kwargs)

        def apply_optimize(self, loss, startup_program, params_grads):
            super(AdamW, self).apply_optimize(loss, startup_program, params_grads)
            for weight, _ in params_grads:
                layers.assign(weight * (1.0 - self.decay * self._learning_rate), weight)

    return trained(AdamW(layers.exponential_decay(0.1, 1, 0.5), 0.8, epsilon=0.01, weight_decay=0.5))


def case_gradients_changed_on_the_way():
    class Halving(fluid.optimizer.Momentum):
        def backward(self, loss, startup_program=None, parameter_list=None, no_grad_set=None):
            pairs = super().backward(loss, parameter_list=parameter_list)
            return [(weight, gradient * 0.5) for weight, gradient in pairs]

        def minimize(self, loss, parameter_list=None):
            return super().minimize(loss * 3.0, parameter_list=parameter_list)

    optimizer = Halving(0.1, 0.9, None, True, regularization=fluid.regularizer.L2Decay(0.1))
    return trained(optimizer, parameter_list=["fc_0.w_0"])


def case_an_update_of_its_own():
    class Signs(fluid.optimizer.Optimizer):
        def _append_optimize_op(self, block, pair):
            layers.assign(pair[0] - layers.sign(pair[1]) * self._create_param_lr(pair), pair[0])

    return trained(Signs(0.1, regularization=fluid.regularizer.L2Decay(0.1)))


def case_classes_as_values():
    kinds = [
        (fluid.optimizer.SGD, [None, fluid.regularizer.L2Decay(0.1)]),
        (fluid.optimizer.Adamax, [0.8, 0.9, 0.1]),
        (fluid.optimizer.Adagrad, [0.1, None, None, None, None, 0.5]),
        (fluid.optimizer.RMSProp, [0.8, 0.1, 0.5, True]),
    ]
    results = []
    for kind, arguments in kinds:
        results.append(layers.fc(floats(4, 3), 2))
        kind(0.1, *arguments).minimize(layers.mean(layers.square(results[-1])))
    return results


def case_decoupled_weight_decay():
    decaying = extend_with_decoupled_weight_decay(fluid.optimizer.Adam)
    return trained(decaying(0.1, lambda name: ".w_" in name, learning_rate=0.05, epsilon=0.01))


def case_a_clipping_of_ones_own():
    class Shrink(fluid.clip.GradientClipBase):
        def _static_clip(self, pairs):
            return [(p, layers.tanh(g) * 0.1 if self._need_clip_func(p) else g) for p, g in pairs]

    return trained(fluid.optimizer.SGD(0.5, grad_clip=Shrink(lambda weight: len(weight.shape) == 2)))
