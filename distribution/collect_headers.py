"""Copies the headers that a portable worker reads: Clang's own, and the C++ and C libraries'."""

from __future__ import annotations

import argparse
import platform
import re
import shutil
import subprocess
from pathlib import Path

# The C library shares its folder with every other library, so it is whatever these reach.
C_HEADERS = """
    aio alloca arpa/inet assert byteswap complex ctype dirent dlfcn endian errno execinfo fcntl fenv fnmatch
    getopt glob grp ifaddrs inttypes langinfo libgen libintl limits link locale malloc math memory net/if
    netdb netinet/in netinet/tcp poll pthread pwd regex sched semaphore setjmp signal spawn stdint stdio
    stdlib string strings sys/epoll sys/eventfd sys/file sys/ioctl sys/mman sys/param sys/prctl sys/resource
    sys/select sys/shm sys/single_threaded sys/socket sys/stat sys/statvfs sys/syscall sys/sysinfo sys/time
    sys/types sys/uio sys/un sys/utsname sys/wait syscall syslog termios threads time uchar unistd wchar
    wctype
"""
# Which of these are reached depends on the compiler and its macros.
C_INTERNALS = ("bits", "gnu")
UNUSED_CXX = ("pb_ds", "parallel", "decimal", "tr2")
# Most of the bytes of Clang's headers are for other processors and languages.
FOREIGN = ["altivec*", "hexagon*", "hvx*", "opencl*", "ppc_wrappers", "vecintrin*", "lsx*", "lasx*", "hlsl*"]
FOREIGN += ["arm_*"] if platform.machine() == "x86_64" else ["arm_mve*", "arm_sve*", "arm_sme*"]


def reached_by_c_headers(compiler: str) -> list[Path]:
    source = "".join(
        f"#if __has_include(<{name}.h>)\n#include <{name}.h>\n#endif\n" for name in C_HEADERS.split()
    )
    command = [compiler, "-x", "c++", "-std=gnu++20", "-M", "-"]
    rule = subprocess.run(command, input=source, stdout=subprocess.PIPE, text=True, check=True).stdout
    words = re.findall(r"(?:\\ |[^\s\\])+", rule)[1:]
    return [Path(word.replace("\\ ", " ")) for word in words]


def copy_c_library(compiler: str, folders: list[Path], output: Path) -> None:
    deepest_first = sorted(folders, key=lambda folder: -len(folder.parts))
    for header in reached_by_c_headers(compiler):
        # Only the folder is resolved: a header may be a link to one of another name.
        header = header.parent.resolve() / header.name
        owner = next((folder for folder in deepest_first if folder in header.parents), None)
        if owner is not None and is_c_folder(owner):
            copy = output / header.relative_to(owner)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(header, copy)
    for folder in filter(is_c_folder, reversed(folders)):
        for name in C_INTERNALS:
            if (folder / name).is_dir():
                copy_folder(folder / name, output / name)


def is_cxx_folder(folder: Path) -> bool:
    return "c++" in folder.parts


def is_c_folder(folder: Path) -> bool:
    """Clang's headers take the place of the compiler's own."""
    return not is_cxx_folder(folder) and not (folder / "stddef.h").exists()


def copy_folder(folder: Path, output: Path, *unwanted: str) -> None:
    ignore = shutil.ignore_patterns(*unwanted)
    shutil.copytree(folder, output, ignore=ignore, dirs_exist_ok=True, ignore_dangling_symlinks=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("--compiler", required=True)
    parser.add_argument("--builtin", type=Path, required=True, help="Clang's own headers")
    parser.add_argument("--search", type=Path, nargs="+", required=True, help="the compiler's include path")
    options = parser.parse_args()
    folders = [folder.resolve() for folder in options.search]

    shutil.rmtree(options.output, ignore_errors=True)
    copy_folder(options.builtin, options.output / "clang", *FOREIGN)
    # In reverse, so that the first folder on the path wins.
    for folder in filter(is_cxx_folder, reversed(folders)):
        copy_folder(folder, options.output / "c++", *UNUSED_CXX)
    copy_c_library(options.compiler, folders, options.output / "c")


if __name__ == "__main__":
    main()
