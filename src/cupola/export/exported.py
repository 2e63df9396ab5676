"""What an export made of a folder's source files."""

from dataclasses import dataclass, field


@dataclass
class Exported:
    count: int = 0
    left_out: list[tuple[str, str]] = field(default_factory=list)
    """Each photograph that should have been exported and was not: its path, and why."""
