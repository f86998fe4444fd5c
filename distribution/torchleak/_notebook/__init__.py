"""torchleak in IPython and Jupyter."""
