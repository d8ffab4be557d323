"""A result has parts, such as its flags and its inference, and shows their members as its own."""

from typing import Any


class _Forwarded:
    def __init__(self, part: str, member: Any, absent: str) -> None:
        self.part, self.member, self.absent = part, member, absent
        self.__doc__ = member.__doc__

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, results: Any, owner: type) -> Any:
        if results is None:
            return self.member  # so that help() and the docs show its signature
        if (part := getattr(results, self.part)) is None:
            raise AttributeError(f"This fit has no {self.name}. {self.absent}")
        return self.member.__get__(part)


def from_part(part: str, member: Any, absent: str = "") -> Any:
    """Forward a method or property to the attribute ``part``.

    If the part is None the result lacks the member, and ``absent`` says how to get it.
    """
    return _Forwarded(part, member, absent)
