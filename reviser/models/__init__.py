"""Asking models: live, in batches, or through exported requests and a file of replies."""

from reviser.models.asker import Asker, AskOptions
from reviser.models.base import Estimate, Model, ModelError, Reply, Request, estimate_tokens

__all__ = [
    "AskOptions",
    "Asker",
    "Estimate",
    "Model",
    "ModelError",
    "Reply",
    "Request",
    "estimate_tokens",
]
