"""What the project means: scopes, imports, names, values and modes. Nothing here edits."""
