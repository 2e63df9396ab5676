"""Photographs in DICOM. Of the patient, only the ID and its issuer are ever read."""

import logging
import math
import warnings
from dataclasses import replace
from datetime import date
from io import BytesIO
from typing import Any

import numpy as np
import pydicom
from pydicom import uid
from pydicom.encaps import get_frame
from pydicom.pixels import apply_color_lut, get_decoder, pixel_array

from cupola.arrays import Pixels
from cupola.errors import UnreadableError
from cupola.io.pictures import DAMAGED, check_size, decode_picture, to_rgb
from cupola.io.statements import plain_name, spreadsheet_damage
from cupola.io.tables import UNKNOWN
from cupola.measures.rim import Eye
from cupola.photograph import Photograph, Stated

PHOTOGRAPHS = {
    uid.OphthalmicPhotography8BitImageStorage,
    uid.OphthalmicPhotography16BitImageStorage,
    uid.VLPhotographicImageStorage,
    uid.SecondaryCaptureImageStorage,
    uid.MultiFrameTrueColorSecondaryCaptureImageStorage,
}
WIDE_FIELD = {
    uid.WideFieldOphthalmicPhotographyStereographicProjectionImageStorage,
    uid.WideFieldOphthalmicPhotography3DCoordinatesImageStorage,
}
LOSSLESS_JPEG = (uid.JPEGLossless, uid.JPEGLosslessSV1)
EYES: dict[str, Eye] = {"L": "left", "R": "right"}
NOBODY = UNKNOWN | {"anon", "anonymous", "anonymised", "anonymized"}

# pydicom's complaints quote header values.
warnings.filterwarnings("ignore", module=r"pydicom\b")
logging.getLogger("pydicom").propagate = False


class UnreadablePixelsError(UnreadableError):
    """The header was read, so the `error` row can still say whose photograph is missing."""

    def __init__(self, reason: str, stated: Stated) -> None:
        super().__init__(reason)
        self.stated = stated


def decode_dicom(data: bytes, *, full_size: bool) -> tuple[Photograph, int, tuple[str, ...]]:
    """The first frame with what the header states, the number of frames, and any warnings."""
    dataset = pydicom.dcmread(BytesIO(data), force=True)
    if "TransferSyntaxUID" not in dataset.file_meta:
        implicit = dataset.original_encoding[0]
        dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian if implicit else uid.ExplicitVRLittleEndian
    kind = dataset.get("SOPClassUID")
    if kind is None:
        raise UnreadableError(DAMAGED)
    if kind in WIDE_FIELD:
        raise UnreadableError("wide-field DICOM photographs are out of scope")
    if kind not in PHOTOGRAPHS:
        raise UnreadableError(f"this DICOM object is not a photograph, but {kind.name}")
    stated, notes = _stated(dataset)
    frames = int(dataset.get("NumberOfFrames") or 1)
    try:
        return replace(_first_frame(dataset, frames, full_size), stated=stated), frames, notes
    except Exception as error:
        raise UnreadablePixelsError(str(error) if isinstance(error, UnreadableError) else DAMAGED, stated) from error


def read_statements(data: bytes) -> Stated:
    return _stated(pydicom.dcmread(BytesIO(data), force=True, stop_before_pixels=True))[0]


def _stated(dataset: pydicom.Dataset) -> tuple[Stated, tuple[str, ...]]:
    scale, notes = _scale(dataset)
    patient = plain_name(str(dataset.get("PatientID") or ""))
    if patient and (patient.lower() in NOBODY or spreadsheet_damage(patient)):
        patient, notes = None, (*notes, "the DICOM patient ID is one that many people may share, so it is not used")
    qualifiers = dataset.get("IssuerOfPatientIDQualifiersSequence") or [pydicom.Dataset()]
    issuer = dataset.get("IssuerOfPatientID") or qualifiers[0].get("UniversalEntityID")
    stated = Stated(
        patient=patient,
        issuer=plain_name(str(issuer or "")) if patient else None,
        date=_date(dataset),
        eye=EYES.get(dataset.get("ImageLaterality") or dataset.get("Laterality") or ""),
        um_per_pixel=scale,
        scale_source="dicom" if scale else None,
    )
    return stated, notes


def _first_frame(dataset: pydicom.Dataset, frames: int, full_size: bool) -> Photograph:
    check_size(dataset.Columns, dataset.Rows)
    syntax, colours = dataset.file_meta.TransferSyntaxUID, dataset.PhotometricInterpretation
    plain_jpeg = syntax in (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit, *LOSSLESS_JPEG) and dataset.BitsAllocated == 8
    if plain_jpeg:
        # This finds a damaged stream too, which pydicom's decoders would paint grey.
        frame = get_frame(dataset.PixelData, 0, number_of_frames=frames)
        photograph, _ = decode_picture(frame, full_size=full_size, exif=False)
        if colours.startswith("YBR") or colours == "MONOCHROME2" or syntax in LOSSLESS_JPEG:
            return photograph
    return Photograph.from_pixels(_pixels(dataset))


def _pixels(dataset: pydicom.Dataset) -> Pixels:
    syntax = dataset.file_meta.TransferSyntaxUID
    try:
        decodable = get_decoder(syntax).is_available
    except NotImplementedError:
        decodable = False
    if not decodable:
        raise UnreadableError(f"no decoder is installed for {syntax.name}; export it uncompressed")
    # pydicom has converted YBR to RGB here.
    values, bits = pixel_array(dataset, index=0, view_only=True), dataset.BitsStored
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        return to_rgb(apply_color_lut(values, dataset))
    pixels = to_rgb(values, bits)
    return np.invert(pixels) if dataset.PhotometricInterpretation == "MONOCHROME1" else pixels


def _date(dataset: pydicom.Dataset) -> str | None:
    """When the photograph was taken, or the nearest that the header says."""
    for name in ("AcquisitionDateTime", "AcquisitionDate", "StudyDate", "ContentDate"):
        try:
            return date.fromisoformat(str(dataset.get(name)).replace(".", "")[:8]).isoformat()
        except ValueError:
            continue
    return None


def _scale(dataset: pydicom.Dataset) -> tuple[float | None, tuple[str, ...]]:
    """Micrometres per pixel, or else why the header's spacing is of no use."""
    try:
        spacing: Any = dataset.get("PixelSpacing")
        if not spacing:
            return None, ()
        down, across = (round(float(mm) * 1000, 6) for mm in spacing)
    except (TypeError, ValueError):
        down = across = 0.0
    if not 0 < down < math.inf:
        return None, ("the DICOM pixel spacing is not valid, so it is not used",)
    if not math.isclose(down, across, rel_tol=0.01):
        return None, (f"the DICOM pixels are not square ({down:g} by {across:g} um), so their spacing is not used",)
    return down, ()
