"""The ways in which a request can be turned down. The message is written for the operator."""


class Refused(Exception):
    """The request makes no sense, or none in the cluster's present state."""


class NotFound(Refused):
    """It names something that is not there."""


class Conflict(Refused):
    """It was made against a state that has since changed."""
