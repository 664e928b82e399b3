"""What a rule is, how a call is rewritten by one, and how passes run over a project."""
