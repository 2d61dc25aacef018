"""Puts a command under tests of a library's version, with a text of its own for some releases."""

from collections.abc import Iterable, Mapping
from itertools import groupby

from cudnncompat.build.cmake.syntax import Block, Command, commands, parse, walk
from cudnncompat.build.published import records_for_edits
from cudnncompat.edit import Splice
from cudnncompat.languages.cmake.decisions import decided_branches
from cudnncompat.languages.cmake.lowering import Lowering
from cudnncompat.packs.pack import CMakeVariable
from cudnncompat.packs.version_set import Version, spell
from cudnncompat.project.project import Project
from cudnncompat.rewrite.layout import Text
from cudnncompat.rewrite.lists import without_comments
from cudnncompat.solver.library import Library

# A command's text for each supported release.
Variants = Mapping[Version, bytes]
# The commands that take a list of any length, and only store it.
TAKE_A_LIST = (
    *("set", "list", "string", "set_property", "target_compile_options", "add_compile_options"),
    *("add_definitions", "cuda_select_nvcc_arch_flags"),
)
# A longer command is not worth writing out twice.
_MAX_LINES = 12
_OPPOSITES = {"VERSION_LESS": "VERSION_GREATER_EQUAL", "VERSION_GREATER_EQUAL": "VERSION_LESS"}


def command_at(data: bytes, offset: int) -> Command | None:
    """Return the command around a byte. The head of a block is none."""
    return next((c for c in commands(parse(data)) if c.start <= offset < c.end), None)


def can_vary(text: Text, command: Command) -> bool:
    """Whether a command only stores values, is short, and has its lines to itself."""
    rest = text.data[command.end : text.line_end(command.end)].strip()
    return (
        command.name in (*TAKE_A_LIST, "set_target_properties")
        and text.starts_line(command.start)
        and (not rest or (rest.startswith(b"#") and not rest.startswith(b"#[")))
        and text.data.count(b"\n", command.start, command.end) < _MAX_LINES
    )


def version_variables(
    project: Project, lowering: Lowering, library: Library, path: str, offsets: list[int]
) -> dict[int, CMakeVariable]:
    """Return, for the start of each command, a variable that certainly holds the version there.

    The build is read once more, with a test of each candidate put in at those places.
    """
    known = library.pack.cmake.variables
    candidates = {v.name: v for v in known if v.part is None and (v.package or v.compiler_id)}
    floor = spell(library.support.versions.floor, 2)
    tests = "".join(f"if({name} VERSION_LESS {floor})\nendif()\n" for name in candidates).encode()
    data, offsets = project.data(path), sorted(set(offsets))
    edited = tests.join(data[a:b] for a, b in zip([0, *offsets], [*offsets, None], strict=True))
    records = records_for_edits(project.edited({path: project.source(path).encode(edited)}), path)
    found: dict[int, CMakeVariable] = {}
    for count, offset in enumerate(offsets):
        added = range(offset + count * len(tests), offset + (count + 1) * len(tests))
        blocks = (b for b in walk(parse(edited)) if isinstance(b, Block))
        probes = [block for block in blocks if block.branches[0].head.start in added]
        for branch in decided_branches(lowering, records, path, [*probes], False):
            if branch.decision.value is False:
                found.setdefault(offset, candidates[branch.head.words[0]])
    return found


def merged(
    data: bytes, wanted: Iterable[tuple[Command, Variants]]
) -> list[tuple[Command, Variants]]:
    """Return each command once, in order. Neighbours that the same releases skip become one."""
    found: list[tuple[Command, Variants]] = []

    def skipping(command: Command, variants: Variants) -> list[bool] | None:
        is_plain = {*variants.values()} == {b"", data[command.start : command.end]}
        return [not text for text in variants.values()] if is_plain else None

    for command, variants in sorted(dict(wanted).items(), key=lambda pair: pair[0].start):
        last = found[-1][0] if found else command
        is_next = (
            last.end < command.start
            and not without_comments(data[last.end : command.start]).strip()
        )
        if is_next and (skipped := skipping(command, variants)) and skipped == skipping(*found[-1]):
            whole = last._replace(arguments=last.arguments + command.arguments, end=command.end)
            both = data[whole.start : whole.end]
            found[-1] = whole, {release: text and both for release, text in variants.items()}
        else:
            found.append((command, variants))
    return found


def _style(text: Text) -> tuple[str, bytes]:
    """Return what the file's first `if` has before its parenthesis, and how it indents its body."""
    for block in (s for s in walk(parse(text.data)) if isinstance(s, Block) and s.name == "if"):
        head, body = block.branches[0]
        if body and isinstance(first := body[0], Command):
            gap = text.data[head.start + len("if") : text.data.index(b"(", head.start)].decode()
            return gap, text.indent(first.start).removeprefix(text.indent(head.start))
    return "", b"  "


def _opposite(test: str) -> str:
    name, order, *rest = test.split()
    return f"NOT ({test})" if rest[1:] else f"{name} {_OPPOSITES[order]} {rest[0]}"


def guarded(text: Text, command: Command, variable: CMakeVariable, variants: Variants) -> Splice:
    """Return the edit that runs each release's variant of a command. An empty one runs nothing.

    A compiler's own version may be another compiler's, which gets the command as it was.
    """
    original, indent = text.data[command.start : command.end], text.indent(command.start)
    runs = [(next(run), body) for body, run in groupby(variants, variants.__getitem__)]
    branches = []
    for at, (first, body) in enumerate(runs):
        tests = [f"{variable.name} VERSION_GREATER_EQUAL {spell(first, 2)}"] * (at > 0)
        tests += (f"{variable.name} VERSION_LESS {spell(v, 2)}" for v, _ in runs[at + 1 : at + 2])
        if variable.compiler_id:
            tests.insert(
                0, f'CMAKE_{variable.language}_COMPILER_ID STREQUAL "{variable.compiler_id}"'
            )
        branches += [(" AND ".join(tests), body)] * (body != original)
    if not any(body for _, body in branches):
        branches = [(" AND ".join(_opposite(test) for test, _ in branches), original)]
    elif variable.compiler_id or len(branches) < len(runs):
        branches.append(("", original))
    else:
        branches[-1] = ("", branches[-1][1])

    is_upper, (gap, inner) = original[:1].isupper(), _style(text)
    # Blanks inside a quoted argument are part of its value.
    can_shift = not any("\n" in word for word in command.words)
    lines = []
    for at, (test, body) in enumerate(branches):
        word = "if" if not at else "elseif" if test else "else"
        lines.append(f"{word.upper() if is_upper else word}{gap * bool(test)}({test})".encode())
        rows = body.splitlines(keepends=True) if can_shift else [body]
        lines += [b"".join(inner + row if row.strip() else row for row in rows)] * bool(body)
    lines.append(b"ENDIF()" if is_upper else b"endif()")
    end = len(text.data[: text.line_end(command.end)].rstrip(b"\r\n"))
    # A comment stays with a command that is written once.
    lines[len(branches) == 1] += text.data[command.end : end]
    return Splice(command.start, end, (text.newline + indent).join(lines))
