"""False alarms on real pairs, sensitivity to stand-ins for disease, and the relation to the visual field."""

from collections.abc import Iterator

import cv2
import numpy as np
from eyes import Case, Shot, share, tally
from scipy import stats

from cupola.change.course import Course, EyeVisit, follow
from cupola.change.limits import load_limits
from cupola.change.pair import make_pair
from cupola.change.stand_ins import DEEPEST, FAULTS, Fault, spoiled, with_rim_lost
from cupola.geometry.outlines import extent
from cupola.measures.rim import DEGREES, rim_profile, sector_degrees

SECTORS = (
    "nasal",
    "inferonasal",
    "inferior",
    "inferotemporal",
    "temporal",
    "superotemporal",
    "superior",
    "superonasal",
)
FRAMINGS: dict[str, Fault] = {
    "tinted": lambda x: x * (0.85, 1.05, 1.3),
    "cropped to 1.4 diameters": lambda x: x[148:372, 148:372],
    "turned 20 degrees": lambda x: cv2.warpAffine(x, cv2.getRotationMatrix2D((260, 260), 20, 1), x.shape[:2]),
    "stored sideways": np.rot90,
    "squashed to 3/4": lambda x: cv2.resize(x, None, fx=1, fy=0.75, interpolation=cv2.INTER_AREA),
}


def stability(eyes: list[list[Shot]], quiet: list[Case]) -> Iterator[str]:
    yield f"Consecutive pairs with no field progression called stable: {tally(quiet, 'stable')}"
    first = [Case(eye[0], shot) for eye in eyes if not eye[0].progressed for shot in eye[1:]]
    yield f"  each visit against the first: {tally(first, 'stable')}"
    results = [case.result for case in quiet if case.result.outlines]
    subtracted = [r.later.measurements.vcdr - r.baseline.measurements.vcdr for r in results]
    spread = np.std([r.vcdr_change for r in results])
    yield f"  SD of the change in vCDR {spread:.3f}; by subtracting {np.std(subtracted):.3f}"
    yield f"  within vcdr_noise: {share(abs(r.vcdr_change) <= r.vcdr_noise for r in results)}"
    within = (abs(r.rim_area_change_percent) <= r.rim_area_noise_percent for r in results)
    yield f"  within rim_area_noise_percent: {share(within)}"
    for other in (False, True):
        if noise := [r.vcdr_noise for r in results if r.other_camera == other]:
            yield f"  median vcdr_noise, {'another' if other else 'the same'} camera: {np.median(noise):.3f}"


def direction(shot: Shot, sector: int) -> float:
    return (sector_degrees(shot.row.eye)["nasal"] + 45 * sector * (1 if shot.row.eye == "right" else -1)) % 360


def warped(case: Case, sector: int, **options: float) -> Case:
    later = case.later
    photograph = with_rim_lost(later.photograph, later.outlined.anchor, direction(later, sector), **options)
    return Case(case.baseline, later.showing(photograph))


def has_room(shot: Shot, sector: int) -> bool:
    """Whether the rim there is wide enough to lose the whole of 0.08."""
    outlines = shot.outlined.anchor
    width = np.interp(direction(shot, sector), DEGREES, rim_profile(outlines).width, period=360)
    return bool(DEEPEST * width >= 0.08 * extent(outlines.disc)[1])


def subtracted_loss(case: Case) -> float:
    """The greatest loss of rim between the two photographs' own outlines, with no registration."""
    if not case.graded:
        return -np.inf
    before, after = (rim_profile(shot.outlined.anchor).rim_to_disc for shot in (case.baseline, case.later))
    return float((before - after).max())


