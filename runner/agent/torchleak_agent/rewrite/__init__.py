"""Alters the statements that `--step` and `verify` name. A plain `run` loads none of it."""
