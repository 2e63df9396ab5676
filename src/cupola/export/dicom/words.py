"""What a structured report says in words."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from pydicom.sr.coding import Code

from cupola.export.dicom import codes
from cupola.results.records import Record
from cupola.screening.wording import NOT_ASSESSED, RESEARCH_ONLY, notes, sentence, whose_result

RECOMMENDATIONS = {
    "refer": "Refer",
    "no referral": "No referral for this eye",
    "retake": "Not graded; photograph again",
}


def report_words(record: Record, cells: Mapping[str, Any]) -> Iterator[tuple[Code, str]]:
    analysis, row = record.analysis, record.summary
    assert row.outcome
    findings = analysis.screening.findings if analysis.screening else [f"not graded: {analysis.reason}"]
    note = notes(record.result)
    comments = [
        whose_result(record.result),
        note and f"Reviewer's note: {note}",
        row.visit_outcome != row.outcome and f"The outcome of the whole visit is: {row.visit_outcome}.",
        sentence(cells.get("warnings", "")),
        "um_per_pixel" in cells and f"Sizes assume {cells['um_per_pixel']:g} um per pixel ({cells['scale_source']}).",
        analysis.screening and f"The probability assumes a prevalence of {100 * record.policy.prevalence:g}%.",
        f"{NOT_ASSESSED} {RESEARCH_ONLY}",
    ]
    said = [(codes.RECOMMENDATION, RECOMMENDATIONS[row.outcome])]
    said += [(codes.IMPRESSION, sentence(finding)) for finding in (row.visit_referral, *findings) if finding]
    said += [(codes.COMMENT, comment) for comment in comments if comment]
    return ((name, re.sub(r"[\x00-\x09\x0b-\x1f\x7f]", " ", text)) for name, text in said)
