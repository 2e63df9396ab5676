"""The failures that users are meant to read."""


class CupolaError(Exception):
    """A wrong call, a bad table or a bad model folder. The message says what to change."""


class UnreadableError(CupolaError):
    """A file that cannot be read as a photograph. The message becomes the reason in its `error` row."""
