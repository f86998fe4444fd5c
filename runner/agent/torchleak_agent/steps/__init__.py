"""Counts steps, and decides what to record at each."""
