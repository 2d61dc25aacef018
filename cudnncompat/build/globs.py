"""Finds the files that a pattern in a build file matches."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase


def matching(files: Sequence[str], pattern: str, recurse: bool = False) -> Iterator[str]:
    """Yield the matches among sorted paths. `**` stands for any folders, as does `recurse`."""
    above, stars, below = pattern.partition("/**/")
    if stars:
        tails = (below, "*/" + below) if "/" in below else ("*",)
        for path in matching(files, f"{above}/{below.rpartition('/')[2]}", True):
            yield from [path] * any(fnmatchcase(path, f"{above}/{tail}") for tail in tails)
        return
    plain = pattern.replace("?", "*").replace("[", "*").partition("*")[0]
    prefix = plain.rpartition("/")[0] + "/"
    *folders, name = pattern.split("/")
    ending = name.replace("?", "*").replace("]", "*").rpartition("*")[2]
    for path in files[bisect_left(files, prefix) :]:
        if not path.startswith(prefix):
            break
        if not path.endswith(ending):
            continue
        *parents, own = path.split("/")
        is_deep_enough = len(parents) == len(folders) or (recurse and len(parents) > len(folders))
        if is_deep_enough and fnmatchcase(own, name) and all(map(fnmatchcase, parents, folders)):
            yield path
