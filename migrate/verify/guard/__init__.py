"""Keeps a verified script away from the user's files, and ends its processes."""
