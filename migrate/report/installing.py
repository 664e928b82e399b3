"""What the owner of migrated code installs in order to run it."""

import ast
from collections.abc import Iterable, Mapping

from ..transforms import Target, module_of

# 2.6.2 declares neither setuptools, without which it does not import, nor these two bounds.
_FOR_2_6 = 'pip install paddlepaddle==2.6.2 setuptools "numpy<2" "protobuf<7"'
# An old Paddle installed these, so its users had no need to list them. Each is given by its module.
_GONE_IN_2_6 = {
    "cv2": '"opencv-python<5"',  # 5 lacks CascadeClassifier.
    "yaml": "PyYAML",
    **{name: name for name in "funcsigs gast graphviz matplotlib nltk objgraph".split()},
    **{name: name for name in "prettytable rarfile requests scipy six".split()},
}
# pandas 3 changed what indexing, assignment and text columns mean, in ways that no source shows.
_EXTRAS_FOR_2_6 = {**_GONE_IN_2_6, "pandas": '"pandas<3"'}
_EXTRAS_FOR_3 = {**_EXTRAS_FOR_2_6, "astor": "astor", "decorator": "decorator"}
_IMPORTED_BY_PADDLE = {"dataset.image": ["cv2"], "dataset.flowers": ["cv2", "scipy"]}


def what_to_install(target: Target, modules: Iterable[str]) -> str:
    imported = _imported(modules)

    def extras(packages: Mapping[str, str]) -> str:
        return "".join(f" {packages[name]}" for name in sorted(imported & packages.keys()))

    lines = [f"To run the result, on Python 3.8 to 3.12: {_FOR_2_6}{extras(_EXTRAS_FOR_2_6)}"]
    if target == "dygraph":
        command = f"pip install paddlepaddle==3.3.1{extras(_EXTRAS_FOR_3)}"
        lines.append(f"Dygraph code also runs on Python 3.9 to 3.13 with: {command}")
    return "\n".join(lines)


def _imported(modules: Iterable[str]) -> set[str]:
    """A module is parsed only if it has a word that could add to what is found."""
    found: set[str] = set()
    for text in modules:
        users = {user: names for user, names in _IMPORTED_BY_PADDLE.items() if user in text}
        if any(name in text for name in _EXTRAS_FOR_3.keys() - found) or set().union(*users.values()) - found:
            module = module_of(text)
            uses = [*map(ast.unparse, [*module.paddle_imports, *module.attributes_named("image", "flowers")])]
            found |= module.imported_packages
            found.update(*(names for user, names in users.items() if any(user in use for use in uses)))
    return found
