"""`Rule`, and the records that a rule takes and gives. CONTRIBUTING.md has a worked example."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar

from cudnncompat.checks.suppressions import Suppression, Suppressions
from cudnncompat.edit import Patch
from cudnncompat.finding import HeldBack, Severity
from cudnncompat.languages.language import CPP, Language
from cudnncompat.parallel import Progress
from cudnncompat.preprocessor.tree import Tree
from cudnncompat.project.config import Settings
from cudnncompat.project.project import Project
from cudnncompat.source import Source

if TYPE_CHECKING:
    from cudnncompat.build.model import Build
    from cudnncompat.cpp.model import CppFile

T = TypeVar("T")


class Place(NamedTuple):
    """A remark about a byte of any file, such as "NEW_API is defined here"."""

    path: str
    offset: int
    message: str


class Problem(NamedTuple):
    """What a rule found, in byte offsets. The engine turns it into a `Finding`.

    `extent` widens the range in which a comment can silence it. `symbol` is the name that it is
    about, by which the output groups repeats. With `new_only` it is reported only when a change
    brings it, as under `--changed-since`. One without a `message` is never shown: it only carries
    the fix for a finding in another file.
    """

    start: int
    end: int
    message: str
    patch: Patch | None = None
    related: tuple[Place, ...] = ()
    extent: tuple[int, int] | None = None
    symbol: str | None = None
    new_only: bool = False
    # The releases that fail. To `--changed-since`, an old line that fails on another is new.
    breaks: frozenset[str] = frozenset()

    @property
    def range(self) -> tuple[int, int]:
        """The bytes on whose lines a comment can silence it."""
        return self.extent or (self.start, self.end)


class Change(NamedTuple):
    """What `--changed-since` compares with: the project as it was, and the files that differ.

    `old_paths` maps a renamed file to its old path.
    """

    base: Project
    paths: frozenset[str]
    old_paths: dict[str, str]


class Context:
    """What the files of a run share: the project, one configuration, and the rules that are on.

    Add to `notes` what should be printed once for the whole run. A rule's `prepare` can report its
    `progress(done, total)`, and leave results in `prepared`, which is copied to each worker.
    It can list under its name in `elsewhere` the files, not named, in which it has findings.
    `for_change` says that only the findings which a change brings will be shown. The rules that
    compile then get that `change`, and compare for themselves.
    """

    def __init__(
        self,
        project: Project,
        settings: Settings,
        rules: Sequence[str],
        *,
        for_change: bool = False,
        change: Change | None = None,
    ) -> None:
        self.project = project
        self.settings = settings
        self.rules = rules
        self.for_change = for_change
        self.notes: list[str] = []
        self.prepared: dict[str, Any] = {}
        self.elsewhere: dict[str, list[str]] = {}
        self.change = change
        self.progress: Progress | None = None
        self._shared: dict[object, Any] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_shared": {}, "progress": None, "change": None}

    def is_on(self, rule: str, path: str) -> bool:
        """Whether a rule is selected, and `[per-file-ignores]` leaves it on for a file."""
        ignored = self.settings.ignored_in(path)
        return rule in self.rules and rule not in ignored and rule.partition("-")[0] not in ignored

    def shared(self, make: Callable[["Context"], T]) -> T:
        """`make(self)`, worked out once for all files and rules, and again in a spawned worker."""
        if make not in self._shared:
            self._shared[make] = make(self)
        made: T = self._shared[make]
        return made


class File:
    """The file being checked.

    A rule can add the `assumptions` that its findings rely on, `notes` for the user, places
    that it has `left_alone`, which `--verbose` prints, and fixes `held_back` by a missing fact.
    """

    def __init__(self, context: Context, path: str) -> None:
        self.context = context
        self.path = path
        self.source: Source = context.project.source(path)
        self.assumptions: set[str] = set()
        self.notes: list[Place] = []
        self.left_alone: list[Place] = []
        self.held_back: list[HeldBack] = []
        # The comments that have made `reports` say no.
        self.consulted: set[Suppression] = set()
        self._shared: dict[object, Any] = {}

    @property
    def tree(self) -> Tree:
        return self.context.project.tree(self.path)

    @property
    def build(self) -> "Build":
        """The model of the project's build: `file.build.compilations(file.path)` and more."""
        from cudnncompat.build.model import build_of

        return build_of(self.context.project)

    @property
    def cpp(self) -> "CppFile":
        """The file's syntax, names and types. Importing the model is slow, so it waits till now."""
        from cudnncompat.cpp.model import cpp_file

        return cpp_file(self.context.project, self.path)

    @cached_property
    def suppressions(self) -> Suppressions:
        return Suppressions(self.source)

    def reports(self, rule: str, start: int, end: int) -> bool:
        """Whether a problem here would be reported, for a patch that several problems share."""
        if not self.context.is_on(rule, self.path):
            return False
        comments = [*self.suppressions.silencing(rule, start, end)]
        self.consulted.update(comments)
        return not comments

    def shared(self, make: Callable[["File"], T]) -> T:
        """`make(self)`, worked out once for all rules."""
        if make not in self._shared:
            self._shared[make] = make(self)
        made: T = self._shared[make]
        return made


class Example(NamedTuple):
    """`cudnncompat fix --unsafe ARGUMENTS` turns `before`, saved as `file`, into `after`.

    A rule without a fix has no `after`. The manual shows every example, and the tests run it.
    """

    arguments: str
    before: str
    after: str | None = None
    file: str = "example.cu"
    # Other files that the example needs, by name.
    beside: Mapping[str, str] = {}


class Rule(NamedTuple):
    """A lint rule: its name, its documentation, and the function that finds a file's problems."""

    name: str
    summary: str
    # Why the code is a problem. A paragraph that starts with "Fix: " says when the fix is right.
    explanation: str
    example: Example
    run: Callable[[File], Iterable[Problem]]
    fix: Literal["safe", "unsafe"] | None = None
    severity: Severity = "warning"
    languages: tuple[Language, ...] = (CPP,)
    # On only when it is selected by its full name.
    opt_in: bool = False
    # A library. Unless it is selected, the rule is on only when that library's versions are stated.
    needs: str | None = None
    # It also reports what the edits of a `fix` leave behind, which a later `check` cannot see.
    follows_fixes: bool = False
    # Only the configuration settles a finding that has no fix, so a contributor is not told of it.
    for_maintainers: bool = False
    # For speed: given a few paths at a time, keeps those in which `run` could find something.
    # If it is in a helper module, as `_policy.files` is, the rule is imported once it keeps one.
    files: Callable[[Context, Sequence[str]], Iterable[str]] | None = None
    # Work on the whole project, done once with all the paths, before any worker starts.
    prepare: Callable[[Context, Sequence[str]], None] | None = None
    # The simplest filter: the rule is imported and run only for a file with one of these words.
    words: tuple[str, ...] = ()
