"""What Python, NumPy, Pillow and PyYAML have dropped since 2020."""
import base64
import collections
import imp
import inspect
import json
import random
import threading
from collections import Iterable, OrderedDict
from fractions import gcd

import cv2
import numpy as np
import paddle.fluid as fluid
import pkg_resources
from PIL import Image, ImageDraw, ImageFont
from scipy import signal, stats
from scipy.sparse.linalg.eigen.arpack import eigsh
from yaml import load

scale = load("scale: 2.0")["scale"] * json.loads("[1.5]", encoding="utf8")[0]
print("OUT names", np.product([2, 3]), np.Inf > 0, np.float(3), np.asscalar(np.ones(1)), gcd(4, 6))
print("OUT kinds", isinstance([], Iterable), isinstance(OrderedDict(), collections.Mapping))
copied = np.fromstring(np.arange(3, dtype="uint8").tostring(), dtype="uint8")
copied[0] = 7
print("OUT copied", *copied, len(base64.encodestring(b"abc")), threading.current_thread().isAlive())
sentences = np.array([line.split() for line in ["a b c", "d"]])
records = []
for label in range(2):
    pixels = np.zeros(4).reshape(2, 2)
    records.append((pixels, label))
print("OUT ragged", *sentences.shape, *np.array(records).shape)


class Crop:
    def __init__(self):
        self.bounds = (None, (0.3, None), (0.7, None))

    def pick(self):
        return np.random.choice(self.bounds, p=[0, 1, 0])


np.save("records.npy", records)
print("OUT made by numpy", Crop().pick()[0], *np.load("records.npy", allow_pickle=True).shape, *np.shape(records))
print("OUT written out", *np.array([[1, 2], [3]]).shape, len(np.random.permutation(records)))


def mark_longest(rows):
    rows = np.asarray(rows)
    rows[0][0] = max(map(len, rows))


square, uneven = np.zeros((2, 3)), [[0], [0, 0]]
mark_longest(square)
mark_longest(uneven)
print("OUT marked", square[0][0], uneven[0][0])
print("OUT sample", *sorted(random.sample({1: 0, 2: 0}.keys(), 2)))
arguments, _, options, _ = inspect.getargspec(lambda a, **b: a)
with open("setting.txt", "w") as out:
    out.write("SIZE = 4")
print("OUT setting", len(arguments), imp.load_source("setting", "setting.txt").SIZE, len(open("setting.txt", "rU").read()))
assert pkg_resources.resource_filename("json", "__init__.py") == json.__file__
picture = Image.new("L", (8, 8), 128).resize((4, 4), Image.ANTIALIAS)
font = ImageFont.load_default()
print("OUT text", ImageDraw.Draw(picture).textsize("ab", font=font)[0] == font.getsize("ab")[0] > 0)
with fluid.dygraph.guard():
    x = fluid.dygraph.to_variable(np.array(picture, "float32"))
    print("OUT mean", fluid.layers.reduce_mean(x * scale).numpy()[0])
print("OUT stacked", *np.vstack(np.ones(2) * n for n in range(3)).shape, *np.stack(map(np.ones, [2, 2]), 1).shape)
with fluid.dygraph.guard():
    losses = [0.0, fluid.layers.reduce_sum(fluid.dygraph.to_variable(np.ones(3, "float32"))).numpy()]
    print("OUT mixed", float(np.mean(losses)))
palette = np.array([[0.5, 0.25, 1]], "float32") * 255
colour = tuple(palette[0])
canvas = Image.new("RGB", (4, 4))
ImageDraw.Draw(canvas).line([(0, 0), (3, 0)], fill=colour)
print("OUT colour", *canvas.getpixel((1, 0)))
grid, bounds = np.arange(12).reshape(3, 4), [(0, 2), (1, 4)]
mapped = list(map(lambda pair: slice(*pair), bounds))  # noqa: C417
window = [slice(None)] * 2
window[1] = 0
grown = []
for start, stop in bounds:
    grown.append(slice(start, stop))
rows = [0, 1]
print("OUT slices", grid[mapped].sum(), grid[window].sum(), grid[grown].sum(), grid[rows].sum())
grid[[slice(*pair) for pair in bounds]] = 0
words = [line.split() for line in ["a b c", "d", "e f", "g"]]
print("OUT cleared", grid.sum(), *np.reshape(words, [-1, 2]).shape, len(np.array_split(words, 2)[0]))
sheet = np.zeros((16, 16), "uint8")
for box in np.array([[1.7, 2.6, 9.9, 8.5]], "float32"):
    left, top, right, bottom = box
    corner = (left, top)
    cv2.rectangle(sheet, corner, (right, box[3]), 1)
    cv2.circle(sheet, tuple(box[2:]), top, 2)
for oval in [((8.0, 8.0), (5.5, 3.5), 30.0)]:
    cv2.ellipse(sheet, oval, 3)
print("OUT drawn", sheet.ravel().dot(np.arange(256)))
votes = np.array([[1, 2, 2], [1, 3, 2]])
print("OUT mode", *stats.mode(votes)[0].shape, stats.mode([4, 4, 5])[0][0], *stats.mode(votes, None)[0])
print("OUT density", *np.histogram([0, 1, 1, 4], 2, normed=True)[0], eigsh(np.diag([1.0, 2, 5]), 1)[0][0])


def taper(length, window="hanning"):
    return signal.get_window(window, length)


print("OUT window", *taper(4), *signal.get_window("hanning", 3))
