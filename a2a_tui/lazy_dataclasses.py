"""A `dataclass` whose methods are generated when the class is first used.

Generating them takes about a millisecond for each class, and a command defines over a hundred
classes, of which it uses few. Modules that most commands load therefore import this one.
"""

import dataclasses
import threading
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, dataclass_transform, overload

T = TypeVar("T")
_generating = threading.RLock()


@overload
def dataclass(cls: type[T], /) -> type[T]: ...
@overload
def dataclass(
    *, frozen: bool = ..., eq: bool = ..., kw_only: bool = ..., slots: bool = ...
) -> Callable[[type[T]], type[T]]: ...
@dataclass_transform(field_specifiers=(dataclasses.field,))
def dataclass(cls: Any = None, /, **options: bool) -> Any:
    if cls is None:
        return partial(dataclass, **options)
    cls.__doc__ = cls.__doc__ or cls.__name__  # Or one is made from its signature, slowly.
    if options.get("slots") or issubclass(cls, BaseException):
        # Slots need a new class, and an exception needs the arguments of `__new__`.
        return dataclasses.dataclass(cls, **options)
    fields = cls.__dataclass_fields__ = _PendingFields(cls, options)

    def __new__(kind: Any, /, *args: object, **kwargs: object) -> Any:
        if fields.is_pending:
            fields.generate()
        return super(cls, kind).__new__(kind)

    cls.__new__ = staticmethod(__new__)
    return cls


class _PendingFields:
    """Stands for `__dataclass_fields__`, which subclasses, `fields` and pydantic read."""

    def __init__(self, cls: Any, options: dict[str, bool]) -> None:
        self._cls, self._options = cls, options
        self.is_pending = True

    def generate(self) -> None:
        with _generating:
            if self.is_pending:
                dataclasses.dataclass(self._cls, **self._options)
                self.is_pending = False

    def __get__(self, instance: object, owner: type) -> Any:
        self.generate()
        return self._cls.__dataclass_fields__
