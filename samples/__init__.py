"""Small 1.x projects. They are installed with the tool, for `paddle-migrate check-gpu`."""
