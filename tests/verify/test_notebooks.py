"""A notebook is verified as IPython would run it."""

import json

CELLS = [
    "%%writefile sizes.py\nimport paddle.fluid as fluid\nWIDTH, activate = 3, fluid.layers.tanh",
    "%matplotlib inline\n!pip install paddlepaddle==2.6.2\nimport numpy as np\nimport paddle.fluid as fluid",
    "from __future__ import (\n    annotations,\n)\ndef later(x: NotYetDefined): ...",
    "%run sizes.py\nfolder = 'work'\n!mkdir {folder} && echo 'ROWS = 2' > $folder/rows.py\n%cd work",
    "ls",
    "import os\nassert os.getcwd().endswith('lab/work')\nfrom rows import ROWS\nfiles = !ls",
    "assert files == ['rows.py']\ndisplay(files)\nnp.ones?",
    "x = fluid.data('x', [ROWS, WIDTH])\ny = fluid.layers.leaky_relu(activate(x) - 1)",
    "%time fluid.Executor(fluid.CPUPlace()).run(feed={'x': -np.ones((2, 3), 'float32')}, fetch_list=[y])",
]


def test_its_magics_run_in_its_own_folder_and_a_fault_is_placed_in_a_cell(tree, cli):
    cells = [{"cell_type": "code", "source": source} for source in CELLS]
    file = tree({"lab/n.ipynb": json.dumps({"cells": cells})}) / "lab/n.ipynb"
    run = cli(".", "--verify", "lab/n.ipynb", "--allow-programs")
    assert run.status == 0, run.err
    assert list(file.parent.iterdir()) == [file]
    file.write_text(file.read_text().replace("0.02", "0.01"))
    run = cli("verify", "lab/n.ipynb", "--allow-programs")
    assert (run.status, run.err.splitlines()[-1]) == (1, "differs: first at lab/n.ipynb:cell 8:2")
