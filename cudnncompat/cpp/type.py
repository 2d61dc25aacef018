"""`Type`: a C++ type as a record, and the rules of arithmetic on the built-in ones."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from cudnncompat.cpp.scopes import Declaration

# An "outside" type is one that the project does not define, such as a library's. A "parameter" is
# a template's. A "value" is a template argument that is no type, such as the 3 of `array<int, 3>`.
Origin = Literal["builtin", "project", "outside", "parameter", "value", "unknown"]

_WIDTHS = (8, 16, 32, 64)
_SIZED = [f"{u}int{k}{n}_t" for u in ("", "u") for k in ("", "_fast", "_least") for n in _WIDTHS]
# Those that arithmetic turns into `int`.
_SMALL = frozenset(
    ["bool", "char", "signed char", "unsigned char", "short", "unsigned short", "int"]
) | {"int8_t", "uint8_t", "int16_t", "uint16_t"}
INTEGERS = _SMALL | {
    *("unsigned int", "long", "unsigned long", "long long", "unsigned long long", "integer"),
    *("size_t", "ssize_t", "ptrdiff_t", "intptr_t", "uintptr_t", "intmax_t", "uintmax_t", *_SIZED),
}
_FLOATING = ("float", "double", "long double")


@dataclass(frozen=True, slots=True)
class Type:
    """A type, with the project's aliases written out.

    `const std::vector<int>*` has the `name` "std::vector", one of `arguments` and one of
    `pointers`. An array counts as a pointer too. `is_const` is about the named type, not about a
    pointer to it. A project's class has its full name, and its `declarations`.
    """

    name: str
    origin: Origin = "builtin"
    arguments: tuple["Type", ...] = ()
    pointers: int = 0
    is_const: bool = False
    is_reference: bool = False
    is_array: bool = field(default=False, compare=False)
    declarations: tuple[Declaration, ...] = field(default=(), compare=False, repr=False)

    def __str__(self) -> str:
        arguments = f"<{', '.join(map(str, self.arguments))}>" if self.arguments else ""
        marks = "*" * self.pointers + "&" * self.is_reference
        return "const " * self.is_const + self.name + arguments + marks

    @property
    def is_integer(self) -> bool:
        return self.origin == "builtin" and not self.pointers and self.name in INTEGERS

    @property
    def is_floating(self) -> bool:
        return self.origin == "builtin" and not self.pointers and self.name in _FLOATING

    @property
    def is_number(self) -> bool:
        return self.is_integer or self.is_floating

    @property
    def is_concrete(self) -> bool:
        """Whether no part of it is unknown or a template's parameter."""
        return all(part.origin not in ("unknown", "parameter") for part in self.walk())

    @property
    def value(self) -> "Type":
        """The type of a copy: no reference, and no `const` unless behind a pointer."""
        if not self.is_reference and (self.pointers or not self.is_const):
            return self
        return replace(self, is_reference=False, is_const=self.is_const and self.pointers > 0)

    def pointer(self, levels: int = 1) -> "Type":
        """Return a pointer to this type, or with -1 what this type points to."""
        return replace(self, pointers=self.pointers + levels, is_reference=False, is_array=False)

    def walk(self) -> Iterator["Type"]:
        """Yield this type and its template arguments, at any depth."""
        yield self
        for argument in self.arguments:
            yield from argument.walk()

    def substituted(self, given: Mapping[str, "Type"]) -> "Type":
        """Return this type with template parameters replaced. One not `given` becomes unknown."""
        if self.origin != "parameter":
            arguments = tuple(argument.substituted(given) for argument in self.arguments)
            return replace(self, arguments=arguments) if arguments else self
        if self.name not in given or self.arguments:
            return replace(self, origin="unknown")
        new = given[self.name]
        return replace(
            new,
            pointers=new.pointers + self.pointers,
            is_const=new.is_const or (self.is_const and not new.pointers),
            is_reference=new.is_reference or self.is_reference,
            is_array=self.is_array if self.pointers else new.is_array,
        )


BOOL, INT, SIZE = Type("bool"), Type("int"), Type("size_t")
FLOAT, DOUBLE, LONG_DOUBLE = map(Type, _FLOATING)
# An integer whose exact type differs between platforms. Two of these need not be the same type.
SOME_INTEGER = Type("integer")
NULLPTR = Type("nullptr_t")


def builtin(spelling: str) -> Type | None:
    """Return the built-in type that some words name: `long unsigned int` is `unsigned long`."""
    words = spelling.removeprefix("std::").split()
    sign = ["unsigned"] * ("unsigned" in words) or ["signed"] * ({"signed", "char"} <= {*words})
    size = [word for word in words if word in ("short", "long")]
    rest = [word for word in words if word not in ("unsigned", "signed", "short", "long", "int")]
    name = " ".join(sign + (size + rest or ["int"]))
    return Type(name) if words and (name in INTEGERS or name in (*_FLOATING, "void")) else None


def of_literal(number: str) -> Type | None:
    """Return the type of a number such as `1.5f` or `10ul`; None for a suffix of a library's."""
    text = number.lower().replace("'", "").lstrip("+- ")
    is_hex = text.startswith("0x")
    if "." in text or ("p" if is_hex else "e") in text:
        digits = text.rstrip("fl")
        suffixes = {"": DOUBLE, "f": FLOAT, "l": LONG_DOUBLE}
        is_plain = is_hex or set(digits) <= set("0123456789.e+-")
        return suffixes.get(text[len(digits) :]) if is_plain else None
    digits = text.rstrip("ulz")
    try:
        value = int(digits, 8 if digits.isdecimal() and digits[0] == "0" else 0)
    except ValueError:
        return None
    suffix = text[len(digits) :]
    # A 32-bit mask such as `0xffffffff` has this type on every platform.
    if value >> 31 == 1 and (suffix == "u" or (digits[0] == "0" and not suffix)):
        return builtin("unsigned int")
    if "z" in suffix or value >> (63 if "ll" in suffix else 31):
        return SOME_INTEGER
    return builtin("unsigned " * ("u" in suffix) + "long " * suffix.count("l") + "int")


def common(left: Type | None, right: Type | None) -> Type | None:
    """Return the type to which arithmetic converts two numbers."""
    if not (left and right and left.is_number and right.is_number):
        return None
    names = {left.name, right.name}
    if floating := [name for name in _FLOATING if name in names]:
        return Type(floating[-1])
    wide = names - _SMALL
    if len(wide) > 1 or any("_fast" in name or "_least" in name for name in wide):
        return SOME_INTEGER
    return Type(wide.pop()) if wide else INT
