"""Measures what flagged statements keep, and what a run computes."""
