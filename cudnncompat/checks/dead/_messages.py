"""`Wording`: the parts of messages that several rules about dead directives use."""

from collections.abc import Iterable

from cudnncompat.analysis.dead.operands import Cut
from cudnncompat.preprocessor.tree import Arm
from cudnncompat.reach.file_model import FileModel
from cudnncompat.solver.space import Formula
from cudnncompat.source import Source
from cudnncompat.text import quoted


class Wording:
    """Puts one file's conditions, and sets of builds, into words."""

    def __init__(self, file_model: FileModel, source: Source) -> None:
        self.file_model = file_model
        self.model = file_model.model
        self.source = source

    def operand(self, arm: Arm, cut: Cut) -> str:
        names = arm.directive.condition[cut.first : cut.last]
        value, other = ("true", "false") if cut.value else ("false", "true")
        who = self.who(arm, names, cut.others)
        because = f"; it is {other} only for {who[0]}" if who else ""
        quote = self.quote(arm, cut.first, cut.last)
        return f"{quote} is {value} in every supported build{because} {self.policy(names)}"

    def quote(self, arm: Arm, first: int, last: int) -> str:
        raw = self.source.data[slice(*arm.directive.span_of(first, last))]
        return quoted(self.source.text(raw))

    def policy(self, names: Iterable[str]) -> str:
        return f"(supported: {self.versions(names)})"

    def versions(self, names: Iterable[str]) -> str:
        """Such as "7 or newer", for the libraries that some macros belong to."""
        libraries = dict.fromkeys(header.library for header in self.model.headers_in(set(names)))
        texts = [
            f"{library.title} " * (len(libraries) > 1)
            + library.support.versions.describe(2 if library.pack.compact else 1)
            for library in libraries
        ]
        return "; ".join(texts)

    def who(self, arm: Arm, names: Iterable[str], builds: Formula) -> tuple[str, bool] | None:
        """Words for some dropped builds, and whether they are plural."""
        space = self.model.space
        for header in self.model.headers_in(set(names)):
            library = header.library
            present = space.and_(builds, self.file_model.real(header, arm.chain.opener.start))
            if not present and library.support.required:
                return f"a build without {library.title}", False
            if present and not space.and_(present, library.supported):
                releases = library.releases_in(present)
                floor = library.support.versions.floor
                if not releases or (*floor[:2], 0) in releases:
                    return f"unsupported versions of {library.title}", True
                words = library.describe(present)
                return f"{library.title} {words}", " " in words
        return None
