"""Compares what programs leave in a folder."""

import os


def contents_of(root):
    """Each entry by its relative path: a file's bytes, a link's target, or None. Bytecode is left out."""

    def content(path):
        if path.is_symlink():
            return os.readlink(path)
        return path.read_bytes() if path.is_file() else None

    paths = (path for path in root.rglob("*") if not {"__pycache__", ".pytest_cache"} & set(path.parts))
    return {str(path.relative_to(root)): content(path) for path in paths}
