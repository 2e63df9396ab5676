"""Words and number formats that the report, the review page and the DICOM objects share."""

from datetime import datetime

from cupola.screening.resolve import Result

NOT_ASSESSED = (
    "“No referral” does not mean healthy: disc haemorrhage, nerve-fibre defects, a swollen disc, pressure and the "
    "visual field are not assessed."
)
RESEARCH_ONLY = "Research software, not a medical device."
VERDICTS = {
    "accept": "accepted",
    "refer": "referred",
    "no_referral": "not referred",
    "cannot_grade": "found ungradable",
}


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def counted(count: int, one: str, many: str | None = None) -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def whose_result(result: Result) -> str:
    """The method's alone, or what each person has done to it, and when."""
    said = []
    for reading in result.readings:
        done = [VERDICTS[reading.verdict]] if reading.verdict else []
        if reading.disc and reading.disc is result.disc and reading.disc.author:
            done.insert(0, "outlines corrected")
        elif reading.signs and reading.seen.disc is not result.disc:
            done = [f"other outlines {done[0]}"]
        what = " and ".join(done) or ("a note" if reading.note else "edited")
        what += f" ({reading.cause})" * (reading.verdict == "no_referral") + ", to settle it," * reading.settles
        said.append(
            f"{sentence(what)} by {reading.reviewer}, {datetime.fromisoformat(reading.time):%Y-%m-%d %H:%M} UTC."
        )
    if result.outlined_by and not any(reading.disc is result.disc for reading in result.readings):
        said.insert(0, f"Outlines corrected by {result.outlined_by}.")
    return " ".join(said) or "Automatic result, not reviewed."


def notes(result: Result) -> str | None:
    """Everyone's notes. Each has its writer's name, unless the only one is by the result's own reviewer."""
    written = [reading for reading in result.readings if reading.note]
    if written == [result.review]:
        return written[0].note
    return "; ".join(f"{reading.reviewer}: {reading.note}" for reading in written) or None
