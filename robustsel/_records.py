"""The registry of records that a saved fit may hold.

A file knows a record by the name given to :func:`saved_as`, so a class can move or be renamed
freely. Adding, removing or reinterpreting a field needs a migration: see ``results/io``.
"""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, TypeVar

Class = TypeVar("Class", bound=type)


@dataclass(frozen=True)
class Stored:
    """A record as a file holds it."""

    name: str
    fields: dict[str, Any]


Upgrade = Callable[[dict[str, Any]], Stored]


@dataclass(frozen=True)
class Registration:
    """``attributes`` maps each field's name in a file to its name in the class."""

    name: str
    record: type
    attributes: dict[str, str]

    def store(self, value: Any) -> Stored:
        return Stored(self.name, {key: getattr(value, own) for key, own in self.attributes.items()})

    def build(self, stored: dict[str, Any]) -> Any:
        if unknown := stored.keys() - self.attributes.keys():
            raise ValueError(f"its record {self.name} has the unknown field {min(unknown)!r}")
        if absent := self.attributes.keys() - stored.keys():
            raise ValueError(f"its record {self.name} lacks the field {min(absent)!r}")
        return self.record(**{own: stored[key] for key, own in self.attributes.items()})


BY_NAME: dict[str, Registration] = {}
BY_CLASS: dict[type, Registration] = {}


def saved_as(name: str, **renamed: str) -> Callable[[Class], Class]:
    """Register a dataclass. ``renamed`` gives the name in files of any field that was renamed."""

    def register(record: Class) -> Class:
        attributes = {renamed.get(f.name, f.name): f.name for f in fields(record) if f.init}
        BY_NAME[name] = BY_CLASS[record] = Registration(name, record, attributes)
        return record

    return register
