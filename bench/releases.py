"""Downloads the pinned releases of bench/packages.txt, and unpacks their Python files."""

import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

PINS = Path(__file__).with_name("packages.txt")


@dataclass(frozen=True)
class Release:
    name: str
    version: str


def pinned() -> list[Release]:
    return [Release(*line.split("==")) for line in PINS.read_text().split()]


def python_files(archive: Path) -> Iterator[tuple[PurePosixPath, bytes]]:
    if archive.suffix == ".whl":
        with zipfile.ZipFile(archive) as wheel:
            for name in wheel.namelist():
                if name.endswith(".py"):
                    yield PurePosixPath(name), wheel.read(name)
        return
    with tarfile.open(archive) as sources:
        for member in sources:
            content = sources.extractfile(member) if member.isfile() and member.name.endswith(".py") else None
            if content is not None:
                # A source package wraps everything in one folder.
                yield PurePosixPath(*PurePosixPath(member.name).parts[1:]), content.read()


def unpacked(release: Release, store: Path) -> Path:
    """The folder that holds the release's Python files. It is downloaded once."""
    folder = store / f"{release.name}-{release.version}"
    if folder.is_dir():
        return folder
    store.mkdir(parents=True, exist_ok=True)
    print(f"downloading {release.name} {release.version}", file=sys.stderr)
    with tempfile.TemporaryDirectory(dir=store) as scratch:
        download = [sys.executable, "-m", "pip", "download", "--quiet", "--disable-pip-version-check"]
        pin = f"{release.name}=={release.version}"
        subprocess.run([*download, "--no-deps", "--dest", scratch, pin], check=True)
        (archive,) = Path(scratch).iterdir()
        tree = Path(scratch, "tree")
        for path, content in python_files(archive):
            if not path.is_absolute() and ".." not in path.parts:
                (tree / path).parent.mkdir(parents=True, exist_ok=True)
                (tree / path).write_bytes(content)
        shutil.move(tree, folder)
    return folder
