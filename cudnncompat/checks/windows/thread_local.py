"""`windows-thread-local`: a `thread_local` variable that a DLL exports."""

from collections.abc import Iterator

from cudnncompat.checks.rule import Example, File, Problem, Rule
from cudnncompat.checks.windows._code import WindowsCode
from cudnncompat.text import words_in

_EXPORTS = ("dllexport", "dllimport")


def run(file: File) -> Iterator[Problem]:
    code = file.shared(WindowsCode)
    for _, start, end in code.find(["thread_local"]):
        keyword = code.location(start)
        variable = keyword.enclosing("declaration", "field_declaration") if keyword else None
        name = variable.field("declarator") if variable and not variable.function else None
        if not variable or not name:
            continue
        # An exported class exports its static members.
        heads = [name.start, *(class_.loc.start for class_ in variable.classes[:1])]
        words = set().union(*(_words_before(code.text, at) for at in heads))
        for export in sorted(words & code.macros.built_on(_EXPORTS))[:1]:
            yield from code.report(
                start,
                end,
                f"MSVC cannot export a thread_local variable with {export} (error C2492); "
                "export a function that returns it",
            )


def _words_before(text: bytes, offset: int) -> set[str]:
    """Return the words from the start of a statement, with the macros that the parser is spared."""
    return words_in(text[max(text.rfind(mark, 0, offset) for mark in b";{}") + 1 : offset])


_EXAMPLE = """\
#ifdef _WIN32
#define DEMO_API __declspec(dllexport)
#else
#define DEMO_API
#endif
DEMO_API extern thread_local int device;
"""

RULE = Rule(
    name="windows-thread-local",
    summary="A `thread_local` variable that a DLL exports",
    explanation="""\
A DLL cannot export or import a variable that each thread has a copy of (error C2492). That includes
the static members of an exported class. Export a function that returns a reference to it.""",
    example=Example("--msvc 2022", _EXAMPLE, file="example.cc"),
    severity="error",
    needs="msvc",
    run=run,
)
