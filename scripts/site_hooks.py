"""MkDocs hooks that make a site of the manual, which is written to be read in the repository."""

import re
import tomllib
from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).resolve().parent.parent
README = (ROOT / "README.md").read_text(encoding="utf-8")


def on_config(config):
    """The menu has the pages in the order of the README's tables, a section a folder."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    config.repo_url = project["urls"]["Repository"]
    rows = "\n".join(line for line in README.splitlines() if line.startswith("| ["))
    sections = {}
    for page in dict.fromkeys(re.findall(r"\(docs/([\w/-]+\.md)", rows)):
        sections.setdefault(page.rpartition("/")[0] or "guides", []).append(page)
    menu = ({name.capitalize(): pages} for name, pages in sections.items())
    config.nav = [{"Overview": "index.md"}, *menu]


def on_files(files, config):
    files.append(File.generated(config, "index.md", content=README))


def on_page_markdown(markdown, page, config, files):
    """A link to a file outside docs/ goes to the repository."""
    is_front = page.file.src_uri == "index.md"
    folder = ROOT if is_front else (ROOT / "docs" / page.file.src_uri).parent

    def moved(link):
        target = (folder / link[1]).resolve()
        if not target.exists():
            return link[0]
        name = target.relative_to(ROOT).as_posix()
        if name.startswith("docs/"):
            return "](" + name.removeprefix("docs/") if is_front else link[0]
        return f"]({config.repo_url}/blob/HEAD/{name}"

    return re.sub(r"\]\((?!https?:)([^)#\s]+)", moved, markdown)
