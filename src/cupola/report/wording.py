"""Words and number formats that the report, the review page and the DICOM objects share."""

from datetime import datetime

from cupola.batch.records import Record

NOT_ASSESSED = (
    "“No referral” does not mean healthy: disc haemorrhage, nerve-fibre defects, a swollen disc, pressure and the "
    "visual field are not assessed."
)
RESEARCH_ONLY = "Research software, not a medical device."
VERDICTS = {"accept": "accepted", "refer": "referred", "cannot_grade": "found ungradable", None: "edited"}


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def fixed(value: float | None, digits: int = 2) -> str:
    return "\N{EN DASH}" if value is None else f"{value:.{digits}f}"


def percent(share: float) -> str:
    return "< 1%" if share < 0.01 else "> 99%" if share > 0.99 else f"{share:.0%}"


def counted(count: int, one: str, many: str | None = None) -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def standing(record: Record) -> str:
    """Whose result this is: the method's alone, or a person's, and since when."""
    review = record.review
    if review is None:
        return "Automatic result, not reviewed." + (" An earlier file's review is not used." if record.revision else "")
    done = VERDICTS[review.verdict]
    if review.outlines is not None:
        done = f"outlines corrected and {done}" if review.verdict else "outlines corrected"
    return f"{sentence(done)} by {review.reviewer}, {datetime.fromisoformat(review.time):%Y-%m-%d %H:%M} UTC."
