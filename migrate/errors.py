"""The one exception that callers are meant to catch."""


class MigrateError(Exception):
    """The call was wrong or nothing could be done. The message is written for the user."""
