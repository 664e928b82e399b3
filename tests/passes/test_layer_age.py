"""Which dygraph code is taken to be from before 1.7."""

from paddle_migrate import migrate_source

VGG = """
import paddle.fluid as fluid

def make_layers(widths):
    before = 3
    for width in widths:
        if width != "M":
            yield fluid.dygraph.Conv2D(before, width, 3)
            before = width

with fluid.dygraph.guard():
    fluid.dygraph.Sequential(*make_layers([64, "M", 128]))
"""


def test_a_string_in_a_table_of_widths_is_no_name_scope():
    assert "paddle.nn.Conv2D(before, width, 3)" in migrate_source(VGG).text


ZIPPED = """
import paddle.fluid as fluid

def stages(widths):
    for name, width in zip(["stage{}".format(i) for i in (2, 3)], widths):
        yield name, fluid.dygraph.BatchNorm(width)

with fluid.dygraph.guard():
    fluid.dygraph.Sequential(*stages(unseen)), fluid.dygraph.Linear(2, 2)
"""


def test_a_name_that_only_travels_with_a_width_is_no_name_scope():
    assert "Scoped" not in migrate_source(ZIPPED).text
