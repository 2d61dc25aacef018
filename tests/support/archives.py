"""Makes wheels and conda packages, and pins of them."""

import hashlib
import io
import tarfile
import zipfile

from cudnncompat.compilers.toolchains.catalog import Pin


def digest(files):
    lines = (f"{hashlib.sha256(files[name]).hexdigest()}  {name}\n" for name in sorted(files))
    return hashlib.sha256("".join(lines).encode()).hexdigest()


def wheel(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, data in files.items():
            archive.writestr(f"nvidia/lamp/{name}", data)
    return buffer.getvalue()


def conda_package(files):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:bz2") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def publish(index, library, release, part, files, *, others=None, conda=False):
    """Put an archive on the index, and return its pin. `others` are files that are not kept."""
    everything = (others or {}) | files
    if conda:
        name = f"linux-64/{library}-{part}-{release}-0.tar.bz2"
        data = index.files[f"conda-forge/{name}"] = conda_package(everything)
        name += "#" + hashlib.sha256(data).hexdigest()
    else:
        name = f"{library}_{part}-{release}-py3-none-any.whl"
        data = index.files[name] = wheel(everything)
    return Pin(library, release, part, len(data), (name,), digest(files))
