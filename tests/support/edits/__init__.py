"""Edits that keep what a program computes and how long each of its objects lives.

An edit takes a `Program` and a `random.Random`, and returns whether it changed anything. It declines where
it cannot be sure. `combinations.py` lists the edits.
"""
