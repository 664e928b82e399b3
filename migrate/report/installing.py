"""What the owner of migrated code installs in order to run it."""

from ..transforms import Target

# 2.6.2 declares neither setuptools, without which it does not import, nor these two bounds.
_FOR_2_6 = 'pip install paddlepaddle==2.6.2 setuptools "numpy<2" "protobuf<7"'


def what_to_install(target: Target) -> str:
    lines = [f"To run the result, on Python 3.8 to 3.12: {_FOR_2_6}"]
    if target == "dygraph":
        lines.append("Dygraph code also runs on Python 3.9 to 3.13 with: pip install paddlepaddle==3.3.1")
    return "\n".join(lines)
