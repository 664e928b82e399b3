import pytest


@pytest.mark.parametrize(
    ("code", "extras"),
    [
        ("import os, six.moves as m, cv2\nfrom yaml import load\n", " opencv-python six PyYAML"),
        ("def fetch():\n    import requests\n", " requests"),
        ("import paddle\nread = paddle.dataset.image.load_image\n", " opencv-python"),
        ("# import scipy\nimport numpy as six\nfrom . import gast\nfrom os import nltk\n", ""),
    ],
)
def test_packages_that_came_with_the_old_paddle_are_named(tree, cli, code, extras):
    tree({"main.py": "import paddle.fluid as fluid\nplace = fluid.CPUPlace()\n", "data.py": code})
    assert f'"protobuf<7"{extras}\n' in cli(".").err
