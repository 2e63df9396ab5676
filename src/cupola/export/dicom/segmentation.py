"""The disc and the cup as a DICOM Segmentation."""

import highdicom as hd
import numpy as np
from pydicom import Dataset

from cupola.export.dicom import codes
from cupola.export.dicom.subject import Subject, person_name
from cupola.geometry.masks import fill
from cupola.geometry.outlines import Outlines
from cupola.render.surface import CUP_COLOUR, DISC_COLOUR

SERIES_NUMBER = 9001
COLOURS = {"disc": DISC_COLOUR, "cup": CUP_COLOUR}


def segmentation(subject: Subject, outlines: Outlines) -> Dataset:
    """Segment 1 is the whole disc, and segment 2 the cup within it, unless that is zero."""
    size = (subject.header.Columns, subject.header.Rows)
    masks = {part: fill(getattr(outlines, part), size) for part in codes.PARTS}
    masks = {part: mask for part, mask in masks.items() if part == "disc" or mask.any()}
    result = hd.seg.Segmentation(
        source_images=[subject.stand_in()],
        pixel_array=np.stack(list(masks.values()), axis=-1)[None],
        segmentation_type="BINARY",
        segment_descriptions=[_description(subject, part, number) for number, part in enumerate(masks, 1)],
        content_label="OPTIC_DISC",
        content_description="Optic disc and cup",
        content_creator_name=person_name(subject.record.result.outlined_by),
        **subject.series("outlines", SERIES_NUMBER),
    )
    result.copy_patient_and_study_information(subject.header)
    # Readers take a spacing only with a slice thickness, which a photograph has not; the source keeps the scale.
    result.SharedFunctionalGroupsSequence[0].pop("PixelMeasuresSequence", None)
    result.PatientOrientation = subject.header.get("PatientOrientation", "")
    if subject.frames:
        for frame in result.PerFrameFunctionalGroupsSequence:
            frame.DerivationImageSequence[0].SourceImageSequence[0].ReferencedFrameNumber = subject.frames
    return result


def _description(subject: Subject, part: str, number: int) -> hd.seg.SegmentDescription:
    return hd.seg.SegmentDescription(
        segment_number=number,
        segment_label=f"Optic {part}",
        segmented_property_category=codes.ANATOMY,
        segmented_property_type=codes.PARTS[part],
        algorithm_type="SEMIAUTOMATIC" if subject.corrected else "AUTOMATIC",
        algorithm_identification=hd.AlgorithmIdentificationSequence("Cupola", codes.FAMILY, subject.version),
        tracking_id=f"Optic {part}",
        tracking_uid=subject.uid(part),
        anatomic_regions=[codes.EYE],
        display_color=hd.color.CIELabColor.from_rgb(*COLOURS[part]),
    )
