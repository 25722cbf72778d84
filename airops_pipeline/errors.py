"""Errors that are meant for users."""


class AirOpsError(Exception):
    """Something that the user can put right. The message names the cause and the cure."""


class NotEnoughDataError(AirOpsError):
    """A model cannot be trained yet. The training is skipped and the run goes on."""
