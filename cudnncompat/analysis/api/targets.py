"""`Target`: one API under a policy. It knows which names can matter, and needs no solver."""

from functools import cached_property

from cudnncompat.analysis.api.sources import Summary
from cudnncompat.memo import memoized
from cudnncompat.packs.api.index import Api, apis_of
from cudnncompat.packs.api.table import MEMBERS, Form
from cudnncompat.packs.pack import Macro, Pack
from cudnncompat.packs.version_set import END, FIRST, Version, after, padded
from cudnncompat.project.config import Settings


def last_word(name: str) -> str:
    return name.rpartition("::")[2]


def owner_of(member: str) -> str:
    """Return the class of a member, without its namespace."""
    return last_word(member.rpartition("::")[0])


class Target:
    """`support` has the versions to judge by, and `own_pack` is the pack of the API's own macro.

    The tables of a toolkit's libraries are keyed by the toolkit's releases. They are judged by the
    toolkit's versions, unless the user states the library's own.
    """

    def __init__(self, api: Api, settings: Settings, own_pack: Pack, deprecation: bool) -> None:
        self.api = api
        self.own_pack = own_pack
        own = settings.support(own_pack.name)
        self.support = own if own.stated else settings.support(api.pack.name)
        # Versions that follow from another library's, as HIP's from ROCm's, count as stated.
        implied = settings.policy.get(api.pack.name)
        if not self.support.stated and implied and implied.implied_by:
            self.support = implied._replace(stated=str(implied.versions))
        # The library that this one is a part of. Its version macros can be guards too.
        follows = api.pack.follows
        is_part = follows and follows.same_presence
        self.leader = settings.packs.get(follows.library) if follows and is_part else None
        # How another library's code shows that it is also built for this one, as CUDA's for HIP.
        ports = (pack.port for pack in settings.packs.all())
        self.port = next((port for port in ports if port and port.title == api.pack.title), None)
        self.port_flags = (*self.port.flags, *self.port.compiler_flags) if self.port else ()
        name = api.architecture_pack
        self.architectures = settings.support(name) if name else None
        self.deprecation = deprecation

    @cached_property
    def versions(self) -> dict[Version, Version]:
        """Each sampled release, with its version in the numbers of `support`."""
        table = self.api.table
        if self.support.pack is self.api.pack:
            return {sample: sample for sample in table.samples}
        macro = self.own_pack.macros[self.api.macro]
        values = table.macro_values.get(macro.name, {})
        return {sample: decode(macro, value) for sample, value in values.items()}

    @cached_property
    def supported(self) -> list[Version]:
        """The samples whose minor release the policy includes."""
        within = self.support.versions.within
        return [
            sample
            for sample, version in self.versions.items()
            if within(padded(version[:2]), after(version[:2])).ranges
        ]

    @cached_property
    def risky(self) -> frozenset[str]:
        """The names of which some supported build lacks a form, or deprecates one."""
        groups = self.api.table.alike()
        return frozenset(name for names in groups if self._is_risky(names[0]) for name in names)

    @memoized
    def _is_risky(self, name: str) -> bool:
        """As `name in self.risky`, without a look at the rest of the table."""
        forms = self.api.table.forms(name) if name in self.api.table.kinds else ()
        if self.deprecation and any(form.deprecated.intersection(self.supported) for form in forms):
            return True
        return not all(map(self.is_everywhere, forms))

    @memoized
    def may_be_refused(self, name: str) -> bool:
        """Return whether a name is risky, other than by a form that a lasting one stands in for.

        A function that only gained a default argument has such forms.
        """
        if not self._is_risky(name) or self.deprecation:
            return self._is_risky(name)
        forms = self.api.table.forms(name)
        lasting = {_shape(form) for form in forms if self.is_everywhere(form)}
        gone = (form for form in forms if not self.is_everywhere(form))
        return not all(
            form.releases.isdisjoint(self.supported) and _shape(form) in lasting for form in gone
        )

    def is_everywhere(self, form: Form) -> bool:
        """Whether every supported release has a form, for every supported architecture."""
        (start, stop), support = form.architectures, self.architectures
        is_late = start > FIRST and (not support or support.versions.within(FIRST, start).ranges)
        return not is_late and stop == END and form.releases.issuperset(self.supported)

    @cached_property
    def by_word(self) -> dict[str, list[str]]:
        """The table's names other than headers, by their last word."""
        names: dict[str, list[str]] = {}
        for name, kind in self.api.table.kinds.items():
            if kind != "header":
                names.setdefault(last_word(name), []).append(name)
        return names

    @cached_property
    def risky_words(self) -> frozenset[str]:
        return frozenset(w for w, names in self.by_word.items() if not self.risky.isdisjoint(names))

    def header_name(self, spelt: str) -> str:
        """Return the table's name for an included header."""
        longer = (f"{folder}/{spelt}" for folder in self.api.folders)
        return next(filter(self._is_risky, longer), spelt)

    def names_in(self, file: Summary) -> list[str]:
        """The names whose last word a file has."""
        prefixes = self.api.prefixes
        if prefixes and not any(f" {prefix}" in file.text for prefix in prefixes):
            return []
        headers = filter(self._is_risky, map(self.header_name, file.includes))
        named = (name for word in file.words & self.by_word.keys() for name in self.by_word[word])
        return [*headers, *named, *self.pasted_in(file)]

    def pasted_in(self, file: Summary) -> list[str]:
        """The risky names that a file's macros may make, of a word of theirs and one of its own."""
        return [head + tail for head in file.pasted for tail in self._tails(head) & file.words]

    @memoized
    def _tails(self, head: str) -> set[str]:
        return {name[len(head) :] for name in self.risky if name.startswith(head)}

    def may_use(self, file: Summary, name: str) -> bool:
        """Members and names in a namespace are often everyday words, such as `flags` or `copy`."""
        table, (owner, _, word) = self.api.table, name.rpartition("::")
        if not (is_risky := self.may_be_refused(name)) or not owner:
            return is_risky
        if table.kinds[name] not in MEMBERS:
            return not (word.islower() or self.api.namespaces) or file.may_qualify(word)
        # The object may be declared in a header, which is worth reading for a removed member.
        return last_word(owner) in file.words or self._last(name) < self._last(owner)

    def _last(self, name: str) -> Version:
        """The last release that has every form of a name."""
        table = self.api.table
        forms = table.forms(name) if name in table.kinds else ()
        return min((max(form.releases) for form in forms), default=table.samples[-1])

    def is_device_function(self, name: str) -> bool:
        return any(form.traits == "device" for form in self.api.table.forms(name))

    def forms(self, *names: str) -> tuple[Form, ...]:
        return tuple(form for name in names for form in self.api.table.forms(name))


def _shape(form: Form) -> object:
    """Return what a use can tell of a form, less its default arguments."""
    parameters = form.parameters and tuple(each.removesuffix("=") for each in form.parameters)
    return form.kind, parameters, form.traits, form.alias, form.inside


def decode(macro: Macro, value: int) -> Version:
    """The version for which a macro has a value."""
    for encoding in reversed(macro.encodings):
        parts, rest = [], value
        for weight in encoding.scale:
            part, rest = divmod(rest, weight)
            parts.append(part)
        if padded(tuple(parts)) >= encoding.start:
            break
    return padded(tuple(parts))


def all_targets(settings: Settings, deprecation: bool) -> list[Target]:
    """One for each API that has a table, whether or not its library has versions."""
    packs = list(settings.packs.all())
    owners = {macro: pack for pack in packs for macro in pack.macros}
    return [
        Target(api, settings, owners.get(api.macro, pack), deprecation)
        for pack in packs
        for api in apis_of(pack)
    ]
