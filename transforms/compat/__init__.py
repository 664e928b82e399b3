"""The generated `fluid_compat.py`: what is in it and where it goes. runtime/ is its source."""
