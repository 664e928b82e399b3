"""Two towers with one weight and two biases, a tied embedding, and layers written in the script itself."""
import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers
from paddle.fluid.initializer import NumpyArrayInitializer

rng = np.random.RandomState(2)
left = fluid.data("left", [None, 5], "int64")
right = fluid.data("right", [None, 5], "int64")
score = fluid.data("target_score", [None, 1], "float32")
table = fluid.ParamAttr("table", NumpyArrayInitializer(rng.randn(9, 4).astype("float32")))
start = rng.randn(4, 3).astype("float32")
towers = []
for ids in (left, right):
    # Both towers look their words up in one table.
    words = fluid.embedding(ids, [9, 4], padding_idx=0, param_attr=table)
    bag = layers.layer_norm(layers.reduce_mean(words, 1))
    towers.append(layers.fc(bag, 3, act="tanh", param_attr=fluid.ParamAttr("tower", NumpyArrayInitializer(start))))
gain = layers.create_parameter([1], "float32", default_initializer=fluid.initializer.Constant(0.5))
noise = layers.assign(rng.randn(1, 3).astype("float32"))
similarity = layers.reduce_sum(towers[0] * (towers[1] + noise), 1, keep_dim=True) * gain
loss = layers.mean(layers.square_error_cost(similarity, score))
clip = fluid.clip.GradientClipByGlobalNorm(0.5)
rate = layers.linear_lr_warmup(layers.cosine_decay(0.4, 2, 4), 3, 0.05, 0.4)
fluid.optimizer.SGD(rate, grad_clip=clip, regularization=fluid.regularizer.L1Decay(0.01)).minimize(loss)
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
compiled = fluid.CompiledProgram(fluid.default_main_program())
fetches = [loss, gain]
for step in range(7):
    feed = {left.name: rng.randint(0, 9, (6, 5)), right.name: rng.randint(0, 9, (6, 5))}
    feed["target_score"] = rng.rand(6, 1).astype("float32")
    value, now = exe.run(compiled, feed=feed, fetch_list=fetches)
    print("OUT step", step, value.tolist(), now.tolist())
