"""Scripts that keep their shape: sections, and the calls of the runner in fluid_compat.py."""
