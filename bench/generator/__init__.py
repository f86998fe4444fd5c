"""Composes PyTorch programs from parts, and compares what torchleak says of them with what torch does."""
