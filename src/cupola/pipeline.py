"""Photograph in, analysis out: locate and weigh, solve the CRF, measure, screen."""

from dataclasses import replace

from cupola.analysis import Analysis
from cupola.arrays import Array
from cupola.crf.refine import refine
from cupola.crf.solver import solve
from cupola.geometry.outlines import Outlines, area
from cupola.measures.measurements import SCALE_REFUSED, measure, scale_objection
from cupola.measures.screening import screen
from cupola.methods import load_method
from cupola.methods.base import Evidence, Refusal
from cupola.photograph import Photograph
from cupola.settings import Settings

UPSIDE_DOWN = "the photograph looks upside down, so the eye and the rim's sectors are named accordingly"


def analyze_photograph(photograph: Photograph, settings: Settings) -> Analysis:
    method = load_method(settings.method, settings.model)
    analysis = Analysis(status="ungradable", size=photograph.size, stated=photograph.stated)
    evidence = method.observe(photograph)
    if isinstance(evidence, Refusal):
        return replace(analysis, reason=evidence.reason)
    analysis = replace(
        analysis,
        inferred_eye=evidence.eye,
        upside_down=evidence.upside_down,
        pose=evidence.pose,
        fovea=evidence.fovea,
        quality=evidence.quality,
        cues=evidence.cues,
        warnings=(UPSIDE_DOWN,) if evidence.upside_down else (),
    )
    if evidence.quality is not None and evidence.quality < settings.min_quality:
        return replace(analysis, reason=evidence.weakness)
    disc, cup = boundaries(evidence)
    outlines = evidence.grid.outlines(disc, cup)
    if not area(outlines.disc):
        return replace(analysis, reason="no optic disc in view")
    analysis = with_outlines(analysis, outlines, settings)
    return replace(analysis, doubt=method.doubt(evidence, disc, cup), depth=evidence.depth)


def boundaries(evidence: Evidence) -> tuple[Array, Array]:
    """The disc's and the cup's label on each ray."""
    solution = solve(evidence.energy)
    return refine(evidence.energy, solution) if evidence.subpixel else (solution.disc, solution.cup)


def with_outlines(analysis: Analysis, outlines: Outlines, settings: Settings | None) -> Analysis:
    """Measure and screen outlines, whether the CRF or a person made them. Without settings, only measure."""
    scale = analysis.stated.um_per_pixel
    objection = scale_objection(analysis.pose.upright(outlines), scale) if scale is not None else None
    kept = tuple(warning for warning in analysis.warnings if not warning.startswith(SCALE_REFUSED))
    measurements = measure(
        outlines,
        eye=analysis.eye,
        upside_down=analysis.upside_down,
        pose=analysis.pose,
        fovea=analysis.fovea,
        um_per_pixel=None if objection else scale,
    )
    screening = None
    if settings is not None:
        risk = load_method(settings.method, settings.model).risk(outlines, measurements, analysis.cues)
        screening = screen(measurements, risk, prevalence=settings.prevalence)
    return replace(
        analysis,
        status="ok",
        reason=None,
        outlines=outlines,
        measurements=measurements,
        screening=screening,
        doubt=None,
        warnings=(*kept, objection) if objection else kept,
    )
