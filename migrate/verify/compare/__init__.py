"""Two recordings in, findings out. Nothing here runs a script."""
