"""The picture functions of SciPy 1.2."""
from __future__ import print_function

import numpy as np
import paddle.fluid as fluid
import scipy.misc
from scipy.misc import imread, imsave, logsumexp

values = np.random.RandomState(0).uniform(-1, 1, (6, 8, 3)).astype("float32")
with fluid.dygraph.guard():
    picture = fluid.layers.tanh(fluid.dygraph.to_variable(values)).numpy()
imsave("colour.png", picture)
imsave("grey.png", picture[:, :, 0])
scipy.misc.toimage(picture.transpose(2, 0, 1), cmin=-1, cmax=1).save("fixed.png")
for name in ("colour.png", "grey.png", "fixed.png"):
    print("OUT " + name[:-4], imread(name).ndim, *imread(name).ravel()[:8])
print("OUT flat", *imread("colour.png", flatten=True)[0])
for size in ((3, 2), 0.5, 150):
    resized = scipy.misc.imresize(picture, size, interp="nearest")
    print("OUT resized", resized.sum(), *resized.shape)
print("OUT smooth", *scipy.misc.imresize(picture, (2, 2)).ravel())
print("OUT special", logsumexp([1.0, 2.0]), scipy.misc.comb(4, 2))
