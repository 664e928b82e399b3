import pytest
from ports import Port


@pytest.fixture
def port(tmp_path):
    return lambda name: Port(name, tmp_path)
