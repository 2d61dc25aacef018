"""Keeps a C++/CUDA codebase in step with the library versions that it supports.

The names in `__all__` are the whole public API.
"""

from cudnncompat.engine.api import check, fix
from cudnncompat.engine.result import Result
from cudnncompat.errors import UsageError
from cudnncompat.finding import Edit, FileError, Finding, Fix, HeldBack, Related
from cudnncompat.project.options import Options

__version__ = "0.3.0"
__all__ = [
    "Edit",
    "FileError",
    "Finding",
    "Fix",
    "HeldBack",
    "Options",
    "Related",
    "Result",
    "UsageError",
    "check",
    "fix",
]
