"""Inside the tool every path is absolute, with forward slashes on every system."""

import os

UNIT_EXTENSIONS = frozenset((".c", ".cc", ".cpp", ".cxx", ".c++", ".cu", ".hip"))
HEADER_EXTENSIONS = frozenset(
    (".h", ".hh", ".hpp", ".hxx", ".h++", ".cuh", ".inl", ".inc", ".ipp", ".tpp", ".tcc", ".txx")
)
CPP_EXTENSIONS = UNIT_EXTENSIONS | HEADER_EXTENSIONS
SOURCE_EXTENSIONS = CPP_EXTENSIONS | {".py"}
PROSE_EXTENSIONS = frozenset(
    (".md", ".mdx", ".rst", ".adoc", ".tex", ".dox", ".html", ".log", ".diff", ".patch", ".sarif")
)
# Files that are not worth opening. Any other binary file is known by its first bytes.
BINARY_EXTENSIONS = frozenset(
    (".png", ".jpg", ".gif", ".pdf", ".zip", ".gz", ".so", ".a", ".dll", ".bin", ".npy", ".onnx")
)

_BUILD_NAMES = ("meson.build", "build", ".bazelrc", "setup.py", "build.gn")
_BUILD_EXTENSIONS = (".vcxproj", ".props", ".bazel", ".bzl", ".gyp", ".gypi", ".pro")


def absolute(path: str | os.PathLike[str]) -> str:
    return os.path.realpath(path).replace(os.sep, "/")


def extension(path: str) -> str:
    return path[path.rfind(".") :].lower()


def is_cpp(path: str) -> bool:
    return extension(path) in CPP_EXTENSIONS


def is_template(path: str) -> bool:
    """Whether a build may make a C++ file from it, as from `config.h.in`."""
    return not is_cpp(path) and is_cpp(path.rpartition(".")[0])


def file_name(path: str) -> str:
    return path.rpartition("/")[2]


def is_python(path: str) -> bool:
    return extension(path) == ".py"


def is_cython(path: str) -> bool:
    return extension(path) in (".pyx", ".pxd", ".pxi")


def is_cmake(path: str) -> bool:
    return file_name(path).lower() == "cmakelists.txt" or extension(path) == ".cmake"


def is_make(path: str) -> bool:
    name = file_name(path).lower()
    if name.endswith((".mk", ".mak", ".makefile")) or ("." not in name and name[:8] == "makefile"):
        return True
    return name.partition(".")[0] in ("makefile", "gnumakefile")


def is_build_file(path: str) -> bool:
    named = file_name(path).lower() in _BUILD_NAMES or extension(path) in _BUILD_EXTENSIONS
    return named or is_cmake(path) or is_make(path)


def is_unit(path: str) -> bool:
    """Whether a compiler is given the file, rather than an `#include`."""
    return extension(path) in UNIT_EXTENSIONS


def parent(path: str) -> str:
    """The folder of a path. The top of a file system is its own parent."""
    folder = path.rpartition("/")[0]
    return folder if "/" in folder else folder + "/"


def inside(folder: str) -> str:
    """What the path of everything in a folder starts with."""
    return folder if folder.endswith("/") else folder + "/"


def display(path: str, base: str) -> str:
    """A path as the user should read it: relative to `base`, unless on another drive."""
    if path.startswith(prefix := inside(base)):
        return path[len(prefix) :]
    try:
        return os.path.relpath(path, base).replace(os.sep, "/")
    except ValueError:
        return path


def folders_between(path: str, top: str) -> list[str]:
    """Return the folders that hold a path, from its own up to, but not including, `top`."""
    folders = []
    while (path := parent(path)).startswith(inside(top)) and path != top:
        folders.append(path)
    return folders
