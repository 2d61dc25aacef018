"""Reads where the user's pip and conda get packages, from the files and variables that they use.

Neither program need be installed. No file of the current folder is read.
"""

import configparser
import os
import sys
from pathlib import Path

import yaml
from rattler import Channel, Config

from cudnncompat.compilers.toolchains.toolchain import ToolchainError

_CHANNEL = "conda-forge"


def pip_settings() -> dict[str, str]:
    """Return the options that `pip download` would have, such as "index-url"."""
    named = os.environ.get("PIP_CONFIG_FILE", "")
    shared = (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(os.pathsep)
    own = os.environ.get("XDG_CONFIG_HOME") or "~/.config"
    paths = [*(f"{folder}/pip/pip.conf" for folder in shared), "/etc/pip.conf"]
    if not os.path.exists(named):
        paths += ["~/.pip/pip.conf", f"{own}/pip/pip.conf"]
    paths += [f"{sys.prefix}/pip.conf", named]
    parser = configparser.RawConfigParser()
    for path in map(os.path.expanduser, paths if named != os.devnull else ()):
        try:
            parser.read(path, encoding="utf-8-sig")
        except (configparser.Error, UnicodeError) as error:
            raise ToolchainError(f"{path}: {str(error).splitlines()[0]}") from None
    sections = [name for name in ("global", "install", "download") if name in parser]
    pairs = [pair for name in sections for pair in parser.items(name)]
    pairs += [(key[4:], value) for key, value in os.environ.items() if key.startswith("PIP_")]
    return {key.lower().replace("_", "-"): value for key, value in pairs if value}


def conda_channel() -> str:
    """Return the address of conda-forge, or of the mirror that conda, mamba or pixi would use."""
    own = os.environ.get("XDG_CONFIG_HOME") or "~/.config"
    paths = ["/etc/conda/.condarc", "/etc/conda/condarc", f"{own}/conda/.condarc"]
    paths += ["~/.conda/.condarc", "~/.condarc", "~/.mambarc", os.environ.get("CONDARC", "")]
    alias = custom = ""
    for path in filter(os.path.isfile, map(os.path.expanduser, paths)):
        try:
            values = yaml.safe_load(Path(path).read_bytes()) or {}
            alias = values.get("channel_alias") or alias
            custom = (values.get("custom_channels") or {}).get(_CHANNEL) or custom
        except (yaml.YAMLError, AttributeError):
            raise ToolchainError(f"{path}: is not a YAML table of conda's settings") from None
    alias = os.environ.get("CONDA_CHANNEL_ALIAS") or os.environ.get("MAMBA_CHANNEL_ALIAS") or alias
    if server := custom or alias:
        return f"{os.path.expandvars(str(server)).rstrip('/')}/{_CHANNEL}"
    usual = Channel(_CHANNEL).base_url.rstrip("/")
    mirrors = Config.load_from_default_locations("pixi").mirrors
    chosen = (urls[0] for url, urls in mirrors.items() if urls and url.rstrip("/") == usual)
    return next(chosen, usual).rstrip("/")
