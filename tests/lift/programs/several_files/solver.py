import paddle.fluid as fluid


def make_optimizer(kind):
    if kind == "steps":
        rate = fluid.layers.piecewise_decay([2, 5], [0.05, 0.02, 0.01])
        return fluid.optimizer.Momentum(learning_rate=rate, momentum=0.9)
    return fluid.optimizer.RMSProp(fluid.layers.noam_decay(64, 3))


def validate(exe, program, loader, cost):
    total = 0
    for batch in loader():
        total += exe.run(program, feed=batch, fetch_list=[cost])[0]
    return float(total)


def save(exe, folder, program):
    fluid.io.save_persistables(exe, folder, main_program=program)
