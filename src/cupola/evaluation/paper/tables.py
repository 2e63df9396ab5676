"""Results as Markdown."""

from collections.abc import Iterable, Sequence

import numpy as np

from cupola.arrays import Array


def spread(values: Sequence[float] | Array, digits: int = 3) -> str:
    """The paper's form: mean / standard deviation."""
    return f"{np.mean(values):.{digits}f} / {np.std(values):.{digits}f}" if len(values) else ""


def section(title: str, note: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(cells) + " |" for cells in (header, ["---"] * len(header), *rows)]
    return "\n".join([f"## {title}", "", note, "", *lines, ""])
