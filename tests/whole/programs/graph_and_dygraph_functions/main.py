"""Runs the functions of a test module by name, as a test runner does."""
import importlib

checks = importlib.import_module("scal" + "ing")
for name in sorted(vars(checks)):
    if name.startswith("test_"):
        print("OUT", name, *getattr(checks, name)())
