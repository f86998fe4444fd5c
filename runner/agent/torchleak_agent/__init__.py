"""The part of the runner that lives in the user's Python processes. It needs only the standard library."""
