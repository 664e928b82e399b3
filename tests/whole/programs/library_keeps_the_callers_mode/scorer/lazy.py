"""It also loads where there is no Paddle, and builds in the default programs."""


class Stack:
    def __init__(self, backend="paddle"):
        self.top = None
        if backend == "paddle":
            import paddle.fluid as fluid

            # One input serves all the layers.
            self.top = fluid.data("rows", [None, 2])
            self.executor = fluid.Executor(fluid.CPUPlace())
            self.note = """one
two"""

    def _layer(self, weight):
        import paddle.fluid as fluid

        return fluid.layers.fc(self.top, 2, param_attr=fluid.initializer.Constant(weight))

    def grow(self, weight):
        import paddle.fluid as fluid

        self.top = self._layer(weight)
        self.executor.run(fluid.default_startup_program())
        return len(fluid.default_main_program().all_parameters())

    def scores(self, batches):
        for rows in batches:
            (scores,) = self.executor.run(feed={"rows": rows}, fetch_list=[self.top], use_prune=True)
            yield scores.ravel()
