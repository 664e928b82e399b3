import numpy as np
import paddle.fluid as fluid

ROWS = np.sin(np.arange(12, dtype="float32")).reshape(4, 3)


class Net(fluid.dygraph.Layer):
    def __init__(self):
        super(Net, self).__init__()
        self.line = fluid.dygraph.Linear(3, 2, fluid.initializer.Constant(0.3), act="tanh")
        self.norm = fluid.dygraph.BatchNorm(2)

    def forward(self, x):
        y = self.line(x)
        return self.norm(y), y


def train(kind, resume):
    """Four updates, under a schedule that the loop steps."""
    net = Net()
    if kind == "plateau":
        schedule = fluid.dygraph.ReduceLROnPlateau(0.1, "max", 0.5, patience=2)
    else:
        schedule = fluid.dygraph.StepDecay(0.1, 3, 0.5)
    optimizer = fluid.optimizer.Momentum(schedule, 0.5, net.parameters())
    if resume:
        weights, moments = fluid.load_dygraph(kind)
        net.set_dict(weights)
        optimizer.set_dict(moments)
    for _ in range(4):
        loss = fluid.layers.mean(fluid.layers.square(net(fluid.dygraph.to_variable(ROWS))[1] - 1))
        loss.backward()
        optimizer.minimize(loss)
        net.clear_gradients()
        if kind == "plateau":
            schedule.step(loss)
        else:
            schedule.epoch()
        print("OUT", kind, float(loss), optimizer.current_step_lr())
    fluid.save_dygraph(net.state_dict(), kind)
    fluid.save_dygraph(optimizer.state_dict(), kind)
    return net
