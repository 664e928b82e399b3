"""A cache for methods that goes with its object. `functools.cache` would keep every syntax tree alive."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

Method = TypeVar("Method", bound=Callable[..., Any])
_NOT_ASKED = object()


def memoized(method: Method) -> Method:
    slot = f"_answers_of_{method.__name__}"

    @wraps(method)
    def answer(self: object, *arguments: object) -> object:
        known = self.__dict__.get(slot) or self.__dict__.setdefault(slot, {})
        if (found := known.get(arguments, _NOT_ASKED)) is _NOT_ASKED:
            found = known[arguments] = method(self, *arguments)
        return found

    return cast(Method, answer)
