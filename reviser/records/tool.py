"""The catalogue: what a plan may call."""

from dataclasses import dataclass, field

from reviser.records.values import Json


@dataclass(frozen=True)
class Tool:
    name: str
    description: str = ""
    signature: str = "(...)"
    """The parameters and result, as Python would write them."""
    parameters: dict[str, Json] = field(default_factory=dict)
    """JSON Schema of the arguments, with `properties` in positional order."""
    returns: dict[str, Json] | None = None
    """JSON Schema of the result, where one is declared."""


Catalogue = dict[str, Tool]
