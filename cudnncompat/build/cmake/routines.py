"""The functions and macros that a project defines."""

from fnmatch import fnmatchcase

from cudnncompat.build.cmake.syntax import (
    Branch,
    Command,
    Statement,
    commands,
)
from cudnncompat.build.conditions import (
    ALWAYS,
    SYMBOL,
    is_known,
)
from cudnncompat.build.values import (
    Value,
    computed,
    listed,
)

# By name, each definition that may be in force, with the path of its file.
Routines = dict[str, list[tuple[str, Branch]]]


def name_of(routine: Branch) -> str:
    return "".join(routine.head.words[:1]).lower()


def parameters(names: list[str], command: Command, values: list[Value]) -> dict[str, Value]:
    """A call's parameters. After a list of unknown length, none has a known value."""
    given: list[Value] = []
    for at, (argument, value) in enumerate(zip(command.arguments, values, strict=True)):
        if argument.kind != "unquoted" or (value.is_scalar and all(i.text for i in value.items)):
            given.append(value)
        elif all(item.condition is ALWAYS and is_known(item.text) for item in value.items):
            given += (listed([item]) for item in value.items if item.text)
        else:
            rest = [item for later in values[at:] for item in later.items]
            given += (computed(name) for name in names[len(given) :])
            given.append(Value(tuple(rest)))
            break
    bound = {f"ARGV{at}": value for at, value in enumerate(given[:10])}
    bound.update(zip(names, given, strict=False), ARGC=computed("ARGC"))
    bound["ARGV"] = listed(item for value in given for item in value.items)
    bound["ARGN"] = listed(item for value in given[len(names) :] for item in value.items)
    return bound


def named_in(routines: Routines, values: list[Value]) -> list[str]:
    """Return those that some arguments may name, as in `cmake_language(CALL add_${kind})`."""
    texts = (SYMBOL.sub("*", item.text).lower() for value in values for item in value.items)
    words = {word for text in texts for word in text.replace("(", " ").split()}
    return [name for name in routines if any(fnmatchcase(name, word) for word in words)]


def may_set(routines: Routines, body: list[Statement], outside: bool, seen: set[str]) -> set[str]:
    """The variables that a body may set; with `outside`, in its caller's scope or the cache."""
    names: set[str] = set()
    for command in commands(body):
        words = command.words
        if not outside or "PARENT_SCOPE" in words or "CACHE" in words:
            names.update(words[:1] if command.name == "set" else filter(str.isidentifier, words))
        if command.name not in seen:
            seen.add(command.name)
            for _, (head, inner) in routines.get(command.name, ()):
                names |= may_set(routines, inner, outside or head.name == "function", seen)
    return names
