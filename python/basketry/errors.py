"""Failures that a user can act on. Each carries the exit code that the command line returns."""


class BasketryError(Exception):
    """A run failed for a reason that its message explains."""

    exit_code = 1


class UsageError(BasketryError):
    """The command or the recipe asks for something that can't be done."""

    exit_code = 2


class InputError(BasketryError):
    """An input file is missing, unreadable, ambiguous or past a limit."""

    exit_code = 3


class StaleInputError(BasketryError):
    """The latest event is older than the recipe allows."""

    exit_code = 4


class BusyError(BasketryError):
    """Another process holds the lock on the workspace or its warehouse."""

    exit_code = 5


class RankerMismatchError(BasketryError):
    """The saved rankers are missing, or don't match the warehouse."""

    exit_code = 6


class InputDropError(InputError):
    """The input has far fewer users, events or products than the current run had."""
