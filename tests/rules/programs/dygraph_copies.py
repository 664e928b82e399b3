"""What 1.x copied, and 2.x shares with its input or hands back as it is."""

import numpy as np
import paddle.fluid as fluid
from given import floats, hidden
from paddle.fluid import dygraph, layers


class Net(dygraph.Layer):
    def __init__(self):
        super().__init__()
        self.line = dygraph.Linear(3, 2, param_attr=fluid.initializer.Constant(0.5))
        self.gains = [self.create_parameter([2, 2], default_initializer=fluid.initializer.Constant(1.0))]
        self.add_parameter("gain", self.gains[0])
        self.start = layers.flatten(self.gains[0])

    def table(self):
        turned = layers.transpose(self.line.weight, [1, 0])
        return turned

    def forward(self, x):
        return layers.matmul(self.line(x), self.gains[0])


def first_row(tensor):
    return layers.slice(tensor, [0], [0], [1])


def case_views_of_parameters_stay_behind():
    with dygraph.guard():
        model = Net()
        weight = model.line.weight
        kept = [
            model.start,
            model.table(),
            first_row(weight),
            layers.unsqueeze(layers.transpose(weight, [1, 0]), [0]),
            layers.strided_slice(weight, [0], [0], [3], [2]),
            weight[1:][0],
            model.gains[0][1],
            {name: value.detach() for name, value in model.state_dict().items()},
            [parameter[:] for _, parameter in model.named_parameters()],
        ]
        same = model.parameters()[0]
        loss = layers.mean(model(floats(4, 3)))
        loss.backward()
        fluid.optimizer.SGD(0.1, model.parameters()).minimize(loss)
        return kept, same


def case_writes_do_not_reach_a_copy_or_its_source():
    with dygraph.guard():
        state, other = layers.ones([2, 2], "float32"), layers.ones([2, 2], "float32")
        before, flat = state.detach(), layers.reshape(other, [-1])
        state.set_value(np.zeros([2, 2], "float32"))
        flat.set_value(np.zeros(4, "float32"))
        return before, state, flat, other


def case_a_flag_on_a_copy_leaves_its_source_alone():
    with dygraph.guard():
        x = floats(2, 3)
        middle = x * 2
        dropped = layers.dropout(middle, hidden(0.0))
        dropped.stop_gradient = True
        copies = [layers.reshape(middle, [2, 3]), middle.astype("float32"), dygraph.Dropout(0.0)(middle)]
        for copy in copies:
            copy.stop_gradient = True
        layers.reduce_sum(middle * dropped * layers.sums(copies)).backward()
        return x.gradient()


def case_an_array_that_is_filled_again():
    with dygraph.guard():
        batch, kept = np.zeros(2, "float32"), []
        for step in range(2):
            batch[:] = step
            kept.append(dygraph.to_variable(batch))
        return [tensor.numpy() for tensor in kept]


def case_an_array_that_is_written_through_a_row():
    with dygraph.guard():
        board = np.zeros([2, 2], "float32")
        state = dygraph.to_variable(board)
        board[0][1] = 3
        return state.numpy()


def case_an_item_of_an_unseen_container_is_the_tensor_itself():
    with dygraph.guard():
        model = Net()
        state, weight = hidden(model.state_dict()), hidden(model.line.weight)
        for key in list(state):
            state[key].set_value(state[key].numpy() * 2)
        weight[0].set_value(np.zeros(2, "float32"))
        return model.parameters()
