"""The user's files: finding, reading and writing them, their settings and their kept originals."""
