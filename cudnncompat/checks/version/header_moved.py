"""A build file that searches a header for a version which it no longer holds."""

from collections.abc import Iterator, Sequence

from cudnncompat.build.defaults import libraries
from cudnncompat.checks.rule import Context, Example, File, Problem, Rule
from cudnncompat.edit import Patch, Splice
from cudnncompat.languages.language import CMAKE, MAKE, PYTHON
from cudnncompat.packs.policy import parse_versions
from cudnncompat.project.paths import is_cmake


def _rows(context: Context, path: str) -> Iterator[dict[str, str]]:
    """Yield the headers that a file may search in vain: it knows nothing of the new one."""
    for row in libraries()["version-headers"]:
        if support := context.settings.policy.get(row["pack"]):
            data, stem = context.project.data(path), row["new"].partition(".")[0]
            if row["macro"].encode() in data and row["old"].encode() in data:
                is_aware = any(f"{stem}{end}".encode() in data for end in (".h", "_v", "*"))
                since = parse_versions(row["since"], support.pack).ranges[0]
                yield from [row] * bool(support.versions.within(*since).ranges and not is_aware)


def _files(context: Context, paths: Sequence[str]) -> Iterator[str]:
    return (path for path in paths if any(_rows(context, path)))


def _run(file: File) -> Iterator[Problem]:
    from cudnncompat.build.header_searches import header_searches

    for row in _rows(file.context, file.path):
        title = file.context.settings.policy[row["pack"]].pack.title
        message = (
            f"from {title} {row['since']} on, {row['old']} does not define {row['macro']}, so this "
            f"search finds nothing; read {row['new']}"
        )
        for start, end in header_searches(file.build, file.path, row["old"], row["macro"]):
            patch = _also_read(file, start, row["old"], row["new"]) if is_cmake(file.path) else None
            yield Problem(start, end, message, patch, symbol=row["old"])


def _also_read(file: File, start: int, old: str, new: str) -> Patch | None:
    """Return the fix that adds the new header's text to what `file(READ DIR/old text)` gives."""
    from cudnncompat.languages.cmake.variants import command_at
    from cudnncompat.rewrite.layout import Text

    data, newline = file.source.data, file.source.newline
    command, text = command_at(data, start), Text(data, newline, [])
    if not command or command.name != "file" or len(command.arguments) < 3:
        return None
    (mode, path, name, *options), (_, place, variable, *_) = command.words, command.arguments
    is_plain = name.isidentifier() and (mode == "STRINGS" or not options)
    is_full_path = path.startswith(("$", "/")) and path.endswith(f"/{old}")
    end, more = text.line_end(command.end), f"{name}_more"
    is_alone = text.starts_line(start) and not data[command.end : end].strip()
    if not (is_plain and is_full_path and is_alone) or more.encode() in data:
        return None
    other = b'"%s"' % (path.removesuffix(old) + new).encode(errors="surrogateescape")
    read = b"%s%s %s" % (data[start : place.start], other, more.encode())
    add = f'set({name} "${{{name}}}${{{more}}}")'
    add = f"list(APPEND {name} ${{{more}}})" if mode == "STRINGS" else add
    body = read + data[variable.end : command.end], add.encode()
    lines = b"if(EXISTS %s)" % other, *(b"  " + line for line in body), b"endif()"
    added = b"".join(text.indent(start) + line + newline for line in lines)
    added = added if data.endswith(newline, 0, end) else newline + added
    return Patch(f"read {new} too", (Splice(end, end, added),), safe=False)


RULE = Rule(
    name="version-header-moved",
    summary="A build file that looks for the version in a header which no longer has it",
    explanation="""
    From cuDNN 8 on, `cudnn.h` includes `cudnn_version.h` and no longer has the `#define` lines
    itself. A build that searches its text gets no version, and then stops or turns cuDNN off.
    A file that names the new header anywhere is not reported, nor is a test that compiles the old
    one.

    Fix: in CMake, it adds the new header's text to the variable, if that header exists.
    """,
    example=Example(
        "--cudnn 9",
        before='file(STRINGS ${DIR}/cudnn.h line REGEX "define CUDNN_MAJOR")\n',
        after="""\
file(STRINGS ${DIR}/cudnn.h line REGEX "define CUDNN_MAJOR")
if(EXISTS "${DIR}/cudnn_version.h")
  file(STRINGS "${DIR}/cudnn_version.h" line_more REGEX "define CUDNN_MAJOR")
  list(APPEND line ${line_more})
endif()
""",
        file="CMakeLists.txt",
    ),
    languages=(CMAKE, MAKE, PYTHON),
    files=_files,
    run=_run,
    fix="unsafe",
)
