"""Which settings would turn a presence test into a dead branch."""

from typing import NamedTuple

from cudnncompat.analysis.dead.operands import PresenceTest
from cudnncompat.preprocessor.tokens import words
from cudnncompat.preprocessor.tree import Arm
from cudnncompat.reach.file_model import FileModel
from cudnncompat.reach.headers import is_only_in


class MissingFact(NamedTuple):
    """A `setting` for a library's table, the `doubt` that it ends, and the line that raised it."""

    library: str
    setting: str
    doubt: str
    evidence: tuple[str, int] | None = None


def missing_facts(file: FileModel, arm: Arm, test: PresenceTest) -> list[MissingFact]:
    """The settings that would settle a test. Empty if a supported build really fails it."""
    model, space, header = file.model, file.space, test.header
    family, support, at = header.family, header.library.support, arm.chain.opener.start
    pack, foreign, facts = support.pack, file.foreign(header), []
    exceptions = space.without(test.exceptions, foreign)
    if pack.port and exceptions != test.exceptions:
        key, title = pack.port.key, pack.port.title
        doubt = f"the project may also be built for {title}"
        if model.settings.hip is True:
            doubt = f"`{key} = true`, unlike a list of files, says that all are built for {title}"
        elif model.is_port_stated(header):
            return []
        sign = model.port_sign(pack.port)
        facts.append(MissingFact(pack.port.owner, f"{pack.port.key} = false", doubt, sign))
    if not exceptions:
        return facts
    if space.and_(exceptions, file.real(header, at)):
        return []
    if not family.compiler:
        fact = MissingFact(pack.name, "required = true", f"a build may lack {pack.title}")
        return [] if support.required or support.implied_by else [*facts, fact]
    if not family.compiler_name or support.compiler:
        return []
    shown = space.any(file.holds(words(text), at) for text in family.sole_shown_by)
    is_implicit = is_only_in(model.project, file.path, family.sole_implicit_in)
    if not is_implicit and space.without(exceptions, shown):
        return []
    doubt = f"a compiler other than {family.compiler_name} may build the {pack.title} code"
    return [*facts, MissingFact(pack.name, f'compiler = "{family.compiler_name}"', doubt)]
