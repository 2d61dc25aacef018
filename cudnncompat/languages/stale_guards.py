"""What the languages share in judging a run-time guard that asks for less than the floor."""

from cudnncompat.analysis.guards.failures import words_of
from cudnncompat.packs.pack import Pack
from cudnncompat.packs.version_set import Version
from cudnncompat.solver.library import Library
from cudnncompat.solver.space import Formula

_OF_THE_PROJECT = {
    *("check", "verify", "validate", "require", "ensure", "assert", "init", "initialize", "main"),
    *("configure", "setup", "build", "extension", "extensions", "run", "version", "versions"),
    *("compatible", "compatibility", "supported", "requirements", "dependencies", "environment"),
    *("env", "is", "min", "minimum", "runtime", "toolkit", "gpu", "device", "driver", "library"),
}


def speaks_for_the_project(function: str, pack: Pack) -> bool:
    """Whether a function's name, such as CheckCudaVersion, is about no feature in particular."""
    library = words_of(f"{pack.title} {' '.join(pack.mentions.names)}".lower())
    words = "_".join(words_of(function)).replace("_".join(words_of(pack.title)), "")
    return set(words_of(words.replace(pack.name, "_"))) <= {*_OF_THE_PROJECT, *library}


def admitted(library: Library, rejected: Formula) -> list[Version]:
    """The dropped releases that are newer than all that a guard rejects."""
    stopped = library.releases_in(rejected)
    floor = (*library.support.versions.floor[:2], 0)
    return [
        release for release in library.pack.releases if stopped and stopped[-1] < release < floor
    ]
