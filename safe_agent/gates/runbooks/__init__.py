"""Runbooks: the user's own guidance, shown to the model at the call that it is about."""
