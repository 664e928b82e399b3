import pytest


@pytest.mark.parametrize(
    ("code", "extras"),
    [
        ('"""For plots:\nimport matplotlib\n"""\n# Not paddle.dataset.flowers', ""),
        ("import os; import yaml\nprint 'Python 2'", " PyYAML"),
        ("import pandas", ' "pandas<3"'),
        ("import paddle\npaddle.dataset.flowers.train()", ' "opencv-python<5" scipy'),
    ],
)
def test_only_code_adds_to_what_is_to_be_installed(tree, cli, code, extras):
    tree({"main.py": f"{code}\nfrom paddle import fluid\nfluid.CPUPlace()\n"})
    assert f'"protobuf<7"{extras}\n' in cli(".").err
