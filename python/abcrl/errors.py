"""The one error that users see."""


class InputError(Exception):
    """Something that the user gave is wrong. The message names the cause and the remedy."""
