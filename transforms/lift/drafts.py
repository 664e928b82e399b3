"""The drafts of one group of modules, and their texts once all edits are made."""

from collections.abc import Mapping
from pathlib import PurePath

from ..analysis.modules import Module
from ..compat.helpers import MODULE
from ..compat.placement import HelperHome
from .draft import Draft
from .imports import with_imports
from .survey import HeldBack, Survey


class DraftSet:
    """`homes` says where each module that may be changed finds its helpers."""

    def __init__(self, survey: Survey, homes: Mapping[PurePath, HelperHome]) -> None:
        self._survey, self._homes = survey, homes
        self._drafts: dict[Module, Draft] = {}

    def __call__(self, module: Module) -> Draft:
        if module not in self._drafts:
            home = self._homes.get(module.path, HelperHome(PurePath(f"{MODULE}.py")))
            is_helper = module in self._survey.helper_modules
            self._drafts[module] = Draft(module, self._survey.names, None if is_helper else home)
        return self._drafts[module]

    def texts(self) -> dict[PurePath, str]:
        return {module.path: self._text(module) for module, draft in self._drafts.items() if draft.is_changed}

    def _text(self, module: Module) -> str:
        text = self._drafts[module].finish()
        if module in self._survey.helper_modules:
            return text
        if module.path not in self._homes:
            reason = f"{module.path.name} would have to change too, and is not part of this run"
            raise HeldBack(module, module.source.tree.body[0], reason)
        importers = self._survey.modules.importers[module]
        is_shared = module.path.stem == "__init__" or any(other.scopes.stars for other in importers)
        return with_imports(module, text, self._homes[module.path], is_shared)