def sensitivity(quiet: list[Case]) -> Iterator[str]:
    quiet = [case for case in quiet if case.graded]
    threshold = np.quantile([subtracted_loss(case) for case in quiet], 0.95)
    found, subtracted, placed = [], [], []
    for sector, name in enumerate(SECTORS):
        cases = [warped(case, sector) for case in quiet]
        found += (worse := [case.result.change == "worse" for case in cases])
        subtracted += [subtracted_loss(case) > threshold for case in cases]
        placed += [case.result.sector == name for case in cases if case.result.change == "worse" and not sector % 2]
        whole = (flag for flag, case in zip(worse, quiet, strict=True) if has_room(case.later, sector))
        yield f"  {name}: {share(worse)}; where the rim had room for it all {share(whole)}"
    yield f"A warp of up to 0.08 called worse: {share(found)}; by subtracting, at 5% false alarms: {share(subtracted)}"
    yield f"  of those centred on a sector, that sector was named: {share(placed)}"
    variants = {
        "a warp of 0.04": {"depth": 0.04},
        "a warp of 0.08 over 60 degrees": {"width": 60},
        "a warp of 0.08 over 180 degrees": {"width": 180},
        "pallor alone, 0.08": {"vessels_move": False},
        "pallor alone, 0.1 all round": {"vessels_move": False, "depth": 0.1, "width": np.inf},
        "a warp of 0.025 all round": {"depth": 0.025, "width": np.inf},
        "a warp of 0.05 all round": {"depth": 0.05, "width": np.inf},
        "a warp of 0.1 all round": {"depth": 0.1, "width": np.inf},
    }
    for name, options in variants.items():
        cases = [warped(case, n % len(SECTORS), **options) for n, case in enumerate(quiet)]
        size = np.median([case.result.vcdr_change for case in cases if case.result.outlines])
        yield f"  {name}: {tally(cases, 'worse')}; median change in vCDR {size:+.3f}"


def robustness(quiet: list[Case]) -> Iterator[str]:
    yield "Still stable, with the later photograph spoiled:"
    for name, fault in (FAULTS | FRAMINGS).items():
        cases = [
            Case(case.baseline, case.later.showing(spoiled(case.later.photograph, case.later.outlined.anchor, fault)))
            for case in quiet
            if case.graded
        ]
        noise = np.median([case.result.vcdr_noise for case in cases if case.result.outlines] or np.nan)
        yield f"  {name}: {tally(cases, 'stable')}; median vcdr_noise {noise:.3f}"


def followed(visits: list[list[Shot]]) -> Course[Shot]:
    return follow(
        [EyeVisit({shot: shot.outlined for shot in shots}, shots[0].years) for shots in visits],
        lambda baseline, later: make_pair(baseline.view, later.view),
        load_limits(visits[0][0].settings.method),
    )


def field(eyes: list[list[Shot]]) -> Iterator[str]:
    courses = [(eye, followed([[shot] for shot in eye])) for eye in eyes if eye[0].row.cells.get("field_progressed")]
    if not courses:
        return
    table = []
    for progressed in (True, False):
        own = [course for eye, course in courses if eye[0].progressed == progressed]
        flags = [any(change.change == "worse" for change in course.changes) for course in own]
        table.append([sum(flags), len(flags) - sum(flags)])
        rates = [course.vcdr_rate for course in own if course.vcdr_rate]
        yield f"Eyes whose field {'progressed' if progressed else 'did not progress'}, ever worse: {share(flags)}"
        yield f"  interval of the vCDR's rate holds zero: {share(rate.low <= 0 <= rate.high for rate in rates)}"
    yield f"  Fisher's exact test: p = {stats.fisher_exact(table).pvalue:.2f}"
    last = [
        (eye, course.changes[-1]) for eye, course in courses if course.baseline == 0 and course.changes[-1].outlines
    ]
    decibels = np.array([float(eye[-1].row.cells["field_db"]) - float(eye[0].row.cells["field_db"]) for eye, _ in last])
    for name in ("vcdr_change", "rim_area_change_percent"):
        rho = stats.spearmanr([getattr(change, name) for _, change in last], decibels)
        yield f"{name} against field_db, {len(last)} eyes: Spearman {rho.statistic:+.2f}, p = {rho.pvalue:.2f}"
    worse = np.array([change.change == "worse" for _, change in last])
    for name, group in {"worse": decibels[worse], "not worse": decibels[~worse]}.items():
        if len(group):
            yield f"  mean change in field_db of the {len(group)} eyes {name} at the last visit: {group.mean():+.1f}"

    triples = [eye for eye, course in courses if not eye[0].progressed and len(eye) > 2]
    changes = [[followed([eye[:1], later]).changes[0] for later in (eye[1:2], eye[2:3], eye[1:3])] for eye in triples]
    sizes = np.array([[c.vcdr_change for c in row] for row in changes if all(c.outlines for c in row)])
    if len(sizes):
        single, both = np.sqrt((sizes[:, :2] ** 2).mean()), np.sqrt((sizes[:, 2] ** 2).mean())
        yield f"Second and third visits as one, {len(sizes)} eyes: RMS change in vCDR {both:.4f}; singly {single:.4f}"
