"""The source of the helpers that `fluid_compat.py` is made from. It runs on Paddle 2.6, never in the tool."""
