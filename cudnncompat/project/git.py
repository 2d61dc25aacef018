"""Asks git about commits. `root` is a checkout's top folder, and a name is relative to it.

Nothing here changes the repository. Every failure is a `UsageError` that says what to do.
"""

import os
import subprocess
from collections.abc import Iterable
from typing import NamedTuple

from cudnncompat.errors import UsageError, os_cause
from cudnncompat.project.discovery import GIT, checkout_of, git_environment

SYMLINK, SUBMODULE = "120000", "160000"

_DEEPEN = (
    "this clone is shallow: run 'git fetch --unshallow' "
    "(in GitHub Actions set 'fetch-depth: 0', in GitLab 'GIT_DEPTH: 0')"
)


class TreeEntry(NamedTuple):
    """A file in a commit. A submodule's `id` is the commit that it was at."""

    name: str
    mode: str
    id: str


class Change(NamedTuple):
    """A changed file. `old` is None for a new one, and `name` for a deleted one."""

    old: TreeEntry | None
    name: str | None


def _call(root: str, *arguments: str, feed: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    environment = git_environment() | {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0"}
    command = [*GIT, *arguments]
    try:
        return subprocess.run(command, cwd=root, env=environment, input=feed, capture_output=True)
    except OSError as error:
        raise UsageError(f"cannot run git: {os_cause(error)}") from None


def run(root: str, *arguments: str, feed: bytes = b"") -> bytes:
    """The output of a git command that must succeed."""
    done = _call(root, *arguments, feed=feed)
    if done.returncode:
        cause = " ".join(done.stderr.decode("utf-8", "replace").split())
        raise UsageError(f"{root}: git {arguments[0]} failed: {cause}")
    return done.stdout


def top(folder: str) -> str:
    """The top of the checkout that holds an absolute folder."""
    if root := checkout_of(folder):
        return root
    raise UsageError(f"{folder} is not in a git repository, so there is no commit to compare with")


def is_shallow(root: str) -> bool:
    return run(root, "rev-parse", "--is-shallow-repository").strip() == b"true"


def find(root: str, ref: str) -> str | None:
    """The full id of the commit that `ref` names, if there is one."""
    if not ref or ref.startswith(("-", "^")):
        return None
    done = _call(root, "rev-parse", "--verify", "--quiet", ref + "^{commit}")
    return None if done.returncode else done.stdout.decode().strip()


def resolve(root: str, ref: str) -> str:
    """As `find`, but a missing commit is an error that says what to fetch."""
    if commit := find(root, ref):
        return commit
    shallow = is_shallow(root)
    message = f"'{ref}' is not a commit in this repository"
    name = ref.partition("~")[0].partition("^")[0]
    if name == "HEAD" and not find(root, name):
        raise UsageError(f"{message}, which has no commits yet")
    if not name or name.startswith("-") or find(root, name):
        raise UsageError(f"{message}; {_DEEPEN}" if shallow else message)
    remotes = os.fsdecode(run(root, "remote")).split()
    if not remotes:
        raise UsageError(message)
    remote = next((known for known in remotes if name.startswith(known + "/")), None)
    if remote:
        wanted = f"{name.removeprefix(remote + '/')}:refs/remotes/{name}"
    else:
        remote = "origin" if "origin" in remotes else remotes[0]
        if find(root, f"{remote}/{name}"):
            raise UsageError(f"{message}; did you mean '{remote}/{ref}'?")
        is_id = len(name) >= 40 and not name.strip("0123456789abcdef")
        wanted = name if is_id else f"{name}:{name}"
    fetch = f"git fetch {'--unshallow ' if shallow else ''}{remote} {wanted}"
    hint = " (in GitHub Actions set 'fetch-depth: 0')" if shallow else ""
    clone = "shallow clone" if shallow else "repository"
    raise UsageError(f"'{ref}' is not a commit in this {clone}; to get it, run '{fetch}'{hint}")


def merge_base(root: str, ref: str) -> str:
    """The commit at which `HEAD` left `ref`."""
    done = _call(root, "merge-base", resolve(root, ref), resolve(root, "HEAD"))
    if done.returncode:
        message = f"'{ref}' and HEAD have no commit in common"
        raise UsageError(f"{message}; {_DEEPEN}" if is_shallow(root) else message)
    return done.stdout.decode().strip()


def _fields(root: str, *arguments: str) -> list[str]:
    return os.fsdecode(run(root, *arguments)).split("\0")[:-1]


def changes(root: str, commit: str) -> list[Change]:
    """How the working tree differs from a commit, with the untracked files that are not ignored.

    A file that was touched but not changed may be listed too.
    """
    options = ["--raw", "-z", "--no-abbrev", "--ignore-submodules=dirty", "--no-renames"]
    fields = _fields(root, "diff-index", *options, commit, "--")
    others = _fields(root, "ls-files", "-zo", "--exclude-standard")
    untracked = {name for name in others if not name.endswith("/")}
    found = []
    for header, name in zip(fields[::2], fields[1::2], strict=True):
        mode, _, blob, _, status = header[1:].split()
        # After `git rm --cached`, a file is both deleted and untracked.
        is_there = status != "D" or name in untracked
        untracked.discard(name)
        old = None if status == "A" else TreeEntry(name, mode, blob)
        found.append(Change(old, name if is_there else None))
    return found + [Change(None, name) for name in sorted(untracked)]


def renames(root: str, commit: str, extensions: Iterable[str]) -> dict[str, str]:
    """The old name of each renamed file. Git reads every candidate, so `extensions` limits them."""
    patterns = [f":(icase)*{ending}" for ending in sorted(extensions)]
    options = ["--name-status", "-z", "--find-renames", "--diff-filter=R"]
    fields = _fields(root, "diff-index", *options, commit, "--", *patterns)
    return dict(zip(fields[2::3], fields[1::3], strict=True))


def previous_files(root: str, commits: int) -> dict[str, TreeEntry]:
    """Each file as it was before its last change, if that is uncommitted or in the last commits."""
    options = ["--raw", "-z", "--no-abbrev", "--no-renames", "--diff-filter=M"]
    fields = _fields(root, "diff-index", *options, "HEAD", "--")
    # A partial clone would download old contents.
    if _call(root, "config", "--get-regexp", r"^remote\..*\.promisor$").returncode:
        ids = run(root, "rev-list", "--first-parent", f"--max-count={commits}", "HEAD", "--")
        options += ["--stdin", "-r", "-m", "--no-commit-id"]
        changed = run(root, "diff-tree", *options, feed=ids)
        fields += os.fsdecode(changed).split("\0")[:-1]
    found: dict[str, TreeEntry] = {}
    for header, name in zip(fields[::2], fields[1::2], strict=True):
        mode, _, blob, *_ = header[1:].split()
        found.setdefault(name, TreeEntry(name, mode, blob))
    return found


def entries(root: str, commit: str) -> list[TreeEntry]:
    """Every file, symlink and submodule of a commit."""
    found = []
    for line in _fields(root, "ls-tree", "-rz", commit):
        header, _, name = line.partition("\t")
        mode, _, blob = header.split()
        found.append(TreeEntry(name, mode, blob))
    return found


def read(root: str, files: Iterable[TreeEntry]) -> dict[str, bytes]:
    """Contents by name, as committed: no filter runs, and line ends are not converted."""
    wanted = [path for path in files if path.mode != SUBMODULE]
    if not wanted:
        return {}
    data = run(root, "cat-file", "--batch", feed="".join(f"{e.id}\n" for e in wanted).encode())
    contents = {}
    at = 0
    for entry in wanted:
        start = data.index(b"\n", at) + 1
        size = data[at:start].split()[-1]
        if not size.isdigit():
            raise UsageError(f"{entry.name}: this clone lacks its old contents; run 'git fetch'")
        at = start + int(size) + 1
        contents[entry.name] = data[start : at - 1]
    return contents
