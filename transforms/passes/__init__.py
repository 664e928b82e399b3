"""One file a pass. pipeline.py gives their order."""
