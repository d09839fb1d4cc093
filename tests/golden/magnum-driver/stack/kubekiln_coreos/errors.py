"""The two ways in which a step does not happen. The tenant reads the text of either."""

from typing import NoReturn

from magnum.common import exception


class Refused(exception.InvalidParameterValue):
    """Trying again will not help."""


class NotYet(Exception):
    """It may pass by itself."""


class Unreachable(NotYet):
    """The conductor gets no connection to the cluster's API."""


def literally(message: str) -> str:
    """Magnum's exceptions take their message for a format."""
    return message.replace("%", "%%")


def refuse(message: str) -> NoReturn:
    raise Refused(message=literally(message))
