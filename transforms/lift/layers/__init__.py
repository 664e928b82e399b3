"""Builders as Layers: with sublayers in `__init__`, or made on the first call."""
