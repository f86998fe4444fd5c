"""What `pytest --torchleak` does."""
