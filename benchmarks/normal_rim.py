"""Measure the range of normal rims that the report draws behind each eye's profile.

    python benchmarks/normal_rim.py ../shared/data/{origa,refuge}/manifest.csv

Uses the reference outlines of the `train` rows that are labelled as not glaucomatous and whose eye is known, and
rewrites src/cupola/report/normal_rim.json.
"""

import json
from collections import Counter
from pathlib import Path

import numpy as np
import typer

from cupola.geometry.masks import trace
from cupola.geometry.outlines import Outlines, centroid
from cupola.io.label_masks import read_mask
from cupola.io.labelled import read_labelled
from cupola.report.charts import NORMAL_RIM, rim_round_the_clock

PERCENTILES = (1, 5, 50, 95)


def main(manifests: list[Path]) -> None:
    profiles, sources = [], Counter[str]()
    for row in read_labelled(manifests, split="train"):
        if row.glaucoma is not False or not (row.disc_mask and row.cup_mask):
            continue
        outlines = Outlines(trace(read_mask(row.disc_mask)), trace(read_mask(row.cup_mask)))
        eye = row.eye
        if eye is None and row.fovea is not None:
            eye = "right" if centroid(outlines.disc)[0] > row.fovea[0] else "left"
        if eye is not None:
            profiles.append(rim_round_the_clock(outlines, eye))
            sources[row.source] += 1
    known = np.array(profiles)
    # Mirroring swaps temporal with nasal, which lie half a turn apart.
    mirrored = np.roll(known[:, ::-1], known.shape[1] // 2 + 1, axis=1)
    table = {
        "version": 1,
        "quantity": "rim-to-disc ratio at even steps from temporal through superior, nasal and inferior",
        "from": "graders' outlines of train rows labelled not glaucomatous, by benchmarks/normal_rim.py",
        "eyes": dict(sources),
    } | {
        name: {percent: np.percentile(rims, percent, axis=0).round(3).tolist() for percent in PERCENTILES}
        for name, rims in (("known_eye", known), ("unknown_eye", np.concatenate([known, mirrored])))
    }
    NORMAL_RIM.write_text(json.dumps(table) + "\n")
    typer.echo(f"{NORMAL_RIM}: {dict(sources)}")


if __name__ == "__main__":
    typer.run(main)
