"""What CMake's own commands do to variables."""

import posixpath
import re
from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter

from cudnncompat.build.cmake import cuts
from cudnncompat.build.cmake.invocation import Invocation, give_away
from cudnncompat.build.cmake.targets import TARGET_COMMANDS, new_target
from cudnncompat.build.conditions import (
    ALWAYS,
    ANYTHING,
    NEVER,
    Condition,
    and_,
    atom,
    compare,
    is_known,
    not_,
    or_,
)
from cudnncompat.build.globs import matching
from cudnncompat.build.records import Call, Template
from cudnncompat.build.templates import names_in
from cudnncompat.build.values import (
    Item,
    Origin,
    Value,
    computed,
    initial,
    listed,
    located,
    merged,
    scalar,
    under,
    unknown,
)
from cudnncompat.project.paths import file_name, is_cpp
from cudnncompat.project.project import Project

_NAME = re.compile(r"[A-Za-z_][\w.-]*")
_NEW_TARGET = re.compile(r"(?:cuda_|hip_)?add_(?:library|executable)|\w+_add_module")
# These neither set a variable nor compile a source.
_INERT = re.compile(
    r"message|install|source_group|mark_as_advanced|add_test|add_dependencies|add_subdirectory"
    r"|include|cmake_policy|cmake_minimum_required|\w*link_directories"
    r"|set_tests_properties|find_package_handle_standard_args|set_package_properties"
)
# A run of one class of characters, which means the same to CMake and to Python.
_RUN = re.compile(r"\[\^?(?:0-9|a-z|A-Z|[\w.()+ ,])+\]\+")
_VERSION_SUFFIXES = ("", "_MAJOR", "_MINOR", "_PATCH", "_STRING")


def perform(call: Invocation, project: Project) -> None:
    """Record a command, and apply it to the variables and targets."""
    name, files = call.command.name, project.files
    if name not in ("set", "list", "string"):
        origin = Origin(call.path, call.command.start, call.command.end)
        call.records.calls.append(
            Call(name, call.items(), call.reach, origin, call.directory.folder)
        )
    if name == "file" and call.word(0) in ("GLOB", "GLOB_RECURSE"):
        _glob(call, files)
    elif name == "configure_file" and call.word(0) and call.word(1):
        _configure_file(call, project)
    elif name == "aux_source_directory":
        found = matching(files, call.located(call.word(0)) + "/*.c*")
        _append(call, call.word(1), map(Item, found))
    elif call.values and not _INERT.fullmatch(name):
        (new_target if _NEW_TARGET.fullmatch(name) else _COMMANDS.get(name, _other))(call)


def _other(call: Invocation) -> None:
    """A command that is not modelled may set any variable it names, and compile any source."""
    items = call.items()
    if call.command.name == "cmake_language":
        items += (Item(name) for item in call.items() for name in _NAME.findall(item.text))
    for name in dict.fromkeys(item.text for item in items if _NAME.fullmatch(item.text)):
        if not is_cpp(name):
            items += call.variables.get(name).items if call.variables.is_set(name) else ()
            call.variables.forget(name)
    give_away(call, items)


def _configure_file(call: Invocation, project: Project) -> None:
    source, words = call.located(call.word(0)), call.command.words
    output = located(call.variables.get("CMAKE_CURRENT_BINARY_DIR").text or ANYTHING, call.word(1))
    if is_cpp(output) and (source in project.listing.others or source in project.files):
        names = () if "COPYONLY" in words else names_in(project.data(source), "@ONLY" in words)
        values = {name: call.variables.get(name) for name in names}
        call.records.templates.append(Template(source, output, values, call.reach))
    give_away(call, call.items())


