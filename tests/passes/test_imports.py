"""Where the new imports go, and what they are called."""

from paddle_migrate import migrate_source


def test_an_import_that_two_old_ones_lead_to_is_written_once():
    code = (
        "import paddle\nimport paddle.fluid as fluid\n"
        "paddle.fluid.layers.gather(x, i)\nfluid.layers.gather(x, i)\n"
    )
    assert migrate_source(code).text.count("import fluid_compat") == 1


def test_paddle_keeps_its_name_where_the_v2_interface_had_it():
    code = "import paddle.v2 as paddle\nimport paddle.fluid as fluid\npaddle.batch(r, 8), fluid.CPUPlace()\n"
    assert migrate_source(code).text == "import paddle\npaddle.batch(r, 8), paddle.CPUPlace()\n"


def test_a_line_put_straight_after_the_imports_comes_after_the_new_ones():
    code = (
        "import logging\nimport paddle.fluid as fluid\nimport os\nlogging.basicConfig()\nfluid.CPUPlace()\n"
    )
    assert "import fluid_compat\nfluid_compat.release_root_logger()" in migrate_source(code).text


def test_a_reader_that_2_6_keeps_as_a_partial_function_stays():
    result = migrate_source("import paddle\npaddle.dataset.movielens.train(), paddle.fluid.CPUPlace()\n")
    assert result.findings == ()
