"""A migration or a verification as text, JSON or a web page."""
