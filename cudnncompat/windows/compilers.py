"""The builds that the `windows` rules tell apart, and the tables in `rules/windows/`.

A set of builds is an integer with one bit for each compiler and pass. The compilers are the MSVC
releases and then Linux; the passes are plain C++, nvcc's host pass and its device pass.
"""

from functools import cache
from typing import Any

from cudnncompat.memo import memoized
from cudnncompat.packs.table import Table, data_path
from cudnncompat.packs.version_set import Version, after, padded, parse_version, spell
from cudnncompat.project.config import Settings


@cache
def table(name: str) -> dict[str, Any]:
    return Table.read(data_path(f"windows/{name}.toml")).values


@cache
def library(key: str) -> frozenset[str]:
    return frozenset(table("library")[key].split())


def _version(text: str) -> Version:
    return padded(parse_version(text) or ())


class Compilers:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._pack = settings.packs.get("msvc")
        self.releases = self._pack.releases
        count = len(self.releases)
        self.windows = (1 << 3 * count) - 1
        self.linux = 7 << 3 * count
        self.every = self.windows | self.linux
        self.plain = self.every // 7
        self.device = self.plain << 2
        self.cuda = self.every ^ self.plain
        support = settings.policy.get("msvc")
        self.is_stated = bool(support and support.stated)
        self.is_wanted = self.is_stated or settings.select is not None
        # A CUDA toolkit works only with some versions of Visual Studio.
        allowed = settings.implied("msvc").within
        self._allowed = sum(self.of(r) for r in self.releases if allowed(r, after(r[:2])).ranges)
        if support and support.stated:
            within = support.versions.within
            chosen = [known for known in self.releases if within(known, after(known[:2])).ranges]
        else:
            chosen = list(map(_version, table("kinds")["default"]))
        self.supported = sum(map(self.of, chosen or self.releases[-1:]))

    def of(self, release: Version) -> int:
        return 7 << 3 * self.releases.index(release)

    def between(self, first: str = "0", last: str = "99") -> int:
        low, high = _version(first), _version(last)
        return sum(self.of(known) for known in self.releases if low <= known <= high)

    @memoized
    def titles(self, builds: int) -> frozenset[str]:
        """Return the releases that have one of some builds, as `Problem.breaks` names them."""
        found = (known for known in self.releases if self.of(known) & builds)
        return frozenset(f"{self._pack.title} {spell(known, 2)}" for known in found)

    @memoized
    def failing(self, kind: str) -> int:
        entry = table("kinds")["kinds"][kind]
        also = self.between(entry["also"], entry["also"]) if "also" in entry else 0
        return self.between(entry.get("first", "0"), entry.get("last", "99")) | also

    @memoized
    def affected(self, kind: str) -> int:
        """The supported builds that a kind breaks; none if the kind is off."""
        entry = table("kinds")["kinds"][kind]
        if entry.get("opt-in") and not self.is_wanted:
            return 0
        always = entry.get("always") and not self.is_stated
        return self.failing(kind) & (self._allowed if always else self.supported)

    @memoized
    def describe(self, kind: str, builds: int) -> str:
        """For a message: all that fail among `builds`, whether or not they are supported."""
        if only := table("kinds")["kinds"][kind].get("only"):
            return f"Visual Studio {only}"
        builds &= self.failing(kind)
        found = [known for known in self.releases if self.of(known) & builds] or self.releases
        first, last = self._name(found[0], 0), self._name(found[-1], -1)
        if found[0] == self.releases[0]:
            every = found[-1] == self.releases[-1]
            return "every Visual Studio" if every else f"Visual Studio {last} and older"
        if found[-1] == self.releases[-1]:
            return f"Visual Studio {first} and newer"
        return f"Visual Studio {first}" + ("" if first == last else f" to {last}")

    def _name(self, release: Version, end: int) -> str:
        """A year, with the update unless the release is at that `end` of the year."""
        names = self._pack.version_names.items()
        aliases = {word: padded(first) for word, (first, _) in names if word[0].isdigit()}
        years = {version: word for word, version in aliases.items() if float(word) > 1000}

        def year(version: Version) -> str:
            return years[max(start for start in years if start <= version)]

        if [known for known in self.releases if year(known) == year(release)][end] == release:
            return year(release)
        updates = [word for word, version in aliases.items() if version == release and "." in word]
        return (
            f"{year(release)} {updates[end]}"
            if updates
            else f"{year(release)} (MSVC {release[0]}.{release[1]})"
        )
