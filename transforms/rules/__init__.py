"""Every rule, by the 1.x API that it is for. Each module here that has a `RULES` list is one topic."""

import importlib
import pkgutil
from functools import cache

from ..engine.table import RuleTable


@cache
def built_in_rules(stock_adam: bool = False) -> RuleTable:
    if stock_adam:
        from .optimizers import STOCK_ADAM

        return built_in_rules().with_own([STOCK_ADAM])
    topics = [importlib.import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__)]
    return RuleTable(rule for topic in topics for rule in getattr(topic, "RULES", ()))
