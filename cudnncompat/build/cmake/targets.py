"""What CMake's own commands do to targets, their sources and their flags."""

import re
from collections.abc import Iterable

from cudnncompat.build.cmake.invocation import Invocation, use
from cudnncompat.build.conditions import (
    and_,
    not_,
)
from cudnncompat.build.records import Target
from cudnncompat.build.values import (
    Item,
    computed,
    under,
    unknown,
)

_PROPERTIES = re.compile(r"LANGUAGE|COMPILE_\w+|\w+_(?:STANDARD|ARCHITECTURES)")
_VISIBILITY = {
    **{word: word for word in ("PRIVATE", "PUBLIC", "INTERFACE")},
    "LINK_PRIVATE": "PRIVATE",
    "LINK_PUBLIC": "PUBLIC",
    "LINK_INTERFACE_LIBRARIES": "INTERFACE",
}


def _target(call: Invocation) -> Target:
    return call.records.target(call.word(0) or computed().items[0].text)


def new_target(call: Invocation) -> None:
    target = _target(call)
    if call.word(1) == "ALIAS":
        target.interface_links += call.absolute(call.items(2))
        return
    target.directory = call.directory
    target.flags += call.directory.options
    for key in ("CXX_STANDARD", "CUDA_STANDARD", "CUDA_ARCHITECTURES"):
        if call.variables.is_set(f"CMAKE_{key}"):
            target.properties[key] += call.absolute(call.variables.get(f"CMAKE_{key}").items)
    if call.command.name.startswith("cuda_"):
        target.properties["NVCC_FLAGS"] += call.absolute(
            call.variables.get("CUDA_NVCC_FLAGS").items
        )
    use(call, call.items(1), target)


def _flags(name: str, items: Iterable[Item]) -> list[Item]:
    """Definitions are spelt as options. `name` is that of a command or a property."""
    if not name.lower().endswith("compile_definitions"):
        return list(items)
    return [item._replace(text="-D" + item.text.removeprefix("-D")) for item in items]


def _directory_flags(call: Invocation) -> None:
    name, directory = call.command.name, call.directory
    flags = directory.options if name == "add_compile_options" else directory.definitions
    flags += _flags(name, call.absolute(call.items()))


def _target_command(call: Invocation) -> None:
    name, target, visibility = call.command.name, _target(call), "PUBLIC"
    items = call.absolute(call.items(1))
    for at, item in enumerate(items):
        if at and items[at - 1].text in ("debug", "optimized"):
            item = item._replace(condition=and_(item.condition, unknown()))
        if item.text in _VISIBILITY:
            visibility = _VISIBILITY[item.text]
        elif name == "target_sources":
            use(call, [item], None if visibility == "INTERFACE" else target)
        else:
            links = name == "target_link_libraries"
            if visibility != "INTERFACE":
                (target.links if links else target.flags).extend(_flags(name, [item]))
            if visibility != "PRIVATE":
                (target.interface_links if links else target.interface).extend(_flags(name, [item]))


def _set_properties(call: Invocation) -> None:
    words, name = call.command.words, call.command.name
    at = next((at for at, word in enumerate(words) if word in ("PROPERTIES", "PROPERTY")), 0)
    subjects = [item for value in call.values[:at] for item in value.items]
    if name == "set_property":
        pairs = [(call.word(at + 1), call.items(at + 2))]
    else:
        pairs = [
            (call.word(n), list(call.values[n + 1].items)) for n in range(at + 1, len(words) - 1, 2)
        ]
    for key, items in pairs:
        added = _flags(key, call.absolute(items))
        for subject in subjects if _PROPERTIES.fullmatch(key) else ():
            if "source" in name or words[0] == "SOURCE":
                old = call.records.source_properties[call.located(subject.text), key]
            elif "target" in name or words[0] == "TARGET":
                old = call.records.target(subject.text).properties[key]
            else:
                continue
            if not {"APPEND", "APPEND_STRING"} & {*words}:
                old[:] = under(not_(and_(call.reach, subject.condition)), old)
            old += under(subject.condition, added)


TARGET_COMMANDS = {
    "add_definitions": _directory_flags,
    "add_compile_definitions": _directory_flags,
    "add_compile_options": _directory_flags,
    "target_sources": _target_command,
    "target_compile_definitions": _target_command,
    "target_compile_options": _target_command,
    "target_compile_features": _target_command,
    "target_link_libraries": _target_command,
    "set_property": _set_properties,
    "set_target_properties": _set_properties,
    "set_source_files_properties": _set_properties,
}
