"""The types that the standard library's containers and smart pointers hand out."""

from cudnncompat.cpp.type import BOOL, SIZE, Type

STRING = Type("std::string", "outside")
PATH = Type("std::filesystem::path", "outside")
# The methods of a path, and the functions of its namespace, that return one.
PATH_METHODS = ("filename", "stem", "extension", "parent_path", "lexically_normal")
PATH_FUNCTIONS = (
    *("path", "absolute", "canonical", "weakly_canonical", "relative"),
    *("current_path", "temp_directory_path", "read_symlink"),
)

_ENTRY = Type("std::filesystem::directory_entry", "outside")
_POINTERS = ("std::unique_ptr", "std::shared_ptr")
_SEQUENCES = ("std::vector", "std::array", "std::deque", "std::list", "std::initializer_list")
_MAPS = ("std::map", "std::unordered_map")
_MAKERS = {"std::make_unique": _POINTERS[0], "std::make_shared": _POINTERS[1]}
_OTHERS = """function istream ostream pair set string stringstream tuple unordered_set wstring
filesystem::directory_iterator filesystem::recursive_directory_iterator"""
# Where the project declares no such name, it is taken to be the standard one even without `std::`.
NAMES = frozenset(
    (*_POINTERS, *_SEQUENCES, *_MAPS, *_MAKERS, *(f"std::{name}" for name in _OTHERS.split()))
)


def pointee(holder: Type) -> Type | None:
    """Return the type of `*holder`."""
    if holder.pointers:
        return holder.pointer(-1)
    if holder.name in (*_POINTERS, "std::optional") and holder.arguments:
        target = holder.arguments[0]
        return target.pointer(-1) if target.is_array else target
    return None


def item(holder: Type) -> Type | None:
    """Return the type of what a range-for takes from `holder`."""
    if holder.pointers:
        return holder.pointer(-1) if holder.is_array else None
    if holder.name.startswith("std::filesystem::") and holder.name.endswith("directory_iterator"):
        return _ENTRY
    if holder.name not in _SEQUENCES or not holder.arguments:
        return None
    # `vector<bool>` hands out a proxy.
    return (
        None if (holder.name, holder.arguments[0]) == ("std::vector", BOOL) else holder.arguments[0]
    )


def element(holder: Type) -> Type | None:
    """Return the type of `holder[index]`."""
    if holder.name in _MAPS and not holder.pointers:
        return holder.arguments[1] if len(holder.arguments) > 1 else None
    return pointee(holder) or item(holder)


def method(holder: Type, name: str) -> Type | None:
    """Return the type of `holder.name(...)`."""
    if name in ("get", "release") and holder.name in _POINTERS:
        return (target := pointee(holder)) and target.pointer()
    if name in ("at", "front", "back"):
        return element(holder)
    if name == "data":
        return (target := item(holder)) and target.pointer()
    if name == "substr" or (holder == PATH and name in PATH_METHODS):
        return holder
    if (holder, name) == (_ENTRY, "path"):
        return PATH
    return {"str": STRING, "size": SIZE, "empty": BOOL}.get(name)


def function(name: str, template: tuple[Type, ...], first: Type | None) -> Type | None:
    """Return the type of `name<template>(first, ...)`."""
    if name in _MAKERS and template:
        return Type(_MAKERS[name], "outside", template[:1])
    if name.removeprefix("std::filesystem::") in PATH_FUNCTIONS:
        return PATH
    return {"std::move": first, "std::to_string": STRING}.get(name)
