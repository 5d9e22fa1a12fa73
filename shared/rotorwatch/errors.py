"""The one error that users see."""


class InputError(ValueError):
    """A file, option or setting cannot be used. The message is one line that names the cause."""
