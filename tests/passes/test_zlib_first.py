"""Which scripts get `import zlib`. tests/whole/programs/paddle_before_zlib shows why."""

import pytest

from paddle_migrate import plan

FLUID = "import paddle.fluid as fluid\nprint(fluid.CPUPlace())\n"


@pytest.mark.parametrize(
    ("script", "library", "line"),
    [
        (f"import os\n{FLUID}from PIL import Image\n", "", 2),
        (f"{FLUID}import numpy as np\nnp.load(path)\n", "", 1),
        (f"import paddle\n{FLUID}paddle.dataset.mnist.train()\n", "", 1),
        ("import os\nimport net\nimport numpy\nnet.main()\n", f"{FLUID}import gzip\n", 2),
        (f"if fast:\n    import numpy\n{FLUID}import net\n", "import pyclipper\n", 3),
        ("import os\ndef main():\n    import net\nmain()\n", f"{FLUID}import gzip\n", 2),
        ("import os\n\nos.chdir('..')\nimport net\n", f"{FLUID}import gzip\n", 2),
        (f"import numpy\n{FLUID}from PIL import Image\n", "", None),
        (f"import net\n{FLUID}import gzip\n", "import cv2\n", None),
        (f"{FLUID}import numpy, os, net\n", "", None),
    ],
)
def test_it_comes_before_the_import_that_would_load_paddle_first(tree, script, library, line):
    folder = tree({"main.py": script, "net.py": library})
    plan(folder).apply()
    lines = (folder / "main.py").read_text().splitlines()
    found = [number for number, text in enumerate(lines, 1) if text.startswith("import zlib")]
    assert found == ([line] if line else [])
    assert plan(folder).changes == ()
