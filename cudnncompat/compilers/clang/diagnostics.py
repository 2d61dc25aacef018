"""What libclang reports."""

import re
from typing import NamedTuple

_OVERLOAD = (
    r"(?:call to|reference to|use of overloaded|conversion from).* is ambiguous"
    r"|ambiguous conversion|no matching (?:member function|function|constructor)"
)
_CONVERSION = (
    r"cannot initialize|no viable (?:conversion|overloaded '=')|reference to type"
    r"|non-const lvalue|incompatible pointer types|static_cast from|comparison of distinct pointer"
)


class Message(NamedTuple):
    path: str
    offset: int
    text: str


class Diagnostic(NamedTuple):
    """An error or a warning. For a token in a macro's body, `message` is at the macro's use."""

    is_error: bool
    message: Message
    spelled: Message
    notes: tuple[Message, ...]
    in_aggregate: bool = False

    @property
    def is_overload(self) -> bool:
        return self.is_error and bool(re.match(_OVERLOAD, self.message.text))

    @property
    def is_conversion(self) -> bool:
        return self.is_error and bool(re.match(_CONVERSION, self.message.text))

    @property
    def is_narrowing(self) -> bool:
        return "cannot be narrowed" in self.message.text

    @property
    def involves_long(self) -> bool:
        texts = (message.text for message in (self.message, *self.notes))
        return any(re.search(r"(?<!long )\blong\b(?! long| double)", text) for text in texts)

    @property
    def probe(self) -> str | None:
        """The kind that a warning from `math_probes.h` stands for."""
        found = None if self.is_error else re.search(r"probe:(\w+)", self.message.text)
        return found[1] if found else None
