"""Asking models: live, or through exported requests and a file of replies."""

from reviser.models.asker import Asker, AskOptions
from reviser.models.base import Model, ModelError, Reply, Request, estimate_tokens

__all__ = ["AskOptions", "Asker", "Model", "ModelError", "Reply", "Request", "estimate_tokens"]
