"""Mistakes that a port makes without any error, each as one edit to a right port in pairs/."""

from typing import NamedTuple


class Fault(NamedTuple):
    """`blamed` is text on the line that should be named, where that is not the edited line."""

    kind: str
    right: str
    wrong: str
    blamed: str = ""


FAULTS = {
    "segmenter": [
        Fault("pad order", "[2, 0, 1, 1]", "[1, 1, 2, 0]"),
        Fault("MSRA as a normal draw", "KaimingUniform", "KaimingNormal"),
        Fault("batch norm momentum", ", momentum=0.8", ""),
        Fault("batch norm epsilon", "momentum=0.8", "momentum=0.8, epsilon=1e-6"),
        Fault("batch norm frozen in training", "momentum=0.8", "momentum=0.8, is_test=True"),
        Fault("leaky_relu slope", "(x, 0.02)", "(x)"),
        Fault("average pool's divisor", ", exclusive=False", ""),
        Fault("lrn alpha", "0.05 * 3", "0.05"),
        Fault("global pool type", "adaptive_avg_pool2d", "adaptive_max_pool2d"),
        Fault("hard_sigmoid slope", "(gate, 0.2)", "(gate)"),
        Fault("elementwise axis", "shift.unsqueeze([1, 2])", "shift"),
        Fault("initializer scale", "Normal(0.0, 0.1)", "Normal()"),
        Fault("dropout mode", ', mode="downscale_in_infer"', ""),
        Fault("dropout rate", "dropout(x, 0.2,", "dropout(x, 0.25,"),
        Fault("Bilinear initializer lost", "initializer=initializer.Bilinear(), ", "", "conv2d_transpose"),
        Fault("frozen weight trains", ", learning_rate=0.0", "", "conv2d_transpose"),
        Fault("transposed stride and padding swapped", "4, 1, 2, groups", "4, 2, 1, groups"),
        Fault("align_corners", ", align_corners=True", ""),
        Fault("resize mode", ', mode="bilinear", align_corners=True', ""),
        Fault("softmax applied twice", ", use_softmax=False", ""),
        Fault("far schedule boundary", "[2000, 6000]", "[2000, 6001]"),
        Fault("scheduler never stepped", "    rate.step()\n", "", "PiecewiseDecay"),
        Fault("weight decay lost", ", weight_decay=decay", ""),
        Fault("L1 for L2 decay", "L2Decay", "L1Decay", "Momentum("),
        Fault("Nesterov lost", "use_nesterov=True, ", ""),
        Fault("input scaling", " * 2 - 1", "", "exe.run(feed"),
    ],
    "attention": [
        Fault("truncated as plain normal", "TruncatedNormal", "Normal"),
        Fault("padding_idx lost", "padding_idx=0, ", ""),
        Fault("normalize axis taken as p", "(query, axis=1)", "(query, 1)"),
        Fault("matmul alpha lost", " * 0.3", ""),
        Fault("use_cudnn taken as softmax axis", "F.softmax(scores)", "F.softmax(scores, 1)"),
        Fault("layer norm epsilon", "begin_norm_axis=2", "begin_norm_axis=2, epsilon=1e-6"),
        Fault("approximate gelu", "gelu(hidden)", "gelu(hidden, True)"),
        Fault("cumsum axis", "cumsum(hidden, axis=-1)", "cumsum(hidden, axis=0)"),
        Fault("loss reduced by default", ', reduction="none"', ""),
        Fault("argmax over everything", "(logits, axis=0)", "(logits)"),
        Fault("integer division rounds down", '((words - 20) / 2).cast("int64")', "(words - 20) // 2"),
        Fault("Noam one step late", ", last_epoch=0", ""),
        Fault("clipping lost, bound not reached", ", grad_clip=clip", ""),
        Fault("Adam beta2", "beta2=0.98, ", ""),
        Fault("Adam epsilon", "epsilon=1e-9, ", ""),
        Fault("AdamW for Adam", "optimizer.Adam(", "optimizer.AdamW("),
    ],
    "classifier": [
        Fault(
            "activation lost after a layer",
            "paddle.tanh(self.hidden(x.flatten(1)))",
            "self.hidden(x.flatten(1))",
        ),
        Fault(
            "activation lost after batch norm", "F.relu(self.norm(self.conv(x)))", "self.norm(self.conv(x))"
        ),
        Fault("PRelu's first slope", "init=1.0", ""),
        Fault("Dropout layer's mode", ', mode="downscale_in_infer"', "", "self.drop(x)"),
        Fault("dropout stays on in evaluation", ", training=self.training", ""),
        Fault(
            "statistics ignored in evaluation",
            "BatchNorm2D(4)",
            "BatchNorm(4, trainable_statistics=True)",
            "self.norm(self",
        ),
        Fault("cosine moves within an epoch", "n // 50", "n / 50"),
        Fault("gradients never cleared", "        optimizer.clear_grad()\n", "", "loss.backward()"),
        Fault("optimizer never stepped", "        optimizer.step()\n", "", "Momentum("),
        Fault(
            "scheduler stepped by epoch",
            "        rate.step()\n        print(float(loss), float(accuracy))\n",
            "        print(float(loss), float(accuracy))\n    rate.step()\n",
            "LambdaDecay",
        ),
        Fault("parameters left out of the optimizer", "net.parameters()", "net.head.parameters()"),
        Fault("top-k of accuracy", "accuracy(logits, labels)", "accuracy(logits, labels, k=2)"),
    ],
    "gan": [
        Fault("instance norm epsilon", "(2, 1e-3)", "(2)", "self.norm(self"),
        Fault("weight_attr lost", ", weight_attr=nn.initializer.Normal(0.0, 0.2)", ""),
        Fault("noise bounds", "paddle.uniform([4, 5])", "paddle.rand([4, 5])"),
        Fault(
            "one network's gradients pile up",
            "    judge.clear_grad()\n    critic_loss.backward()\n    judge.step()\n",
            "    critic_loss.backward()\n    judge.step()\n    judge.clear_grad()\n",
            "critic_loss.backward()",
        ),
        Fault("second optimizer's beta1", "beta1=0.5, ", ""),
        Fault("RMSProp rho", "rho=0.9, ", ""),
    ],
    "loader": [
        Fault("last short batch kept", ", drop_last=True", ""),
        Fault("shuffling lost", "shuffle=True, ", ""),
        Fault("labels shifted", "CLASSES[index]", "CLASSES[index - 1]", "io.DataLoader("),
        Fault("concat order", "[left, right]", "[right, left]"),
        Fault("per-parameter rate lost", ", paddle.ParamAttr(learning_rate=2.0)", ""),
        Fault("label smoothing", "epsilon=0.1", "epsilon=0.05"),
        Fault("staircase made smooth", "StepDecay(0.05, 100, 0.5)", "ExponentialDecay(0.05, 0.5**0.01)"),
    ],
    "sequences": [
        Fault("sequence pool type", '"sqrt"', '"average"'),
        Fault("stop_gradient lost", "anchor.stop_gradient = True\n", "", "sequence_last_step"),
        Fault("smooth_l1 sigma", '"none", 0.25).sum(1, keepdim=True) * 4', '"none").sum(1, keepdim=True)'),
        Fault("schedule restarts after warm-up", "[200]", "[300]"),
    ],
    "recurrent": [
        Fault("split order", "2, axis=-1)", "2, axis=-1)[::-1]"),
        Fault(
            "to_tensor cuts the gradient",
            "paddle.stack(outputs, 1)",
            "paddle.to_tensor(paddle.stack(outputs, 1))",
        ),
        Fault("tied weight detached", "self.table.weight,", "self.table.weight.detach(),"),
        Fault(
            "epoch schedule stepped by batch",
            "        optimizer.clear_grad()\n",
            "        optimizer.clear_grad()\n        rate.step()\n",
            "StepDecay",
        ),
        Fault("epoch schedule's factor", ", gamma=0.5", ""),
        Fault("clipping by each norm", "ClipGradByGlobalNorm", "ClipGradByNorm", "SGD("),
        Fault("mean for sum", "mean(0).sum()", "mean()"),
    ],
    "inference": [
        Fault("brelu bounds", ", 0.0, 24.0", ""),
        Fault("cos_sim loses its last axis", ".unsqueeze(1)", ""),
        Fault("int32 sum becomes int64", 'paddle.sum(counts, 1).cast("int32")', "paddle.sum(counts, 1)"),
        Fault("remainder's sign", 'counts - (counts / 4).cast("int32") * 4', "counts % 4"),
        Fault("isfinite by element", ".all()", ""),
    ],
    # The faults from here on show only after the first five steps.
    "averages": [
        Fault("averages never updated", "average.update()\n", "", "ExponentialMovingAverage"),
        Fault("decay of the averages", "Average(0.9)", "Average(0.99)"),
        Fault("test program trains", "clone(for_test=True)", "clone()"),
        Fault("test error squared", "paddle.abs(", "paddle.square("),
        Fault("last batch of an epoch lost", "range(0, 64, 8)", "range(0, 56, 8)", "exe.run(feed=batch"),
        Fault(
            "checkpoint lacks statistics",
            'paddle.distributed.io.save_persistables(exe, "checkpoint")',
            'static.save_vars(exe, "checkpoint", predicate=lambda v: v.is_parameter and v.trainable)',
        ),
        Fault("exit status", '"checkpoint")\n', '"checkpoint")\nraise SystemExit(3)\n', "raise"),
    ],
    "phases": [
        Fault("mean over unlabelled rows", ".sum() / known.sum()", ".mean()"),
        Fault("eval() lost", "    model.eval()\n", "", "scores = "),
        Fault("train() lost", "    model.train()\n", "", "loss = loss_of"),
        Fault("argmax of the metric", "argmax(axis=1)", "argmax()"),
        Fault("metric in NumPy", ".max(1).mean()", ".max(0).mean()", 'print("epoch"'),
        Fault("second optimizer's rate", "Momentum(0.01, 0.9,", "Momentum(momentum=0.9,"),
        Fault("second phase a late one", "epoch == 2", "epoch == 3", "Momentum(0.01"),
        Fault(
            "checkpoint not loaded",
            'restored.set_state_dict(paddle.load("tagger.pdparams"))\n',
            "",
            "nn.Embedding",
        ),
    ],
    "marathon": [
        Fault("log lost to Paddle's logger", ", force=True", ""),
        Fault("an epoch too few", "range(EPOCHS)", "range(1, EPOCHS)"),
        Fault("export lacks its softmax", "net, nn.Softmax())", "net)", "paddle.jit.load"),
        Fault("saved array transposed", 'npy", found)', 'npy", found.T)'),
        Fault("class names swapped", '"no\\n", "yes\\n"', '"yes\\n", "no\\n"', "with open"),
    ],
}
