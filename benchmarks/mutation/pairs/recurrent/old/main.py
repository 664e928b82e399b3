"""Dygraph: a language model with tied weights, carried state and a rate that falls by epoch."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import dygraph, layers


class Model(dygraph.Layer):
    def __init__(self):
        super().__init__()
        self.table = dygraph.Embedding([20, 6], param_attr=fluid.initializer.Uniform(-0.5, 0.5))
        self.cell = dygraph.Linear(12, 12)

    def forward(self, words, state):
        embedded, outputs = self.table(words), []
        for position in range(4):
            joined = layers.concat([embedded[:, position], state], 1)
            gate, fresh = layers.split(self.cell(joined), 2)
            gate = layers.sigmoid(gate)
            state = gate * layers.tanh(fresh) + (1 - gate) * state
            outputs.append(state)
        stacked = dygraph.to_variable(layers.stack(outputs, 1))
        return layers.matmul(stacked, self.table.weight, transpose_y=True), state


with dygraph.guard():
    model = Model()
    rate = dygraph.StepDecay(1.0, step_size=3, decay_rate=0.5)
    clip = fluid.clip.GradientClipByGlobalNorm(0.25)
    optimizer = fluid.optimizer.SGD(rate, parameter_list=model.parameters(), grad_clip=clip)
    for _ in range(2):
        state = dygraph.to_variable(np.zeros((6, 6), "float32"))
        for _ in range(30):
            text = np.random.randint(0, 20, (6, 5))
            logits, state = model(dygraph.to_variable(text[:, :-1].copy()), state.detach())
            losses = layers.softmax_with_cross_entropy(logits, dygraph.to_variable(text[:, 1:, None].copy()))
            loss = layers.reduce_sum(layers.reduce_mean(losses, 0))
            loss.backward()
            optimizer.minimize(loss)
            model.clear_gradients()
        print(np.exp(loss.numpy()[0] / 4))
        rate.epoch()
