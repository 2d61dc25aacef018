"""Reads Visual Studio projects: their sources, macros, include folders and standard."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError, fromstring

from cudnncompat.build.conditions import ANYTHING, NEVER, atom
from cudnncompat.build.options import quoted
from cudnncompat.build.records import Directory, Records, Target, Use
from cudnncompat.build.values import Item, Origin, located
from cudnncompat.project.paths import extension, parent
from cudnncompat.project.project import Project

_ITEMS = ("ClCompile", "CudaCompile")
_OWN_FOLDER = ("$(ProjectDir)", "$(MSBuildThisFileDirectory)", "$(MSBuildProjectDirectory)")
# For each setting, what stands before its value on the command line.
_PREFIXES = {
    **dict.fromkeys(("PreprocessorDefinitions", "Defines"), "-D"),
    **dict.fromkeys(("AdditionalIncludeDirectories", "Include"), "-I"),
    "ForcedIncludeFiles": "/FI",
}
_SWITCHES = {"ConformanceMode": "/permissive-", "OpenMPSupport": "/openmp"}


def read(project: Project) -> Records:
    """The settings of all of a project's configurations count alike."""
    records, on_windows = Records(), atom("TRUE", "${WIN32}")
    paths = [path for path in project.build_files if extension(path) in (".vcxproj", ".props")]
    # Windows ignores case.
    spelt = {path.lower(): path for path in project.files} if paths else {}
    for path in paths:
        try:
            root = fromstring(project.data(path).decode(errors="replace"))
        except ParseError as error:
            records.given_up[Origin(path, 0, 0)] = f"it does not parse: {error}"
            continue
        directory = Directory(parent(path))
        target = records.targets[path] = Target(path, directory)
        target.flags = list(map(Item, _flags(root)))
        configurations = max(len(root.findall(".//{*}ProjectConfiguration")), 1)
        for item in (item for tag in _ITEMS for item in root.iterfind(".//{*}" + tag)):
            left_out = [e for e in item.iterfind("{*}ExcludedFromBuild") if _is_true(e)]
            is_excluded = len(left_out) >= configurations or any(not e.attrib for e in left_out)
            for name in _values(item.get("Include")):
                source = spelt.get(located(directory.folder, name).lower(), name)
                where = NEVER if is_excluded else on_windows
                records.uses.append(Use(Item(source, where), target, directory))
    return records


def _flags(root: Element) -> Iterator[str]:
    for element in root.iter():
        setting, text = element.tag.rpartition("}")[2], element.text or ""
        if setting in _PREFIXES:
            yield from (quoted(_PREFIXES[setting] + value) for value in _values(text))
        elif setting in _SWITCHES and _is_true(element):
            yield _SWITCHES[setting]
        elif setting == "LanguageStandard":
            yield text.replace("stdcpp", "/std:c++")
        elif setting == "AdditionalOptions":
            yield from _values(text.replace("%(AdditionalOptions)", ""))


def _values(text: str | None) -> Iterator[str]:
    """Yield the items of a list, less the inherited ones. Other properties are unknown."""
    for value in (text or "").replace("\\", "/").split(";"):
        for name in _OWN_FOLDER:
            value = value.replace(name, "./")
        if value.strip() and not value.lstrip().startswith("%("):
            yield value.strip().replace("$(", ANYTHING + "(")


def _is_true(element: Element) -> bool:
    return (element.text or "").strip().lower() == "true"
