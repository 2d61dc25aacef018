"""Reads Visual Studio projects."""

import posixpath
import re
from collections.abc import Iterator

from cudnncompat.project.paths import extension, parent
from cudnncompat.project.project import Project

_ITEM = rb'(?s)<(ClCompile|CudaCompile)\s+Include="([^"]*)"\s*(?:/>|>(.*?)</\1>)'


def sources(project: Project) -> dict[str, bool]:
    """Each source that a `.vcxproj` lists, in lower case, and whether it is ever built."""
    built: dict[str, bool] = {}
    for path in project.build_files:
        if extension(path) == ".vcxproj":
            for source, is_built in _items(path, project.data(path)):
                built[source] = built.get(source, False) or is_built
    return built


def _items(path: str, data: bytes) -> Iterator[tuple[str, bool]]:
    data = re.sub(rb"(?s)<!--.*?(?:-->|\Z)", b"", data)
    configurations = max(data.count(b"<ProjectConfiguration "), 1)
    for _, names, body in re.findall(_ITEM, data):
        conditions = re.findall(rb"(?i)<ExcludedFromBuild([^>]*)>\s*true", body)
        excluded = len(conditions) >= configurations or not all(map(bytes.strip, conditions))
        for name in names.decode(errors="replace").replace("\\", "/").split(";"):
            name = re.sub(r"^\$\((?:ProjectDir|MSBuild(?:ThisFile|Project)Directory)\)/?", "", name)
            yield posixpath.normpath(posixpath.join(parent(path), name)).lower(), not excluded
