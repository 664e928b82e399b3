import paddle.fluid as fluid
import gzip
import io

from PIL import Image

place = fluid.CPUPlace()
file = io.BytesIO()
Image.new("L", (4, 4), 7).save(file, "png")
print("OUT picture", Image.open(file).getpixel((1, 1)))
print("OUT archive", len(gzip.decompress(gzip.compress(b"x" * 99))))
