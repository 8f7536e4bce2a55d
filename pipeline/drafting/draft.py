"""A study file in the making."""

from dataclasses import dataclass, field


@dataclass
class Draft:
    top: list[str] = field(default_factory=list)
    """The keys above the first table."""
    lines: list[str] = field(default_factory=list)
    found: list[str] = field(default_factory=list)
    """What was recognised, for the terminal."""
    steps: list[str] = field(default_factory=list)
    """What the user has yet to do."""

    @property
    def text(self) -> str:
        return "\n".join([*self.top, *self.lines, ""])
