"""Measures a process from inside, once it is running. The package in distribution/torchleak uses this."""
