"""Reads the live objects: what refers to what, and who holds the memory."""
