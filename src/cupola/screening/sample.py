"""The random sample of unreferred photographs that graders read again, for quality control."""

import hashlib
from dataclasses import dataclass


@dataclass(frozen=True)
class Sample:
    percent: float = 10.0
    seed: int = 0

    def draws(self, content_hash: str) -> bool:
        """Each picture has a lot of its own, so a sample keeps its members as the folder or the percentage grows."""
        return lot(f"{self.seed} {content_hash}") < self.percent / 100


def lot(text: str) -> float:
    """A number from 0 to 1 that is as good as random, and the same on every machine."""
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:6]) / 2**48
