"""What CMake's own commands do to targets, their sources and their flags."""

from collections.abc import Iterable
from itertools import product

from cudnncompat.build.cmake.invocation import Invocation, use
from cudnncompat.build.conditions import (
    ALWAYS,
    and_,
    is_known,
    not_,
)
from cudnncompat.build.options import quoted
from cudnncompat.build.records import Target
from cudnncompat.build.values import (
    Item,
    computed,
    under,
    unknown,
)

# The ends of the names of the properties that shape compilation.
_PROPERTIES = (
    *("LANGUAGE", "_STANDARD", "_ARCHITECTURES", "HEADER_FILE_ONLY", "DEFINE_SYMBOL"),
    *("COMPILE_DEFINITIONS", "COMPILE_OPTIONS", "COMPILE_FLAGS", "INCLUDE_DIRECTORIES"),
)
_ORDERING = ("SYSTEM", "BEFORE", "AFTER")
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
    # Of several places that declare one target, a build takes only one.
    target.flags += under(call.reach if target.directory else ALWAYS, call.directory.options)
    target.directory = call.directory
    call.records.pin(call.values[0].items)
    if call.word(1) in ("SHARED", "MODULE"):
        symbol = "".join(c if c.isalnum() else "_" for c in target.name) + "_EXPORTS"
        target.properties["DEFINE_SYMBOL"] += call.absolute([Item(symbol)] * is_known(target.name))
    for key in ("CXX_STANDARD", "CUDA_STANDARD", "CUDA_ARCHITECTURES"):
        if call.variables.is_set(f"CMAKE_{key}"):
            target.properties[key] += call.absolute(call.variables.get(f"CMAKE_{key}").items)
    if call.command.name.startswith("cuda_"):
        target.properties["NVCC_FLAGS"] += call.absolute(
            call.variables.get("CUDA_NVCC_FLAGS").items
        )
    use(call, call.items(1), target)


def _flags(call: Invocation, name: str, items: Iterable[Item]) -> list[Item]:
    """Spell the values of a command or property as options, quoted as for a shell."""
    flags, name = [], name.lower()
    for item in (item for item in items if item.text not in _ORDERING):
        text = item.text
        if name == "add_definitions" and text.startswith("/D"):
            text = "-" + text[1:]
        if name.endswith("compile_definitions"):
            text = quoted("-D" + text.removeprefix("-D"))
        elif name.endswith("include_directories"):
            text = quoted("-I" + call.located(text))
        elif name == "target_precompile_headers":
            header = text.strip('<>"')
            text = "-include " + quoted(header if header != text else call.located(text))
        elif name.endswith(("definitions", "options")) and "=" in text and " -" not in text:
            text = text if text.startswith(("SHELL:", "-D ")) else quoted(text)
        flags.append(item._replace(text=text))
    return flags


def _directory_flags(call: Invocation) -> None:
    name, directory = call.command.name, call.directory
    flags = directory.options if name == "add_compile_options" else directory.definitions
    flags += _flags(call, name, call.absolute(call.items()))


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
                (target.links if links else target.flags).extend(_flags(call, name, [item]))
            if visibility != "PRIVATE":
                (target.interface_links if links else target.interface).extend(
                    _flags(call, name, [item])
                )


def _set_properties(call: Invocation) -> None:
    words, name = call.command.words, call.command.name
    at = next((at for at, word in enumerate(words) if word in ("PROPERTIES", "PROPERTY")), 0)
    subjects = [item for value in call.values[:at] for item in value.items]
    folders = [call.directory.folder]
    texts = [item.text for item in subjects]
    # A source's properties are seen only in the folder that sets them, unless it names others.
    if "source" in name or words[0] == "SOURCE":
        if "TARGET_DIRECTORY" in texts:
            owners = (call.records.target(t) for t in texts[texts.index("TARGET_DIRECTORY") + 1 :])
            folders = [owner.directory.folder for owner in owners if owner.directory]
        elif "DIRECTORY" in texts:
            folders = list(map(call.located, texts[texts.index("DIRECTORY") + 1 :]))
    if name == "set_property":
        pairs = [(call.word(at + 1), call.items(at + 2))]
    else:
        pairs = [
            (call.word(n), list(call.values[n + 1].items)) for n in range(at + 1, len(words) - 1, 2)
        ]
    for key, items in pairs:
        added = _flags(call, key, call.absolute(items))
        for subject, folder in product(subjects, folders) if key.endswith(_PROPERTIES) else ():
            if "source" in name or words[0] == "SOURCE":
                old = call.records.source_properties[folder, call.located(subject.text), key]
            elif "target" in name or words[0] == "TARGET":
                old = call.records.target(subject.text).properties[key]
            else:
                continue
            if old and not {"APPEND", "APPEND_STRING"} & {*words}:
                old[:] = under(not_(and_(call.reach, subject.condition)), old)
            old += under(subject.condition, added)


TARGET_COMMANDS = {
    "add_definitions": _directory_flags,
    "add_compile_definitions": _directory_flags,
    "add_compile_options": _directory_flags,
    "include_directories": _directory_flags,
    "cuda_include_directories": _directory_flags,
    "target_include_directories": _target_command,
    "target_precompile_headers": _target_command,
    "target_sources": _target_command,
    "target_compile_definitions": _target_command,
    "target_compile_options": _target_command,
    "target_compile_features": _target_command,
    "target_link_libraries": _target_command,
    "set_property": _set_properties,
    "set_target_properties": _set_properties,
    "set_source_files_properties": _set_properties,
}
