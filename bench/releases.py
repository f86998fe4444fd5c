"""Downloads pinned releases, such as those of bench/packages.txt, and unpacks their source files."""

import html
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import urllib.request
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from urllib.parse import urljoin

PINS = Path(__file__).with_name("packages.txt")
SOURCES = (
    ".py",
    ".c",
    ".cc",
    ".cpp",
    ".cxx",
    ".cu",
    ".cuh",
    ".h",
    ".hh",
    ".hpp",
    ".hxx",
    ".inl",
    ".ipp",
    ".tpp",
)


@dataclass(frozen=True)
class Release:
    name: str
    version: str


def pinned(pins: Path = PINS) -> list[Release]:
    return [Release(*line.split("==")) for line in pins.read_text().split()]


def index_url() -> str:
    """The package index that pip would use."""
    asked = subprocess.run(
        [sys.executable, "-m", "pip", "config", "get", "global.index-url"], capture_output=True, text=True
    )
    return (os.environ.get("PIP_INDEX_URL") or asked.stdout.strip() or "https://pypi.org/simple").rstrip("/")


def archive_url(release: Release) -> str:
    """pip is not asked for the file itself, since it would run a source package's setup.py."""
    page = f"{index_url()}/{release.name}/"
    with urllib.request.urlopen(page) as response:
        links = [
            urljoin(page, html.unescape(link))
            for link in re.findall(r'href="([^"#]+)', response.read().decode())
        ]
    version = re.escape(release.version)
    for ending in (r"-py[\w.]+-none-any\.whl", r"\.tar\.gz", r"-cp312-[\w.-]*manylinux[\w.]*x86_64\.whl"):
        if found := [link for link in links if re.search(rf"-{version}{ending}$", link)]:
            return found[0]
    sys.exit(f"{page} has no file for version {release.version}")


def source_files(archive: Path) -> Iterator[tuple[PurePosixPath, bytes]]:
    if zipfile.is_zipfile(archive):
        with zipfile.ZipFile(archive) as wheel:
            for name in wheel.namelist():
                # torch ships its headers, but not the sources that release what they acquire.
                if name.endswith(SOURCES) and "include" not in name.split("/")[:2]:
                    yield PurePosixPath(name), wheel.read(name)
        return
    with tarfile.open(archive) as sources:
        for member in sources:
            content = (
                sources.extractfile(member) if member.isfile() and member.name.endswith(SOURCES) else None
            )
            if content is not None:
                # A source package wraps everything in one folder.
                yield PurePosixPath(*PurePosixPath(member.name).parts[1:]), content.read()


def unpacked(release: Release, store: Path) -> Path:
    """The folder that holds the release's source files. It is downloaded once."""
    folder = store / f"{release.name}-{release.version}"
    if folder.is_dir():
        return folder
    store.mkdir(parents=True, exist_ok=True)
    print(f"downloading {release.name} {release.version}", file=sys.stderr)
    with tempfile.TemporaryDirectory(dir=store) as scratch:
        archive, tree = Path(scratch, "archive"), Path(scratch, "tree")
        urllib.request.urlretrieve(archive_url(release), archive)
        for path, content in source_files(archive):
            if not path.is_absolute() and ".." not in path.parts:
                (tree / path).parent.mkdir(parents=True, exist_ok=True)
                (tree / path).write_bytes(content)
        shutil.move(tree, folder)
    return folder
