"""The errors that are shown to people instead of a traceback."""


class UserError(Exception):
    """Something that the user or the model can put right. The message says what happened and what to do."""


class ModelError(UserError):
    """A model request failed for good, after any retries."""


class ContextOverflow(ModelError):
    """The request was larger than the model's window."""
