"""Measures what the calls of real libraries do to memory, and writes or checks the models of them."""
