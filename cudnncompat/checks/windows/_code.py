"""`WindowsCode`: what the portability rules use to search a file and to report in it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

from cudnncompat.checks.rule import File, Place, Problem
from cudnncompat.checks.windows._shared import analysis_of, is_dead
from cudnncompat.cpp.arguments import Fate, fate_of
from cudnncompat.cpp.inference import TypeReader
from cudnncompat.cpp.model import CppFile
from cudnncompat.cpp.scopes import Location
from cudnncompat.cpp.source_text import directive_at, next_byte, with_macros
from cudnncompat.cpp.type import Type
from cudnncompat.edit import Patch, Splice
from cudnncompat.preprocessor.macros import Definition
from cudnncompat.text import find_word
from cudnncompat.windows.compiled import Compiled, compilations_of
from cudnncompat.windows.compilers import table


class WindowsCode:
    """Get one with `file.shared(WindowsCode)`. The file is lexed only once `text` is needed."""

    def __init__(self, file: File) -> None:
        self.file = file
        self.data = file.source.data
        self.analysis = analysis_of(file.context)
        self.macros = file.context.project.macros
        self.words = self.analysis.index.words(file.path)

    @cached_property
    def is_readable(self) -> bool:
        return self.file.context.project.readable_tree(self.file.path) is not None

    @cached_property
    def text(self) -> bytes:
        """The code and the macro bodies, at their offsets in the file."""
        return with_macros(self.file.tree) if self.is_readable else b""

    def find(self, names: Iterable[str], then: bytes = b"") -> Iterator[tuple[str, int, int]]:
        """Yield each of some names with its span, where it is read as code and `then` follows."""
        for name in names:
            if name in self.words:
                for start in find_word(self.text, name):
                    end = start + len(name)
                    if next_byte(self.text, end).startswith(then) and self.is_code(start, end):
                        yield name, start, end

    def is_code(self, start: int, end: int) -> bool:
        """False for a macro's parameter, and for a token that a macro may drop, quote or paste."""
        if define := directive_at(self.file.tree, start):
            parameters = Definition.of(define, self.data).parameters or ()
            if self.text[start:end].decode("latin-1") in parameters:
                return False
        fate = self.fate(start, end)
        return Fate.DROPPED not in fate or Fate.QUALIFIED in fate

    def fate(self, start: int, end: int) -> Fate:
        return fate_of(self.file.tree, start, end, self.macros)

    @cached_property
    def cpp(self) -> CppFile:
        """The model of the file, with the `#if` branches that Windows takes."""
        return CppFile(self.analysis.units.any_platform, self.file.path, {})

    def location(self, offset: int) -> Location | None:
        """The parsed token at an offset, unless it is in a macro's body."""
        return None if directive_at(self.file.tree, offset) else self.token(offset)

    def token(self, offset: int) -> Location | None:
        """The parsed token that starts at an offset, in code or in a macro's body."""
        found = self.cpp.at(offset)
        return found if found and found.start == offset else None

    @cached_property
    def types(self) -> TypeReader:
        """As the file's own includes declare them."""
        return self.analysis.types(self.analysis.units.get(self.file.path, True))

    def parameters(self, argument: Location) -> list[Type]:
        """Return an argument's parameter in each function that may be called; none if unseen."""
        call = argument.enclosing("call_expression")
        callee = call.field("function") if call else None
        name = callee and (callee.field("field") or callee.field("name") or callee)
        if not call or not name or argument not in call.arguments:
            return []
        number, found = call.arguments.index(argument), self.cpp.resolve(name).declarations
        taken = [self.cpp.parameter_types(declared)[number : number + 1] for declared in found]
        return [each[0] for each in taken] if all(taken) else []

    @cached_property
    def may_be_c(self) -> bool:
        """Whether a fix must be written in C."""
        graph = self.analysis.index.graph
        readers = graph.ancestors(self.file.path) if self.file.path in graph.includes else ()
        return (
            any(path.endswith(".c") for path in (self.file.path, *readers))
            or "__cplusplus" in self.words
        )

    def may_be_fallback(self, offset: int) -> bool:
        """Whether a test of more than the platform chooses a place, so few builds may get there."""
        tree, plain = self.file.tree, table("kinds")["macros"]["windows"]
        arm = tree.arm_at(offset)
        chains = (o.chain for o in (arm.outwards() if arm else ()) if o is not tree.include_guard)
        return any(chain.names.difference(plain, ("defined", "NDEBUG")) for chain in chains)

    def patch(self, title: str, *splices: Splice) -> Patch | None:
        """None inside the arguments of a macro that may also turn them into text."""
        if not self.fate(splices[0].start, splices[0].end).can_be_respelled:
            return None
        return Patch(title, splices, safe=False)

    def report(
        self,
        start: int,
        end: int,
        message: str,
        patch: Patch | None = None,
        *,
        fails: Callable[[Compiled], object] = lambda unit: True,
        builds: int = -1,
        in_doubt: bool = False,
        symbol: str | None = None,
        related: Sequence[Place] = (),
        at: int | None = None,
    ) -> Iterator[Problem]:
        """Yield the problem if one of `builds` compiles the place, in a unit for which it `fails`.

        `at` is the offset that must be compiled, if that is not `start`. A problem that is
        `in_doubt` is shown only when a change brings it.
        """
        context, compilers = self.file.context, self.analysis.compilers
        units = compilations_of(self.analysis).at(self.file.path, start if at is None else at)
        failing = (unit for unit in units if unit.builds & builds and fails(unit))
        first = next(failing, None) if builds & compilers.supported else None
        if not first or is_dead(context, self.file.path, start):
            return
        breaks, most = compilers.titles(first.builds & builds), compilers.supported & builds
        # Only the comparison of two revisions needs the releases of every unit.
        while context.for_change and breaks != compilers.titles(most):
            if not (unit := next(failing, None)):
                break
            breaks |= compilers.titles(unit.builds & builds)
        in_doubt = in_doubt or not first.is_certain
        yield Problem(start, end, message, patch, tuple(related), None, symbol, in_doubt, breaks)
