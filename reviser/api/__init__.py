"""The Python API: each command as a method, and tables as polars frames."""

from reviser.api.facade import Reviser
from reviser.comparison import Comparison
from reviser.models import Model, ModelError, Reply, Request

__all__ = ["Comparison", "Model", "ModelError", "Reply", "Request", "Reviser"]
