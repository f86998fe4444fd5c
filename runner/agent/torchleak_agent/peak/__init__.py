"""Records what --peak needs: when each tensor is read, what it is, and who holds it."""
