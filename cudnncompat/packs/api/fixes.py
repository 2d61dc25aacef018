"""What to write in place of an API that a release removed. See `docs/reference/api-tables.md`."""

import re
from typing import NamedTuple

from cudnncompat.packs.table import Table
from cudnncompat.packs.version_set import FIRST, Version, padded, parse_version

_KEYS = (
    "old",
    "match",
    "new",
    "helper",
    "since",
    "includes",
    "language",
    "when",
    "after",
    "caution",
    "portable",
    "types",
    "unused",
    "inside",
    "statement",
    "constructed",
    "passed-to",
    "returns",
    "unless-used",
    "together",
    "not-under",
)
_OLD = re.compile(r"([\w:./]+)(?:([(<])((?:\$\d, )*\$[\d*]|)[)>])?")


class Helper(NamedTuple):
    """A function that replacements call. `text` defines it, and goes into each file that does."""

    name: str
    text: str

    @property
    def marker(self) -> str:
        """The macro that keeps a compiler from reading the text twice."""
        return f"{re.sub(r'(?<=[a-z])(?=[A-Z])', '_', self.name).upper()}_DEFINED"


class Rewrite(NamedTuple):
    """One row of a fix table: write `new` in place of `name`, under the row's conditions.

    `bracket` is `(` or `<` if the arguments are replaced too, and `arity` is how many there must
    be, or at least if it `has_rest`. With a `match`, its holes are the arguments. A row that
    `is_advice` shows in messages, but is never applied. The other fields are the row's keys.
    """

    name: str
    new: str
    bracket: str = ""
    arity: int | None = None
    since: Version = FIRST
    includes: tuple[str, ...] = ()
    language: str = ""
    when: tuple[tuple[int, re.Pattern[str]], ...] = ()
    after: str = ""
    caution: str = ""
    portable: bool = True
    types: tuple[tuple[int, tuple[str, ...]], ...] = ()
    constructed: bool = False
    passed_to: tuple[str, ...] = ()
    returns: int = 0
    unless_used: tuple[str, ...] = ()
    together: str = ""
    is_advice: bool = False
    match: str = ""
    unused: int = 0
    helper: Helper | None = None
    inside: str = ""
    statement: bool = False
    has_rest: bool = False
    unless: tuple[re.Pattern[bytes], ...] = ()


class Fixes(NamedTuple):
    """`advice` says what to do about each name that needs a person."""

    rewrites: dict[str, list[Rewrite]]
    advice: dict[str, str]


def read_fixes(path: str) -> Fixes:
    file = Table.read(path)
    file.allow(("fixes", "advice", "unless", "helpers"))
    try:
        unless = tuple(re.compile(text.encode()) for text in file.strings("unless"))
    except re.error as error:
        raise file.fail(f"'unless': {error}") from None
    fixes = Fixes({}, {})
    for table in file.tables("fixes"):
        rewrite = _rewrite(table, file.table("helpers"))._replace(unless=unless)
        fixes.rewrites.setdefault(rewrite.name, []).append(rewrite)
    for table in file.tables("advice"):
        table.allow(("names", "text"))
        fixes.advice.update(dict.fromkeys(table.strings("names"), table.need("text", str)))
    return fixes


def _rewrite(table: Table, helpers: Table) -> Rewrite:
    table.allow(_KEYS)
    old, new = table.need("old", str), table.need("new", str)
    if not (match := _OLD.fullmatch(old)):
        raise table.fail(f"'{old}' is not a name, or a use such as 'name($1, $2)'")
    name, bracket, arguments = match.groups("")
    has_rest = arguments.endswith("$*")
    count = arguments.count("$") - has_rest if bracket else None
    if pattern := table.get("match", str, ""):
        count = pattern.count("$")
        holes = [hole[:1] for hole in pattern.split("$")[1:]]
        if bracket or holes != [str(n + 1) for n in range(count)]:
            raise table.fail(f"'match' of '{old}' needs a bare name in 'old', and $1, $2 in order")
    helper, unused = table.get("helper", str, ""), table.get("unused", int, 0)
    if not (since := parse_version(table.get("since", str, "0"))):
        raise table.fail(f"'since' of '{old}' is not a version like 12.2")
    if (language := table.get("language", str, "")) not in ("", "c", "c++"):
        raise table.fail(f"'language' of '{old}' must be \"c\" or \"c++\"")
    after = table.get("after", str, "")
    tests = Table({}, table.path) if after else table.table("when")
    types, returns = table.table("types"), table.get("returns", int, 0)
    numbers = [
        *re.findall(r"\$(\d)" if bracket else r"\$([\d*])", "" if after else new),
        *tests.values,
        *types.values,
    ]
    numbers += [str(number) for number in (returns, unused) if number]
    if not all(n.isdecimal() and 0 < int(n) <= (count or 0) for n in numbers):
        raise table.fail(f"the fix of '{old}' names an argument that it does not have")
    try:
        when = tuple((int(n), re.compile(tests.need(n, str))) for n in tests.values)
    except re.error as error:
        raise table.fail(f"'when' of '{old}': {error}") from None
    return Rewrite(
        name,
        new,
        bracket,
        count,
        padded(since),
        table.strings("includes"),
        language,
        when,
        after,
        table.get("caution", str, ""),
        table.get("portable", bool, True),
        tuple((int(n), types.strings(n)) for n in types.values),
        table.get("constructed", bool, False),
        table.strings("passed-to"),
        returns,
        table.strings("unless-used"),
        # Two spellings of one template must stay one type.
        table.get("together", str, name if bracket == "<" and new else ""),
        # `not-under` cannot be proved, and a base class may give names that the row does not list.
        "not-under" in table.values or not (new or pattern or "unless-used" in table.values),
        pattern,
        unused,
        Helper(helper, helpers.need(helper, str)) if helper else None,
        table.get("inside", str, ""),
        table.get("statement", bool, False),
        has_rest,
    )
