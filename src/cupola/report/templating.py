"""Jinja, set up so that users' text stays text and a misspelt name is an error."""

from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from cupola.report import charts
from cupola.screening import wording

TEMPLATES = Path(__file__).with_name("templates")


@cache
def templates(*more: Path) -> Environment:
    """The report's templates, and those in `more` folders, which may use its parts."""
    environment = Environment(
        loader=FileSystemLoader([TEMPLATES, *more]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {name: getattr(wording, name) for name in ("sentence", "fixed", "percent", "counted")}
    environment.filters["file_name"] = lambda path: Path(path).name
    environment.globals |= {
        "not_assessed": wording.NOT_ASSESSED,
        "research_only": wording.RESEARCH_ONLY,
        "normal_lines": charts.normal_lines,
        "normal_eyes": sum(charts.normal_rim()["eyes"].values()),
        "rim_steps": charts.STEPS,
    }
    return environment
