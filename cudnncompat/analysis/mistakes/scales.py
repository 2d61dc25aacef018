"""Numbers that are compared with a version macro, but written on another scale."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from cudnncompat.analysis.mistakes.conditions import Condition
from cudnncompat.packs.pack import Encoding, Macro, Pack
from cudnncompat.packs.policy import FUTURE_MAJORS
from cudnncompat.packs.version_set import FIRST, Version
from cudnncompat.preprocessor.expression import Node
from cudnncompat.reach.atoms import both_ways
from cudnncompat.reach.headers import VersionHeader
from cudnncompat.solver.arithmetic import COMPARE, constant

# The weights of the major and minor number in the scales that people mix up.
_SCALES = (
    *((1, 0), (10, 1), (100, 1), (100, 10), (1000, 1), (1000, 10), (1000, 100)),
    *((10_000, 100), (100_000, 100), (1_000_000, 1000), (1_000_000, 10_000), (10_000_000, 100_000)),
)
_SUM = {"+", "*", "()", "name", "number"}


class Comparison(NamedTuple):
    """A version macro on the left of a number."""

    header: VersionHeader
    macro: Macro
    op: str
    number: int

    @property
    def meant(self) -> tuple[Version, ...]:
        return wrong_scale(self.header.library.pack, self.macro, self.op, self.number)

    def __str__(self) -> str:
        return f"{self.macro.name} {self.op} {self.number}"


def comparisons(condition: Condition, node: Node) -> Iterator[Comparison]:
    """Each comparison of a version macro with a number, or with a macro that is one."""
    file_model = condition.file_model
    for part in node.walk():
        for name, op, other in both_ways(part):
            if name.op == "name" and (header := file_model.model.header_of.get(name.text)):
                numbers = {constant(other)}
                if numbers == {None}:
                    resolved = file_model.atoms.resolutions(Node("+", (name, other)), condition.at)
                    sums = (sum_.args for _, sum_ in resolved if sum_.args[0].op == "version")
                    numbers = {constant(args[1]) for args in sums}
                for number in sorted(value for value in numbers if value is not None):
                    yield Comparison(header, header.macros[name.text], op, number)


def scaled(condition: Condition, node: Node) -> Iterator[Comparison]:
    """Like `comparisons`, but a sum such as `MAJOR * 100 + MINOR` also counts as a macro."""
    yield from comparisons(condition, node)
    for part in node.walk():
        for total, op, other in both_ways(part):
            number = constant(other)
            if total.op == "+" and number is not None and (found := _own_sum(condition, total)):
                yield Comparison(*found, op, number)


def _own_sum(condition: Condition, total: Node) -> tuple[VersionHeader, Macro] | None:
    nodes = total.walk()
    names = {part.text for part in nodes if part.op == "name"}
    header = condition.file_model.model.header_of.get(min(names, default=""))
    parts = {m.name: m.part for m in header.macros.values() if m.part is not None} if header else {}
    if not header or names - parts.keys() or {e.op for e in nodes} - _SUM:
        return None

    def value(node: Node, one: int) -> Node:
        if node.op == "name":
            return Node("number", value=int(parts[node.text] == one))
        return node._replace(args=tuple(value(arg, one) for arg in node.args))

    scale = tuple(constant(value(total, part)) or 0 for part in range(header.library.pack.parts))
    if len(scale) < 2 or not scale[0] > scale[1] > 0 or constant(value(total, -1)):
        return None
    text = " + ".join(f"{e} * {scale[parts[e]]}" for e in sorted(names, key=parts.__getitem__))
    return header, Macro(text, (Encoding(FIRST, scale, ""),), ())


def off_scale(condition: Condition, dropped_too: bool = False) -> list[Comparison]:
    """The comparisons on a wrong scale. Enclosing tests excuse none: they may share the mistake."""
    found: dict[Comparison, None] = {}
    for builds, node in condition.expanded():
        for test in scaled(condition, node):
            library = test.header.library
            if test.meant:
                # A helper may stand for this macro only with releases that the number suits.
                versions = library.exists if dropped_too else library.supported
                supported = condition.file_model.space.and_(builds, versions)
                releases = library.releases_in(condition.where_really_defined(supported))
                wrong = misjudged(library.pack, test.macro, test.op, test.number, test.meant[0])
                if any(min((a, b, 0), library.pack.releases[-1]) in releases for a, b, _ in wrong):
                    found[test] = None
    return list(found)


@cache
def wrong_scale(pack: Pack, macro: Macro, op: str, number: int) -> tuple[Version, ...]:
    """The releases that a number most likely stands for, if that changes what the test does."""
    if not pack.releases or macro.part or macro.parameters:
        return ()
    versions = _product(pack, number) if macro.part is None else ()
    if not versions and not _is_on_scale(pack, macro, number):
        versions = _on_other_scales(pack, macro, number)
    if all(misjudged(pack, macro, op, number, meant) for meant in versions):
        return versions
    return ()


def misjudged(pack: Pack, macro: Macro, op: str, number: int, meant: Version) -> list[Version]:
    """The releases that the number and the right one treat differently."""
    right = macro.value(meant)
    coming = [meant] if meant > pack.releases[-1] or meant[2] else []
    return [
        release
        for release in sorted({*pack.releases, *coming})
        if macro.encoding(release)
        and COMPARE[op](macro.value(release), number) != COMPARE[op](macro.value(release), right)
    ]


def _product(pack: Pack, number: int) -> tuple[Version, ...]:
    """The version that a product's year stands for."""
    return pack.version_names.get(str(number), ())[:1] if number > 2000 else ()


def _on_other_scales(pack: Pack, macro: Macro, number: int) -> tuple[Version, ...]:
    """What a number means on other scales. Real releases and the library's own scales win."""
    own = {encoding.scale[:2] for other in pack.macros.values() for encoding in other.encodings}
    newest = pack.releases[-1][0]
    ranked: dict[tuple[bool, ...], dict[Version, None]] = {}
    for scale in _SCALES:
        major, rest = divmod(number, scale[0])
        minor, patch = divmod(rest, scale[1] or 1)
        version = major, minor, patch
        # Almost any small or round number is version 1 on some scale.
        is_tiny = major < 2 and not (pack.compact and scale == (10, 1))
        if is_tiny or (patch and pack.parts < 3) or patch > 99 or not macro.encoding(version):
            continue
        is_real = (major, minor, 0) in pack.releases
        follows = not patch and (major, minor - 1, 0) in pack.releases
        if is_real or follows or version == (newest + 1, 0, 0):
            is_own = scale in own and macro.part is None
            ranked.setdefault((is_real, patch < 10, is_own, not patch), {})[version] = None
    return tuple(ranked[max(ranked)]) if ranked else ()


def _is_on_scale(pack: Pack, macro: Macro, number: int) -> bool:
    """Whether a number is the macro's value in some release, or in a major version soon to come."""
    newest = pack.releases[-1][0]
    last = macro.value((newest + FUTURE_MAJORS + 1, 0, 0))
    if macro.value((newest + 1, 0, 0)) <= number < last:
        return True
    for release in pack.releases:
        # Projects define the macro themselves for the releases before it, on its first scale.
        scale = (macro.encoding(release) or macro.encodings[0]).scale
        room = scale[1] if len(scale) > 2 else 0
        if 0 <= number - sum(map(int.__mul__, scale, release)) < max(room, 1):
            return True
    return False
