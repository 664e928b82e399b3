"""tests/rules/programs/storage.py runs the predictors of 1.x."""

import pytest

from paddle_migrate import plan

CONFIG = "from paddle.inference import Config\nconfig = Config('model')\n"


@pytest.mark.parametrize(("release", "added"), [("2.4", "config.disable_mkldnn()\n"), ("2.6", "")])
def test_code_for_2_4_keeps_onednn_off(tree, release, added):
    folder = tree({"infer.py": CONFIG, "requirements.txt": f"paddlepaddle=={release}.2\n"})
    for _ in range(2):
        plan(folder).apply()
        assert (folder / "infer.py").read_text() == CONFIG + added
