"""A call of a loader gives the loader, also before it has its generator."""

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, show, started


class Model:
    def build(self):
        x = fluid.data("x", [None, 4])
        self.loader = fluid.io.DataLoader.from_generator([x], 2)
        return layers.mean(layers.fc(x, 1))


model = Model()
result, loader = model.build(), model.loader()
exe = started(fluid.Executor(fluid.CPUPlace()))
loader.set_batch_generator(lambda: ([batch["x"]] for batch in batches()), fluid.CPUPlace())
for feed in loader():
    show("result", *exe.run(feed=feed, fetch_list=[result]))
feeds = iter(loader)
for _ in range(3):
    show("again", *exe.run(feed=feeds.next(), fetch_list=[result]))
