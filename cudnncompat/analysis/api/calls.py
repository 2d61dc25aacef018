"""Which of a function's forms accept the arguments of a call."""

from collections.abc import Iterator, Sequence
from itertools import compress

from cudnncompat.analysis.api.targets import last_word
from cudnncompat.cpp.model import CppFile
from cudnncompat.cpp.scopes import Location
from cudnncompat.cpp.type import NULLPTR, Type, builtin
from cudnncompat.packs.api.table import DEDUCED, Form
from cudnncompat.preprocessor.macros import arguments_of

# Shapes: the types that convert to one another have the same. `0` is a number and a null pointer.
_ANY, _ANY_POINTER, _NUMBER, _ZERO = "?", "?*", "number", "0"
_SAME = {"size_t": "unsigned long", "uint64_t": "unsigned long", "uint32_t": "unsigned int"}


def arguments(name: Location) -> list[Location] | None:
    """Return the arguments with which a name is called; None if their number is not certain."""
    listed = name.call.field("arguments") if name.call else None
    if not listed or not listed.node or listed.node.has_error:
        return None
    tree, span = name.layout.tree, slice(listed.start, listed.end)
    if not name.is_in_macro and tree.code[span] != tree.without_text[span]:
        return None  # An `#if` stands among them.
    return listed.children if all(map(is_one_argument, listed.children)) else None


def is_one_argument(argument: Location) -> bool:
    """Whether no macro or parameter pack can turn an argument into several, or none."""
    sites = argument.layout.macros.sites((argument.field("function") or argument).text)
    return (
        argument.kind != "parameter_pack_expansion"
        and argument.text != "__VA_ARGS__"
        and all(
            body and "__VA_ARGS__" not in body and len(arguments_of(("(", *body, ")"), 0)[0]) == 1
            for body in (site.definition.body for site in sites if site.definition)
        )
    )


def by_count(forms: Sequence[Form], count: int, is_c: bool) -> list[Form]:
    """Return the forms that take so many arguments. C has no overloads or default arguments."""
    accepting = []
    for form in forms:
        parameters = form.parameters
        if parameters is not None:
            optional = sum(p == "..." or (p.endswith("=") and not is_c) for p in parameters)
            too_many = count > len(parameters) and "..." not in parameters
            if too_many or count < len(parameters) - optional or (is_c and form.traits == "c++"):
                continue
        accepting.append(form)
    return accepting


def by_types(
    forms: Sequence[Form], given: Sequence[Location], cpp: CppFile
) -> list[tuple[Form, ...]]:
    """Return the forms whose parameters fit. An unknown type gives one answer for each it could be.

    The answer with the oldest form comes first. An argument whose type the project chooses with
    an `#if` suits all forms.
    """
    answers = [tuple(sorted(forms, key=lambda form: min(form.releases)))] if forms else []
    for position, argument in enumerate(given):
        narrowed = (each for found in answers for each in _narrowed(found, position, argument, cpp))
        answers = list(dict.fromkeys(filter(None, narrowed)))
    return answers


def _narrowed(
    forms: tuple[Form, ...], position: int, argument: Location, cpp: CppFile
) -> Iterator[tuple[Form, ...]]:
    wanted = [_parameter(form, position) for form in forms]
    is_overloaded = any(form.traits == "device" for form in forms)
    shapes = [name if is_overloaded else _shape(name) for name in wanted]
    kinds = [shape for shape in dict.fromkeys(shapes) if shape not in (_ANY, _ANY_POINTER)]
    if kinds and any(form.traits == DEDUCED for form in forms):
        name = _spelled(type_) if (type_ := cpp.type_of(argument)) else _ANY
        name = own if (own := _SAME.get(name, name)) in wanted else _ANY
        yield tuple(compress(forms, (each == name for each in wanted)))
    elif len(kinds) < 2:
        yield forms
    elif type_ := cpp.type_of(argument):
        name = _ZERO if argument.text == _ZERO else _spelled(type_)
        fitting = (_fits(_argument(name, wanted), shape) for shape in shapes)
        yield tuple(compress(forms, _overloads(name, wanted) if is_overloaded else fitting))
    elif is_overloaded or cpp.varies_by_build(argument):
        yield forms
    else:
        for kind in kinds:
            yield tuple(compress(forms, (_fits(kind, shape) for shape in shapes)))


def same_parameters(form: Form, types: Sequence[Type]) -> bool:
    """Whether a definition with these parameters would be the same function as a form."""
    wanted = [
        _parameter(form, n).removeprefix("struct ") for n in range(len(form.parameters or ()))
    ]
    return wanted == [_SAME.get(name, name) for name in map(_spelled, types)]


def _spelled(type_: Type) -> str:
    """Write a type as the tables do: without `const`, `&` or a namespace."""
    return last_word(type_.name) + "*" * type_.pointers


def _is_number(name: str) -> bool:
    return name == "enum" or bool((type_ := builtin(name)) and type_.is_number)


def _parameter(form: Form, position: int) -> str:
    name = (form.parameters or ())[position : position + 1]
    return name[0].rstrip("=") if name and name[0] != "..." else _ANY


def _overloads(argument: str, wanted: list[str]) -> list[bool]:
    """A pointer or a struct picks its own overload. A number could convert to any."""
    exact = [name.removeprefix("struct ") == argument for name in wanted]
    return exact if any(exact) and not _is_number(argument) else [True] * len(wanted)


def _shape(name: str) -> str:
    """Return the shape of a parameter's type."""
    if name in (_ANY, _ANY_POINTER, "void*"):
        return _ANY if name == _ANY else _ANY_POINTER
    if name.endswith("*"):
        return _pointer(name) or "other*"
    return _NUMBER if _is_number(name) else "struct"


def _pointer(name: str) -> str:
    """Return the shape of a pointer to a number. A `size_t*` does not take an `int*`."""
    if not _is_number(name[:-1]):
        return ""
    return "int*" if name in ("int*", "int32_t*") else "number*"


def _argument(name: str, wanted: list[str]) -> str:
    """The shape of an argument. A type that the forms do not name could be anything."""
    if name in (NULLPTR.name, _ZERO):
        return _ANY_POINTER if name == NULLPTR.name else _ZERO
    if name.endswith("*"):
        return _pointer(name) or _ANY_POINTER
    return _NUMBER if _is_number(name) else "struct" if f"struct {name}" in wanted else _ANY


def _fits(argument: str, parameter: str) -> bool:
    if argument == _ZERO:
        return parameter != "struct"
    both = argument, parameter
    is_any_pointer = _ANY_POINTER in both and all(shape.endswith("*") for shape in both)
    return argument == parameter or _ANY in both or is_any_pointer
