"""The failures that a user can act on. Each message names the cause and the cure."""


class PsymeterError(Exception):
    """Work is left undone, and the message says how to go on."""

    exit_code = 3


class InputError(PsymeterError):
    """A flag, file, name or key is wrong."""

    exit_code = 2
