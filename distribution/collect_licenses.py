"""Copies the licences of what a portable torchleak contains: collect_licenses.py OUTPUT NAME=FILE...

FILE is a licence, any file of a conda, Debian or RPM package, or a header that opens with its licence.
"""

from __future__ import annotations

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path


def output_lines(*command: str | Path) -> list[str]:
    if shutil.which(command[0]) is None:
        return []
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    return result.stdout.splitlines() if result.returncode == 0 else []


def as_given(file: Path) -> list[Path]:
    return [file] if re.match("LICEN[CS]E|COPYING|.*EXCEPTION", file.name) else []


def from_conda(file: Path) -> list[Path]:
    for prefix in file.parents:
        for record in prefix.glob("conda-meta/*.json"):
            package = json.loads(record.read_text(encoding="utf-8"))
            if str(file.relative_to(prefix)) in package["files"]:
                installed = [prefix / name for name in package["files"] if "share/licenses/" in name]
                return installed or sorted(Path(package["extracted_package_dir"]).glob("info/licenses/**/*"))
    return []


def from_debian(file: Path) -> list[Path]:
    # Older packages list /usr/lib as /lib.
    owners = output_lines("dpkg-query", "--search", file) or output_lines(
        "dpkg-query", "--search", str(file).removeprefix("/usr")
    )
    notice = Path("/usr/share/doc", re.split("[:,]", owners[0])[0], "copyright") if owners else None
    if notice is None or not notice.is_file():
        return []
    cited = re.findall(r"/usr/share/common-licenses/[\w.-]*\w", notice.read_text(errors="replace"))
    return [notice, *map(Path, sorted(set(cited)))]


def from_rpm(file: Path) -> list[Path]:
    return [Path(line) for line in output_lines("rpm", "--query", "--licensefiles", "--file", file)]


def opening_notice(file: Path) -> str:
    if file.suffix not in (".h", ".hpp") or not file.is_file():
        return ""
    comment = re.match(r"/\*.*?\*/\n|(//[^\n]*\n)+", file.read_text(errors="replace"), re.DOTALL)
    return comment[0] if comment and "Copyright" in comment[0] else ""


def texts_for(file: Path) -> dict[str, bytes]:
    for source in (as_given, from_conda, from_debian, from_rpm):
        if found := [path for path in source(file.resolve()) if path.is_file()]:
            return {path.name: path.read_bytes() for path in found}
    notice = opening_notice(file)
    return {"NOTICE": notice.encode()} if notice else {}


def main() -> None:
    output = Path(sys.argv[1])
    shutil.rmtree(output, ignore_errors=True)
    output.mkdir(parents=True)
    entries = [argument.split("=", 1) for argument in sys.argv[2:]]
    for name, file in entries:
        for file_name, text in texts_for(Path(file)).items():
            (output / name).mkdir(exist_ok=True)
            (output / name / file_name).write_bytes(text)
    # It must not stop someone who builds only for their own use.
    for name in sorted({name for name, _ in entries if not (output / name).exists()}):
        print(f"warning: found no licence for {name}; to pass this build on, set TORCHLEAK_EXTRA_LICENSES")


if __name__ == "__main__":
    main()
