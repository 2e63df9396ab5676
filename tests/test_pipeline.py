from shapes import ellipse

from cupola.analysis import Analysis, measured
from cupola.geometry.outlines import Outlines, no_outline
from cupola.photograph import Stated


def test_new_outlines_keep_the_files_warnings_and_judge_the_scale_afresh():
    analysis = Analysis(status="ungradable", stated=Stated(um_per_pixel=10), warnings=("two pages",))
    tiny = measured(analysis, Outlines(ellipse(0, 0, 9, 9), no_outline()))
    assert tiny.warnings == ("two pages", "scale refused: 10 um per pixel would make the disc 0.18 mm high")
    assert tiny.measurements.disc_height_mm is None
    mended = measured(tiny, Outlines(ellipse(0, 0, 90, 90), no_outline()))
    assert (mended.warnings, mended.measurements.disc_height_mm) == (("two pages",), 1.8)
