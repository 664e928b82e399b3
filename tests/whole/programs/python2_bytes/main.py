#!/usr/bin/env python2
# -*- coding: utf-8 -*-
"""Python 2 strings as binary data, and arithmetic that Python 3 does in another way."""
from __future__ import print_function
import base64
import gzip
import hashlib
import struct
import subprocess
import tarfile
import zipfile
import Queue
import SocketServer
from cStringIO import StringIO

import numpy as np
import paddle.fluid as fluid
from PIL import Image

try:
    import cPickle as pickle
except ImportError:
    import pickle

# Python 2 pickled {"中": [array([42178], uint16), float32(1), uint16(42178), two bytes that are no text]}.
PICKLED = (
    "gAJ9cQFVA+S4rXECXXEDKGNudW1weS5jb3JlLm11bHRpYXJyYXkKX3JlY29uc3RydWN0CnEEY251bXB5Cm5kYXJyYXkKcQVLAIVV"
    "AWKHUnEGKEsBSwGFY251bXB5CmR0eXBlCnEHVQJ1MksASwGHUnEIKEsDVQE8Tk5OSv////9K/////0sAdGKJVQLCpHRiY251bXB5"
    "LmNvcmUubXVsdGlhcnJheQpzY2FsYXIKcQloB1UCZjRLAEsBh1JxCihLA1UBPE5OTkr/////Sv////9LAHRiVQQAAIA/hlJxC2gJ"
    "aAhVAsKkhlJxDFUC/9hxDWVzLg=="
)


def content(path):
    with open(path) as file:
        return file.read()


def head(path):
    with open(path, "rb") as file:
        return file.read(4)


def is_png(start):
    return start[1:] == "PNG"


def digest(data):
    return int(hashlib.md5(data).hexdigest()[:3], 16)


def scale(rows, by):
    for row in rows:
        row /= by


word = u"中文 a"
key = word.encode("utf-8")
print("OUT key", int(hashlib.md5(key).hexdigest()[:3], 16), len(key), key in {"中文 a"})
print("OUT ascii", len(word.encode("ascii", "ignore").split()), len("中文 a".decode("ascii", "ignore")))

with open("record.bin", "wb") as out:
    out.write(struct.pack("i", 3))
    out.write(word.encode("utf-8"))
    out.write(key + "\n")
print("OUT size", len(open("record.bin", "rb").read()))

with gzip.open("words.gz", "wb") as out:
    out.write("a b\n")
print("OUT known", sum(token in ("a", "b") for line in gzip.open("words.gz") for token in line.split()))



def count_known(lines):
    return sum(token in ("a", "b") for line in lines for token in line.split())


with open("known.txt", "w") as out:
    out.write("a b\nc a\n")
with tarfile.open("known.tar", "w") as archive:
    archive.add("known.txt")
with zipfile.ZipFile("known.zip", "w") as archive:
    archive.write("known.txt")
with tarfile.open("known.tar") as tar, zipfile.ZipFile("known.zip") as packed:
    member = tar.extractfile("known.txt")
    print("OUT handed", count_known(member), count_known(packed.open("known.txt")), count_known(open("known.txt", "rb")))
child = subprocess.Popen(["cat", "known.txt"], stdout=subprocess.PIPE)
print("OUT piped", *[np.fromfile(child.stdout, "ubyte", count=5).sum() for _ in range(3)])

with open("lines.txt", "w") as out:
    out.write("a\rb\n中\r\n")
print("OUT lines", *[len(line.decode("utf-8")) for line in open("lines.txt", "rb")])
print("OUT whole", len(open("lines.txt", "rb").read().split("\n")), "\xe4\xb8\xad" in open("lines.txt").read())
print("OUT text_lines", *[len(line.decode("utf-8")) for line in open("lines.txt")])
print("OUT literal", len("中文"))
with open("words.txt", "w") as out:
    out.write("中 中文 ab\n")
print("OUT long", *[len(token) > 3 for token in open("words.txt").readline().split()])

Image.new("L", (2, 3), 200).save("grey.png")
with open("number.bin", "w") as out:
    out.write(struct.pack("f", 1.0))
print("OUT picture", *Image.open(StringIO(content("grey.png"))).size)
print("OUT binary", np.fromstring(content("number.bin"), "float32")[0], digest("中"), digest(content("grey.png")[:8]))
print("OUT texts", len("%s" % base64.b64encode("abc")), subprocess.check_output(["echo", "a"]).count("\n"))
with open("setting.txt", "w") as out:
    out.write("yes\n")
setting = open("setting.txt").read()
print("OUT setting", int(hashlib.md5(setting).hexdigest()[:3], 16), setting == "yes\n", len("%s" % setting))
print("OUT file", int(hashlib.md5(open("number.bin").read()).hexdigest()[:3], 16))
print("OUT magic", open("grey.png", "rb").read(4)[1:] == "PNG")
print("OUT elsewhere", is_png(head("grey.png")), head("grey.png")[1] == "P")
print("OUT among", head("grey.png")[1] in "P", head("grey.png")[2] not in "NG")
answer, _ = subprocess.Popen(["echo", "yes"], stdout=subprocess.PIPE).communicate()
print("OUT said", answer.strip() == "yes")
with open("number.bin", "rb") as source:
    print("OUT chunks", len(zip(range(9), iter(lambda: source.read(3), ""))))
print("OUT hash", hash("abc") % 1009, hash("中" * 9) % 1009, hash(7))

with open("old.pkl", "wb") as out:
    out.write(base64.b64decode(PICKLED))
array, one, number, blob = pickle.load(open("old.pkl"))["中"]
print("OUT pickled", array[0] == number == 42178, one, len(blob), digest(blob))


class Echo(SocketServer.StreamRequestHandler):
    def handle(self):
        if self.request.recv(3) == "ask":
            self.request.sendall(word.encode("utf-8"))
            self.wfile.write("!")


class Line(object):
    sent = []  # noqa: RUF012
    sendall = write = sent.append
    closed = True

    def recv(self, size):
        return b"ask"

    def makefile(self, *options):
        return self

    def close(self):
        pass


Echo(Line(), None, None)
print("OUT answered", len(b"".join(Line.sent)))
queue = Queue.Queue(3)
print("OUT queue", queue.maxsize, Queue.Queue().maxsize)

table = np.ones((2, 2), "float32")
scale(table, np.array([2.0, 4.0]))
print("OUT rounded", round(2.5), round(-0.5), round(6.6) / 2)
with fluid.dygraph.guard():
    print("OUT total", fluid.layers.reduce_sum(fluid.dygraph.to_variable(table)).numpy()[0])