def _set(call: Invocation) -> None:
    name, words = call.word(0), call.command.words
    end = next((at for at, word in enumerate(words) if word in ("CACHE", "PARENT_SCOPE")), None)
    values, variables = call.values[1:end], call.variables
    name = name.replace("ENV{", "ENV:").rstrip("}") if name.startswith("ENV{") else name
    if not name or not is_known(name):
        give_away(call, call.items(1))
        return
    items = (item for value in values for item in value.items if item.text)
    value = values[0] if len(values) == 1 else listed(items) if values else variables.get(name, 0)
    if end is None:
        variables.set(name, value)
    elif words[end] == "PARENT_SCOPE":
        variables.set_in_parent(name, value)
    elif call.command.name == "unset":
        variables.set_in_cache(name, computed(name))
    elif "FORCE" in words[end:] or "INTERNAL" in words[end:]:
        variables.set_in_cache(name, value)
    else:
        _declare(call, name, value, words[end + 1 :][:1] == ["BOOL"])


def _option(call: Invocation) -> None:
    _declare(call, call.word(0), call.values[2] if call.values[2:] else scalar("OFF"), True)


def _declare(call: Invocation, name: str, default: Value, is_switch: bool) -> None:
    """Give the user a setting. A switch stays one symbol, since its default says little.

    But a test that came before the declaration saw no default, and so may see another value.
    """
    variables, symbol = call.variables, initial(name)
    old = variables.scopes[0].get(name)
    earlier = or_(*(where for where, _ in call.records.declarations[name])) if old else NEVER
    call.records.declare(name, default, call.reach)
    unset = or_(*(item.condition for item in (old or symbol).items if item.text == symbol.text))
    if is_switch and not (old or variables.was_read(name)):
        variables.set_in_cache(name, symbol)
    elif unset is not NEVER:
        takes_default = and_(unset, not_(earlier), not_(atom("DEFINED", f"${{{name}}}")))
        variables.set_in_cache(name, merged(takes_default, default, old or symbol))


def _append(call: Invocation, name: str, items: Iterable[Item]) -> None:
    old = filter(attrgetter("text"), call.variables.get(name).items)
    call.variables.set(name, Value(listed((*old, *items)).items))


def _list(call: Invocation) -> None:
    action, name = call.word(0), call.word(1)
    old, items = call.variables.get(name).items, call.items(2)
    if action in ("GET", "SUBLIST", "INSERT", "REMOVE_AT", "POP_FRONT", "POP_BACK"):
        call.records.pin(old)
    if not name or not is_known(name):
        give_away(call, items)
    elif action in ("APPEND", "PREPEND", "INSERT"):
        _append(call, name, items[action == "INSERT" :])
    elif action == "REMOVE_ITEM":
        removed: dict[str, Condition] = {}
        for item in items:
            removed[item.text] = or_(removed.get(item.text, NEVER), item.condition)
        # An unknown item may be any of them.
        vague = [and_(item.condition, unknown()) for item in items if not is_known(item.text)]
        kept = (under(not_(or_(removed.get(item.text, NEVER), *vague)), [item]) for item in old)
        call.variables.set(name, Value(tuple(item for items in kept for item in items)))
    elif action == "FILTER":
        stay = []
        for item in old:
            found = compare("MATCHES", item.text, call.word(4)) if call.word(4) else None
            if found is None or found == (call.word(2) == "INCLUDE"):
                stay += under(unknown() if found is None else ALWAYS, [item])
        call.variables.set(name, Value(tuple(stay)))
    elif action == "TRANSFORM" and call.word(2) == "PREPEND" and len(call.values) == 4:
        prefix = call.word(3) or ANYTHING + "/"
        call.variables.set(name, Value(tuple(i._replace(text=prefix + i.text) for i in old)))
    elif action == "GET" and len(call.values) == 4:
        numbers = call.variables.get(name)
        call.variables.set(call.word(3), cuts.number_at(numbers, call.word(2), call.word(3)))
    elif action in ("LENGTH", "GET", "FIND", "JOIN", "SUBLIST"):
        result = call.word(len(call.values) - 1)
        call.variables.set(result, computed(result))
    elif action not in ("REMOVE_DUPLICATES", "SORT", "REVERSE"):
        _other(call)


