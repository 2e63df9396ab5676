"""What the Segmentation and the structured report of one photograph have in common."""

import re
import uuid
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from typing import Any

import pydicom
from highdicom.utils import is_multiframe_image
from pydicom import Dataset

from cupola.batch.codec import encode
from cupola.batch.records import Record
from cupola.batch.setup import Setup
from cupola.errors import UnreadableError
from cupola.pacs.codes import PRIVATE_SCHEME

IDENTITY = ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID")
PATIENT_AND_STUDY = (
    *("PatientID", "PatientName", "PatientBirthDate", "PatientSex"),
    *("AccessionNumber", "StudyID", "StudyDate", "StudyTime", "ReferringPhysicianName"),
)
LOSSY = ("LossyImageCompression", "LossyImageCompressionRatio", "LossyImageCompressionMethod")
NAMESPACE = uuid.UUID("6f1d3c0e-5b0a-4c57-9a43-0c7e1d2b8a61")


def read_header(data: bytes) -> Dataset:
    """A source's header, with its text decoded so that it can be written again as UTF-8."""
    header = pydicom.dcmread(BytesIO(data), force=True, stop_before_pixels=True)
    if missing := [name for name in IDENTITY if not header.get(name)]:
        raise UnreadableError(f"its header has no {' or '.join(missing)}, so nothing can refer to it")
    header.remove_private_tags()
    header.decode()
    return header


def lasting_uid(*parts: object) -> str:
    """The same UID for the same parts, so that exporting twice puts nothing into an archive twice."""
    return f"2.25.{uuid.uuid5(NAMESPACE, repr(parts)).int}"


@dataclass(frozen=True)
class Subject:
    header: Dataset
    record: Record
    setup: Setup

    @property
    def accepted(self) -> bool:
        return self.record.review is not None and self.record.review.verdict == "accept"

    @property
    def corrected(self) -> bool:
        return self.record.review is not None and self.record.review.outlines is not None

    @property
    def reviewer(self) -> str | None:
        """As one component of a DICOM name, which may hold no separators and at most 64 bytes."""
        if self.record.review is None:
            return None
        name = re.sub(r"[\\^=\x00-\x1f]", " ", self.record.review.reviewer)
        return name.encode()[:63].decode(errors="ignore") + "^"

    @property
    def frames(self) -> list[int] | None:
        """The frame that was analysed, where the source has several."""
        return [1] if is_multiframe_image(self.header) and int(self.header.get("NumberOfFrames") or 1) > 1 else None

    @property
    def version(self) -> str:
        return f"{self.setup.software_version} {self.setup.settings.method} {self.setup.model_version}"

    @cached_property
    def _content(self) -> str:
        review = self.record.review
        return f"{self.header.SOPInstanceUID} {self.version} {encode(self.record.analysis)} {encode(review)}"

    def stand_in(self) -> Dataset:
        """The source as highdicom can take it: one flat picture of nobody, since it refuses odd or missing details.

        It also expects every multi-frame class to have functional groups, which Ophthalmic Photography has not. Use
        `copy_patient_and_study_information(header)` on what is made from this.
        """
        source, shared = Dataset(), Dataset()
        shared.PixelMeasuresSequence = [Dataset()]
        kept = (*IDENTITY, *LOSSY, "SOPClassUID", "Rows", "Columns")
        values: dict[Any, Any] = {name: self.header.get(name) for name in kept if self.header.get(name)}
        values |= {"Modality": "OP", "NumberOfFrames": 1, "SharedFunctionalGroupsSequence": [shared]}
        values |= dict.fromkeys(PATIENT_AND_STUDY, "")
        source.update(values)
        return source

    def uid(self, role: str) -> str:
        """A UID that changes when the result or its review does."""
        return lasting_uid(role, self._content)

    def series(self, kind: str, number: int) -> dict[str, Any]:
        """The arguments that make an object the one instance of its own series in the source's study."""
        made = "corrected" if self.corrected else "automatic"
        side = {"right": " OD", "left": " OS", None: ""}[self.record.analysis.eye]
        marks = "accepted by a reviewer" if self.accepted else f"{made}, unverified, for research"
        return {
            "series_instance_uid": self.uid(f"{kind} series"),
            "series_number": number,
            "series_description": f"Cupola disc {kind}{side}: {marks}",
            "sop_instance_uid": self.uid(kind),
            "instance_number": 1,
            "manufacturer": "Cupola",
            "manufacturer_model_name": "Cupola",
            "software_versions": self.version,
            "device_serial_number": self.setup.model_version,
            "content_qualification": None if self.accepted else "RESEARCH",
            "coding_schemes": [PRIVATE_SCHEME],
            "specific_character_set": "ISO_IR 192",
        }
