"""Errors that are reported to the user without a traceback."""


class InputError(Exception):
    """An invalid file or option. The message is one line: the cause, then the fix."""


class NoPostsError(InputError):
    """The input contains no posts. A live source may still deliver some later."""


class UnknownFormatError(InputError):
    """A file matches no supported format."""
