"""Make misleading copies of whole photographs, and count those that get a safe result. Prints a Markdown table.

python benchmarks/misleading.py MANIFEST... [--split test] [--each 30] [--model DIR]
"""

import math
from collections import Counter
from pathlib import Path

import numpy as np
import typer

import cupola
from cupola.evaluation.misleading import FAULTS, Original
from cupola.evaluation.paper.tables import section
from cupola.io.labelled import read_labelled
from cupola.io.photographs import read_photograph


def main(manifests: list[Path], split: str = "test", each: int = 30, model: Path | None = None) -> None:
    originals = []
    for manifest in manifests:
        rows = read_labelled([manifest], split=split)
        pictures = [read_photograph(row.image).raster.values for row in rows[:: math.ceil(len(rows) / each)]]
        for index, pixels in enumerate(pictures):
            if (analysis := cupola.analyze(pixels, model=model)).status == "ok":
                originals.append(Original(pixels, analysis, pictures[index - 1]))
    lines = []
    for name, fault in FAULTS.items():
        rng = np.random.default_rng(0)
        results = cupola.analyze_many((fault.copy(original, rng) for original in originals), model=model)
        tally = Counter(
            (fault.is_handled(original.analysis, result), result.status == "ok")
            for original, result in zip(originals, results, strict=True)
        )
        counts = [tally[handled, measured] for handled in (True, False) for measured in (True, False)]
        lines.append([name, f"{sum(counts[:2]) / len(originals):.3f}", *map(str, counts)])
    header = ["Copy", "Right", "Measured rightly", "Refused for its cause", "Measured wrongly", "Refused for another"]
    print(section("Misleading pictures", f"Copies of {len(originals)} photographs.", header, lines))


if __name__ == "__main__":
    typer.run(main)
