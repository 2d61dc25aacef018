"""Makes a plan into a toolchain, from what is installed and what can be fetched."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from cudnncompat.compilers.toolchains import installed, store
from cudnncompat.compilers.toolchains.catalog import HOST, TOOLKIT, libraries
from cudnncompat.compilers.toolchains.choice import Plan, label_of, parse_spec
from cudnncompat.compilers.toolchains.toolchain import Toolchain, ToolchainError
from cudnncompat.project.cache import digest_of
from cudnncompat.project.paths import absolute, inside


def assemble(plan: Plan, checkout: str) -> Toolchain:
    """Fetch what a plan lacks. No program inside `checkout`, the project's folder, is used."""
    checkout = absolute(checkout)
    if inside(str(store.folder())).startswith(inside(checkout)):
        raise ToolchainError(
            f"{store.folder()}: the toolchains' folder is inside the project, which could put its "
            f"own programs there; set {store.VARIABLE} to a folder outside it"
        )
    versions, toolkit = dict(plan.versions), libraries()[TOOLKIT]
    root = installed.toolkits().get(versions.get(TOOLKIT, ""), "")
    root = "" if inside(root).startswith(inside(checkout)) else root
    pins = [
        pin
        for name, part in plan.parts
        if name != HOST and not (name == TOOLKIT and root and _has(root, part))
        if (pin := libraries()[name].releases.get(versions[name], {}).get(part))
    ]
    store.fetch(pins)
    # The toolkit's folders come last, since people copy other libraries' headers into them.
    places = [(pin.library, str(store.path_of(pin))) for pin in reversed(pins)]
    places += [(TOOLKIT, root)] if root else []
    nvcc = ""
    if (TOOLKIT, toolkit.compiler) in plan.parts:
        paths = (f"{path}/{toolkit.parts[toolkit.compiler].program}" for _, path in places)
        if not (nvcc := next(filter(os.path.exists, paths), "")):
            raise ToolchainError(f"the nvcc of {toolkit.title} {versions[TOOLKIT]} cannot be had")
    include_dirs = _include_dirs(places)
    host, release, host_folder = _host(versions, nvcc, include_dirs, checkout)
    shown = versions | {HOST: release} if host_folder or not label_of(plan.versions) else versions
    folders = (*(path for _, path in places), *filter(None, [host_folder]))
    extensions = (libraries()[name].extension_at(release) for name, release in plan.versions)
    return Toolchain(
        label_of(shown.items()),
        tuple((versions | {HOST: release}).items()),
        nvcc,
        host,
        include_dirs,
        tuple(filter(None, extensions)),
        folders,
        _identity(nvcc, host, *folders),
    )


def headers(library: str, release: str, parts: Iterable[str] | None = None) -> list[Path]:
    """Fetch one release's headers, of all its parts or the named ones, and return their folders."""
    release = parse_spec(f"{library}={release}", {})[library]
    known = libraries()[library]
    wanted = set(known.parts if parts is None else parts) - {known.compiler}
    pins = [
        pin
        for name, pin in known.releases[release].items()
        if name in wanted or known.parts[name].always
    ]
    store.fetch(pins)
    return list(map(Path, _include_dirs((library, str(store.path_of(pin))) for pin in pins)))


def _has(root: str, name: str) -> bool:
    """Whether an installed toolkit has a part."""
    part = libraries()[TOOLKIT].parts[name]
    return os.path.exists(f"{root}/{part.program or 'include/' + part.headers[0]}")


def _include_dirs(places: Iterable[tuple[str, str]]) -> tuple[str, ...]:
    paths = (f"{path}/{own}" for name, path in places for own in libraries()[name].include_dirs)
    return tuple(filter(os.path.isdir, paths))


def _host(
    versions: dict[str, str], nvcc: str, include_dirs: tuple[str, ...], checkout: str
) -> tuple[str, str, str]:
    """Return the host compiler's path, its release, and its folder if it is a fetched one."""
    library = libraries()[HOST]
    path, number = installed.host(checkout)
    release = number.partition(".")[0]
    if path and versions.get(HOST, release) == release and not _refusal(nvcc, path, include_dirs):
        return path, release, ""
    paired = library.floor_with(versions[TOOLKIT]) if nvcc else library.usual
    release = versions.get(HOST) or (paired if paired in library.releases else library.usual)
    pin = library.releases[release][library.compiler]
    store.fetch([pin])
    path = f"{store.path_of(pin)}/{library.parts[pin.part].program}"
    if refusal := _refusal(nvcc, path, include_dirs):
        raise ToolchainError(
            f"{label_of([(TOOLKIT, versions[TOOLKIT])])} does not work with "
            f"{library.title} {release}: {refusal}"
        )
    return path, release, str(store.path_of(pin))


def _refusal(nvcc: str, host: str, include_dirs: Iterable[str]) -> str:
    """Return nvcc's first error for an empty file, if any. A pass is remembered.

    Asking is surer than a table of versions, since a new C library can break an old toolkit too.
    """
    if not nvcc or (passed := store.folder() / f".{_identity(nvcc, host)}.works").exists():
        return ""
    folders = [word for folder in include_dirs for word in ("-isystem", folder)]
    with TemporaryDirectory() as scratch:
        source = Path(scratch, "empty.cu")
        source.touch()
        command = [nvcc, "-ccbin", host, *folders, "-ptx", str(source), "-o", f"{source}.ptx"]
        status, output, errors = installed.ask(command)
    if status:
        lines = (errors + output).decode(errors="replace").splitlines() or ["nvcc failed"]
        first = next((line for line in lines if "error" in line), lines[0])
        return first.rpartition("error")[2].strip(":- ").partition(" The nvcc flag")[0]
    with suppress(OSError):
        store.folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        passed.touch()
    return ""


def _identity(*paths: str) -> str:
    """A fetched part has its digest in its path. An installed program is known by its time."""
    own = str(store.folder())
    marks = [p if not p or p.startswith(own) else f"{p} {os.stat(p).st_mtime_ns}" for p in paths]
    return digest_of(os.fsencode("\n".join(marks)))
