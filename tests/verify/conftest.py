import pytest
from ports import NEW, OLD, TRAIN, Port

from paddle_migrate import verify


@pytest.fixture
def port(tmp_path):
    return lambda name: Port(name, tmp_path)


@pytest.fixture
def verified(tree):
    def run(old, new=None, **options):
        folder = tree({"old/main.py": OLD + TRAIN + old, "new/main.py": NEW + TRAIN + (new or old)})
        return verify(folder / "old/main.py", folder / "new/main.py", device="cpu", **options)

    return run
