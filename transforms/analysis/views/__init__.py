"""Slices and transposes were copies until 2.4, and are views now. Only a write in place tells them apart."""
