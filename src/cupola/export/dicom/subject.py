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
from pydicom.sr.coding import Code

from cupola.errors import UnreadableError
from cupola.export.columns import result_cells
from cupola.export.dicom.codes import MEASUREMENTS, PRIVATE_SCHEME, SECTORS
from cupola.export.dicom.words import report_words
from cupola.results.codec import compact
from cupola.results.records import Record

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


def person_name(name: str | None) -> str | None:
    """As one component of a DICOM name, which may hold no separators and at most 64 bytes."""
    return name and re.sub(r"[\\^=\x00-\x1f]", " ", name).encode()[:63].decode(errors="ignore") + "^"


@dataclass(frozen=True)
class Subject:
    header: Dataset
    record: Record

    @property
    def accepted(self) -> bool:
        return self.record.signature is not None

    @property
    def corrected(self) -> bool:
        return self.record.summary.corrected

    @property
    def frames(self) -> list[int] | None:
        """The frame that was analysed, where the source has several."""
        return [1] if is_multiframe_image(self.header) and int(self.header.get("NumberOfFrames") or 1) > 1 else None

    @property
    def version(self) -> str:
        maker = self.record.result.analysis.maker
        return f"{maker.software_version} {maker.method} {maker.model_version}"

    @cached_property
    def cells(self) -> dict[str, Any]:
        return result_cells(self.record.analysis)

    @cached_property
    def words(self) -> list[tuple[Code, str]]:
        return list(report_words(self.record, self.cells))

    @cached_property
    def _content(self) -> str:
        """All that the objects say, and nothing else."""
        analysis = self.record.analysis
        figures = {name: self.cells.get(name) for name in (*MEASUREMENTS, *(f"rim_{side}_mm" for side in SECTORS))}
        said = [analysis.outlines, analysis.eye, figures, [text for _, text in self.words], self.accepted]
        return f"{self.header.SOPInstanceUID} {self.version} {compact(said)}"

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
            "device_serial_number": self.record.result.analysis.maker.model_version,
            "content_qualification": None if self.accepted else "RESEARCH",
            "coding_schemes": [PRIVATE_SCHEME],
            "specific_character_set": "ISO_IR 192",
        }
