"""What a build asks of its compilers: GPU architectures, C++ standards and libraries."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cudnncompat.build.conditions import NEVER, Condition, and_, not_, or_
from cudnncompat.build.defaults import defaults
from cudnncompat.build.options import in_flags, in_list, standards
from cudnncompat.build.records import Records, Target
from cudnncompat.build.system import BuildSystem
from cudnncompat.build.values import Item, under
from cudnncompat.memo import memoized

_FLAGS = re.compile(r"CMAKE_CUDA_FLAGS|\w*NVCC_FLAGS")
_COMPILES = re.compile(r"cuda_(?:add_|compile|wrap)\w*|add_custom_command")


class Asked(NamedTuple):
    """An option such as `sm_90a`, `c++17` or a library's name, and the item that asks for it."""

    option: str
    item: Item

    def span(self, path: str, data: bytes) -> tuple[int, int] | None:
        """Return where one file spells the number or the name, if it does."""
        if self.option.startswith("sm_"):
            number = re.sub(r"(\d)(\d[af]?)$", r"\1[.]?\2", self.option[3:])
            patterns = [rf"(?<=_){number}\b", rf"(?<![\d.]){number}(?![\w.])"]
        elif self.option.startswith("c++"):
            year = self.option[3:]
            patterns = [rf"(?<=\+\+){year}\b", rf"(?<![\w.=]){year}(?![\w.])"]
        else:
            patterns = [rf"(?<![\w/-]){re.escape(self.option)}\b"]
        spans = [origin[1:] for origin in self.item.origins if origin.path == path]
        places = (re.compile(p.encode()).search(data, *span) for p in patterns for span in spans)
        return next((found.span() for found in places if found), None)


@memoized
def of_cuda_compiler(records: Records) -> list[Asked]:
    """Return the architectures and standards that reach the CUDA compiler."""
    lists: list[Item] = []
    flags: list[Item] = []
    others = [*_options(records)]
    for directory in records.directories:
        for name, items in directory.variables.items():
            lists += items if name == defaults()["architectures"]["list"] else ()
            flags += items if _FLAGS.fullmatch(name) else ()
    # A subdirectory or a target only inherits these, so where they end up decides.
    owners = [directory.variables for directory in records.directories]
    targets = [target.properties for target in records.targets.values() if target.directory]
    for key, found in (("CUDA_ARCHITECTURES", lists), ("CUDA_STANDARD", flags)):
        items = [item for own in targets for item in own.get(key, ())]
        items = items or [item for own in owners for item in own.get(f"CMAKE_{key}", ())]
        found += (i._replace(text=f"-std=c++{i.text}") if found is flags else i for i in items)
    for call in records.calls:
        if call.name == "cuda_select_nvcc_arch_flags":
            lists += under(call.reach, call.arguments)
        elif _COMPILES.fullmatch(call.name):
            others += under(call.reach, call.arguments)
    return [
        Asked(option, item)
        for read, items in ((in_list, lists), (in_flags, flags), (in_flags, others))
        for item in dict.fromkeys(items)
        for option in read(item.text)
        if items is not others or option.startswith("sm_")
    ]


def _options(records: Records) -> Iterator[Item]:
    """Yield the options of all folders and targets, whichever tool gets them."""
    for directory in records.directories:
        yield from (*directory.options, *directory.definitions)
    for target in records.targets.values():
        yield from (*target.flags, *target.interface)


def standards_of(system: BuildSystem, target: Target, language: str) -> Iterator[Asked]:
    """Yield the standards that a target is compiled as, each where no other overrides it."""
    flags = [(item, *standards(item.text)) for item in system.target_flags(target, language)]
    features = [(year, item.condition) for item, _, least in flags for year in least]
    later: Condition = NEVER
    for item, chosen, _ in reversed(flags):
        for year in chosen:
            raised = (where for least, where in features if least > year)
            holds = and_(item.condition, not_(or_(later, *raised)))
            yield from [Asked(f"c++{year}", item._replace(condition=holds))] * (holds is not NEVER)
            later = or_(later, item.condition)


def links(records: Records, spellings: Iterable[str]) -> Iterator[Asked]:
    """Yield each place where a library is linked in one of some ways, such as `-lname`."""
    linked = [item for t in records.targets.values() for item in (*t.links, *t.interface_links)]
    for call in records.calls:
        is_linking = call.name in ("link_libraries", "add_link_options", "target_link_options")
        linked += under(call.reach, call.arguments) if is_linking else ()
    variables = (items for folder in records.directories for items in folder.variables.values())
    flags = [*_options(records), *(item for items in variables for item in items)]
    for spelling in spellings:
        items = dict.fromkeys([*linked, *flags] if spelling.startswith("-l") else linked)
        yield from (Asked(spelling, item) for item in items if spelling in item.text.split())
