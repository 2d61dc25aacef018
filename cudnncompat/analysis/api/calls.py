"""Which of a function's forms accept the arguments of a call."""

from collections.abc import Callable, Iterator, Sequence
from itertools import compress

from cudnncompat.analysis.api.types import NULL, Types, is_number
from cudnncompat.packs.api.table import Form

_ANY, _ANY_POINTER, _NUMBER = "?", "?*", "number"
_SAME = {"size_t": "unsigned long", "uint64_t": "unsigned long", "uint32_t": "unsigned int"}
# The literal 0, which is a number and a null pointer.
ZERO = "0"


def by_count(forms: Sequence[Form], count: int, is_c: bool) -> list[Form]:
    """Those that take so many arguments. C has neither overloads nor default arguments."""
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
    forms: Sequence[Form], count: int, types_of: Callable[[int], Types]
) -> list[tuple[Form, ...]]:
    """Those whose parameters fit. An unknown type gives one answer for each that it could be.

    The answer with the oldest form comes first. An argument whose type the project chooses with
    an `#if` suits all forms.
    """
    answers = [tuple(sorted(forms, key=lambda form: min(form.releases)))]
    for position in range(count):
        narrowed = (found for answer in answers for found in _narrowed(answer, position, types_of))
        answers = list(dict.fromkeys(filter(None, narrowed)))
    return answers


def _narrowed(
    forms: tuple[Form, ...], position: int, types_of: Callable[[int], Types]
) -> Iterator[tuple[Form, ...]]:
    wanted = [_parameter(form, position) for form in forms]
    is_overloaded = any(form.traits == "device" for form in forms)
    shapes = [name if is_overloaded else _shape(name) for name in wanted]
    kinds = [shape for shape in dict.fromkeys(shapes) if shape not in (_ANY, _ANY_POINTER)]
    types = types_of(position) if len(kinds) > 1 else None
    if types is None or len(types) > 1 or (is_overloaded and not types):
        yield forms
    elif is_overloaded:
        yield tuple(compress(forms, _overloads(min(types), wanted)))
    else:
        for argument in [_argument(min(types), wanted)] if types else kinds:
            yield tuple(compress(forms, (_fits(argument, shape) for shape in shapes)))


def same_parameters(form: Form, types: Sequence[Types]) -> bool:
    """Whether a definition with these parameters would be the same function as a form."""
    return len(types) == len(form.parameters or ()) and all(
        {_SAME.get(name, name) for name in found} == {_parameter(form, n).removeprefix("struct ")}
        for n, found in enumerate(types)
    )


def _parameter(form: Form, position: int) -> str:
    name = (form.parameters or ())[position : position + 1]
    return name[0].rstrip("=") if name and name[0] != "..." else _ANY


def _overloads(argument: str, wanted: list[str]) -> list[bool]:
    """A pointer or a struct picks its own overload. A number could convert to any."""
    exact = [name.removeprefix("struct ") == argument for name in wanted]
    return exact if any(exact) and not is_number(argument) else [True] * len(wanted)


def _shape(name: str) -> str:
    """The types that convert to one another have the same shape."""
    if name in (_ANY, _ANY_POINTER, "void*"):
        return _ANY if name == _ANY else _ANY_POINTER
    if name.endswith("*"):
        return "number*" if is_number(name[:-1]) else "other*"
    return _NUMBER if is_number(name) else "struct"


def _argument(name: str, wanted: list[str]) -> str:
    """The shape of an argument. A type that the forms do not name could be anything."""
    if name in (NULL, ZERO):
        return _ANY_POINTER if name == NULL else ZERO
    if name.endswith("*"):
        return "number*" if is_number(name[:-1]) else _ANY_POINTER
    return _NUMBER if is_number(name) else "struct" if f"struct {name}" in wanted else _ANY


def _fits(argument: str, parameter: str) -> bool:
    if argument == ZERO:
        return parameter != "struct"
    both = argument, parameter
    is_any_pointer = _ANY_POINTER in both and all(shape.endswith("*") for shape in both)
    return argument == parameter or _ANY in both or is_any_pointer
