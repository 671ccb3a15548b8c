"""Lays an empty virtual environment over this Python, and says which of its packages come from a checkout.

usage: python.py FOLDER CHECKOUT... -- OTHER_ENVIRONMENT...
"""

from __future__ import annotations

import json
import re
import shlex
import site
import sys
import sysconfig
import venv
from pathlib import Path
from urllib.parse import unquote, urlparse


def site_folders() -> list[Path]:
    folders = site.getsitepackages() + ([site.getusersitepackages()] if site.ENABLE_USER_SITE else [])
    return [folder for folder in map(Path, folders) if folder.is_dir()]


def text_of(file: Path, most: int = 1 << 22) -> str:
    try:
        with file.open(errors="replace") as opened:
            return opened.read(most)
    except OSError:
        return ""


def lay_over(folder: Path) -> None:
    """What setup installs goes to `folder`. What the user has installed can still be imported."""
    is_virtual = sys.prefix != sys.base_prefix
    venv.EnvBuilder(symlinks=True, system_site_packages=not is_virtual).create(folder)
    if is_virtual:
        lines = [f"import site; site.addsitedir({str(users)!a})\n" for users in site_folders()]
        next(folder.glob("lib/*/site-packages")).joinpath("users-packages.pth").write_text("".join(lines))


def wrap_scripts(folder: Path) -> None:
    """Has the user's tools, such as pytest and pip, run in the new environment."""
    scripts, python = Path(sysconfig.get_path("scripts")), Path(sys.executable)
    names = [str(name) for name in [python, *scripts.glob("python*")] if name.resolve() == python.resolve()]
    runs_this_python = re.compile("#!.*?(" + "|".join(map(re.escape, names)) + r""")["'\s]""", re.DOTALL)
    commands = {
        script.name: shlex.quote(str(script))
        for script in scripts.glob("*")
        if script.is_file() and runs_this_python.match(text_of(script, 512))
    }
    if any(users.joinpath("pip").is_dir() for users in site_folders()):
        commands.update(pip="-m pip", pip3="-m pip")
    new_python = shlex.quote(str(folder / "bin/python"))
    for name, arguments in commands.items():
        wrapper = folder / "bin" / name
        if not wrapper.exists():
            wrapper.write_text(f'#!/bin/sh\nexec {new_python} {arguments} "$@"\n')
            wrapper.chmod(0o755)


def from_checkouts(checkouts: set[Path], folders: list[Path]) -> dict[str, list[str]]:
    def is_inside(path: str) -> bool:
        """False for what is installed in an environment that lies in the checkout."""
        outward = [Path(path).resolve(), *Path(path).resolve().parents] if path.startswith("/") else []
        holders = [
            folder for folder in outward if folder in checkouts or folder == Path(sys.prefix).resolve()
        ]
        return bool(holders) and holders[0] in checkouts

    sources: list[str] = []
    projects, copies = [], []
    for folder in folders:
        for file in [*folder.glob("*.pth"), *folder.glob("*.egg-link")]:
            sources += filter(is_inside, text_of(file).splitlines())
        # The import hook of setuptools maps each package to its own path.
        for file in folder.glob("__editable__*.py"):
            mappings = "".join(re.findall(r"^MAPPING.*", text_of(file), re.MULTILINE))
            packages = filter(is_inside, re.findall(r"""['"](/[^'"]+)""", mappings))
            sources += [str(Path(package).parent) for package in packages]
        for file in folder.glob("*.dist-info/direct_url.json"):
            origin = json.loads(text_of(file) or "{}")
            project = unquote(urlparse(origin.get("url", "")).path)
            if "dir_info" in origin and is_inside(project):
                projects.append(project)
                records = text_of(file.with_name("RECORD"))
                modules = re.findall(r"^(\w+)/__init__\.py,|^([A-Za-z]\w*\.py),", records, re.MULTILINE)
                copies += [str(folder / "".join(module)) for module in modules]
    return {"sources": sources, "projects": projects, "copies": copies}


if __name__ == "__main__":
    middle = sys.argv.index("--")
    others = [
        folder for other in sys.argv[middle + 1 :] for folder in Path(other).glob("lib/*/site-packages")
    ]
    found = from_checkouts(set(map(Path, sys.argv[2:middle])), site_folders() + others)
    lay_over(Path(sys.argv[1]))
    wrap_scripts(Path(sys.argv[1]))
    json.dump(found, sys.stdout)