def _string(call: Invocation) -> None:
    action, words = call.word(0), call.command.words
    if action in ("APPEND", "PREPEND"):
        _append(call, call.word(1), call.items(2))
    elif action == "REGEX":
        _regex(call)
    elif action == "REPLACE" and _is_one_text(call, 5) and _has_plain_words(call):
        _rewrite(call, lambda text: text.replace(words[1], words[2]).split(";"))
    elif action == "REPLACE" and words[1:3] == [".", ";"] and len(call.values) == 5:
        call.variables.set(call.word(3), cuts.split(call.values[4], call.word(3)))
    elif action == "REPLACE" and {call.word(1), call.word(2)} <= {"", " "} and call.values[4:]:
        # A list of flags becomes a string, or the reverse.
        if {words[1], words[2]} == {";", " "}:
            call.variables.set(call.word(3), Value(tuple(call.items(4))))
        else:
            _other(call)
    elif action in ("TOUPPER", "TOLOWER") and call.values[2:]:
        change = str.upper if action == "TOUPPER" else str.lower
        vague = computed(call.word(2)).items[0].text
        items = (
            i._replace(text=change(i.text) if is_known(i.text) else vague)
            for i in call.values[1].items
        )
        call.variables.set(call.word(2), Value(tuple(items), call.values[1].is_scalar))
    elif action == "COMPARE" and len(call.values) == 5:
        # These compare as text, but people use them on version numbers all the same.
        holds = atom("STR" + call.word(1), call.word(2) or ANYTHING, call.word(3) or ANYTHING)
        call.variables.set(call.word(4), merged(holds, scalar("1"), scalar("0")))
    else:
        _other(call)


def _is_one_text(call: Invocation, count: int) -> bool:
    """Whether a command has so many arguments, and the last is one known text in every build."""
    last = call.values[-1]
    return (
        len(call.values) == count and last.is_scalar and all(is_known(i.text) for i in last.items)
    )


def _has_plain_words(call: Invocation) -> bool:
    """Whether `string(REPLACE)` is given what to find and what to write as they stand."""
    old, new = call.command.words[1:3]
    return bool(old) and ";" not in old and not any(mark in old + new for mark in "$\\")


def _rewrite(call: Invocation, change: Callable[[str], list[str]]) -> None:
    """Store the items that a function makes of a command's last argument in its last but one."""
    old = call.values[-1].items
    lists = [[item._replace(text=text) for text in change(item.text) or [""]] for item in old]
    items = tuple(item for items in lists for item in items)
    call.variables.set(call.word(len(call.values) - 2), Value(items, len(items) == len(old)))


def _regex(call: Invocation) -> None:
    """Of `string(REGEX ...)`, only what picks out numbers or words is followed."""
    if call.word(1) == "MATCHALL" and _is_one_text(call, 5) and _RUN.fullmatch(call.word(2)):
        cuts.set_matches(call.variables, "", computed(), NEVER)
        return _rewrite(call, re.compile(call.word(2)).findall)
    is_plain = len(call.values) == {"MATCH": 5, "REPLACE": 6}.get(call.word(1))
    pattern, subject = call.word(2) if is_plain else "", call.values[-1]
    _other(call)
    cuts.set_matches(call.variables, pattern if call.word(1) == "MATCH" else "", subject, ALWAYS)
    if pattern and (result := call.word(len(call.values) - 2)):
        group = "\\0" if call.word(1) == "MATCH" else call.word(3) * pattern.endswith(".*")
        if group[:1] == "\\" and group[1:].isdecimal():
            call.variables.set(result, cuts.group(pattern, subject, int(group[1:]), result))
    return None


def _path_part(call: Invocation) -> None:
    """get_filename_component."""
    name, mode = call.word(0), call.word(2)
    path = call.word(1) if len(call.values) == 3 and is_known(call.word(1)) else ""
    parts = {
        **dict.fromkeys(("ABSOLUTE", "REALPATH"), call.located(path)),
        **dict.fromkeys(("DIRECTORY", "PATH"), posixpath.dirname(path)),
        "NAME": file_name(path),
        "NAME_WE": file_name(path).partition(".")[0],
    }
    if path and mode in parts:
        call.variables.set(name, scalar(parts[mode]))
    else:
        _other(call)


