"""Takes samples, each only as thorough as what has risen calls for."""
