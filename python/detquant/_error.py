"""The package's exception."""


class Error(Exception):
    """Bad usage or input. The message names the file and the cause, and nothing was written."""

    __module__ = "detquant"
