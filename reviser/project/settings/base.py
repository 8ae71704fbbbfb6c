"""What every section of the configuration shares."""

from typing import ClassVar


class Section:
    __pydantic_config__: ClassVar = {"extra": "forbid"}

    def require_positive(self, *names: str) -> None:
        for name in names:
            if not getattr(self, name) > 0:
                raise ValueError(f"`{name}` must be above 0")
