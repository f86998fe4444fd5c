"""torchleak is a native program. This package lets `python -m torchleak` start it."""