def _glob(call: Invocation, files: Sequence[str]) -> None:
    found: list[Item] = []
    for item in call.items(2):
        pattern = call.located(item.text)
        paths = matching(files, pattern, call.word(0) == "GLOB_RECURSE")
        if not is_known(pattern):
            paths = iter([re.sub(r"[*?]|/\.\.", ANYTHING, item.text)])
        found += (item._replace(text=path) for path in paths)
    if "RELATIVE" in call.command.words:
        base = call.located(call.word(call.command.words.index("RELATIVE") + 1)) + "/"
        found = [item._replace(text=item.text.removeprefix(base)) for item in found]
    # It may also match files that are no sources.
    call.variables.set(call.word(1), Value((*found, *computed(call.word(1)).items)))


def _parse_arguments(call: Invocation) -> None:
    """cmake_parse_arguments: each keyword gets the items up to the next one."""
    values, items = call.values[:4], call.items(4)
    if call.word(0) == "PARSE_ARGV":
        values, items = call.values[2:6], list(call.variables.get("ARGN").items)
    if len(values) < 4 or not values[0].text:
        return _other(call)
    switches, *others = ([item.text for item in value.items if item.text] for value in values[1:])
    found: dict[str, list[Item]] = {word: [] for word in (*others[0], *others[1])}
    current = found["UNPARSED_ARGUMENTS"] = []
    for item in items:
        if item.text in found:
            current = found[item.text]
        elif item.text not in switches:
            current.append(item)
    is_plain = all(is_known(item.text) for item in items)
    for word in switches:
        given = or_(
            *(i.condition for i in items if i.text == word), NEVER if is_plain else unknown()
        )
        call.variables.set(
            f"{values[0].text}_{word}", merged(given, scalar("TRUE"), scalar("FALSE"))
        )
    for word, own in found.items():
        name = f"{values[0].text}_{word}"
        call.variables.set(name, listed(own) if own else computed(name))
    return None


def _find_package(call: Invocation) -> None:
    name, variables = call.word(0), call.variables
    words = [item.text for item in call.items() if item.condition is ALWAYS]
    prefix = name.lower() + "_"
    old = {key: variables.get(key) for key in (f"{name}_VERSION{end}" for end in _VERSION_SUFFIXES)}
    for key in [key for scope in variables.scopes for key in scope]:
        if key.lower().startswith(prefix) and not re.search("FLAGS|ARCH|SOURCES|SRC", key.upper()):
            variables.set(key, computed(key))
    found = ALWAYS if "REQUIRED" in words else atom("TRUE", computed(f"{name}_FOUND").items[0].text)
    for key in {f"{name}_FOUND", f"{name.upper()}_FOUND"}:
        variables.set(key, merged(found, scalar("TRUE"), scalar("FALSE")))
    for key in old:
        variables.set(key, merged(found, initial(key + "@"), computed(key + "?")))


def _enable_language(call: Invocation) -> None:
    if call.command.name == "project":
        given = [item.text for item in call.items()]
        version = "".join(given[given.index("VERSION") + 1 :][:1]) if "VERSION" in given else ""
        numbers = version.split(".") if version and is_known(version) else []
        for prefix in ("PROJECT", call.word(0)):
            call.variables.set(f"{prefix}_SOURCE_DIR", scalar(call.directory.folder))
            call.variables.set(
                f"{prefix}_BINARY_DIR", call.variables.get("CMAKE_CURRENT_BINARY_DIR")
            )
            for suffix, text in zip(_VERSION_SUFFIXES[:4], [version, *numbers], strict=False):
                if numbers:
                    call.variables.set(f"{prefix}_VERSION{suffix}", scalar(text))
        call.variables.set("PROJECT_NAME", call.values[0])
    for item in call.items(call.command.name == "project"):
        for suffix in (
            ("COMPILER_VERSION", "COMPILER_TOOLKIT_VERSION") if item.text.isupper() else ()
        ):
            name = f"CMAKE_{item.text}_{suffix}"
            value = merged(item.condition, initial(name + "@"), call.variables.get(name))
            call.variables.set(name, value)


_COMMANDS = {
    "set": _set,
    "unset": _set,
    "option": _option,
    "list": _list,
    "string": _string,
    "cmake_parse_arguments": _parse_arguments,
    "get_filename_component": _path_part,
    "find_package": _find_package,
    "project": _enable_language,
    "enable_language": _enable_language,
    **TARGET_COMMANDS,
}
