"""Every rule, by the 1.x API that it is for. Each module here that has a `RULES` list is one topic."""

import importlib
import pkgutil

from ..rule import index

_TOPICS = [importlib.import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__)]
RULES = index(rule for topic in _TOPICS for rule in getattr(topic, "RULES", ()))
