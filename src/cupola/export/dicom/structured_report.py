"""The measurements and the outcome as a DICOM structured report (TID 1500)."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

import numpy as np
from highdicom import sr
from pydicom import Dataset
from pydicom.sr.codedict import codes as standard

from cupola.export.dicom import codes
from cupola.export.dicom.subject import Subject, lasting_uid, person_name

SERIES_NUMBER = 9002


def structured_report(subject: Subject, companions: Sequence[Dataset]) -> Dataset:
    """A photograph that was not graded gets a report too, which says why. `companions` are listed as evidence."""
    signature = subject.record.signature
    device = sr.DeviceObserverIdentifyingAttributes(lasting_uid(subject.version), name="Cupola")
    content = sr.MeasurementReport(
        observation_context=sr.ObservationContext(
            observer_device_context=sr.ObserverContext(standard.DCM.Device, device)
        ),
        procedure_reported=codes.PROCEDURE,
        imaging_measurements=list(_groups(subject)),
    )
    report = sr.ComprehensiveSR(
        evidence=[subject.stand_in(), *companions],
        content=content[0],
        is_complete=True,
        is_final=subject.accepted,
        is_verified=subject.accepted,
        verifying_observer_name=person_name(signature.reviewer if signature else None),
        verifying_organization=subject.header.get("InstitutionName") or "Not stated",
        **subject.series("report", SERIES_NUMBER),
    )
    report.copy_patient_and_study_information(subject.header)
    if signature:
        signed = datetime.fromisoformat(signature.time)
        report.VerifyingObserverSequence[0].VerificationDateTime = f"{signed:%Y%m%d%H%M%S%z}"
    return report


def _groups(subject: Subject) -> Iterator[Any]:
    """The disc's group, which holds the measurements and the words, and then the cup's if there is a cup."""
    analysis = subject.record.analysis
    source = (subject.header.SOPClassUID, subject.header.SOPInstanceUID, subject.frames)
    for part, code in codes.PARTS.items():
        outline = getattr(analysis.outlines, part, ())
        shared: dict[str, Any] = {
            "tracking_identifier": sr.TrackingIdentifier(subject.uid(part), f"Optic {part}"),
            "finding_type": code,
            "algorithm_id": sr.AlgorithmIdentification("Cupola", subject.version),
            "finding_sites": [sr.FindingSite(codes.PARTS["disc"], codes.SIDES[analysis.eye])],
            "measurements": list(_measurements(subject)) if part == "disc" else None,
        }
        if len(outline):
            # DICOM counts from the corner of the first pixel, and closes a polygon by repeating its first point.
            corners = np.concatenate([outline, outline[:1]]) + 0.5
            corners = corners.clip(0, (subject.header.Columns, subject.header.Rows))
            region = sr.ImageRegion("POLYLINE", corners, sr.SourceImageForRegion(*source))
            group: Any = sr.PlanarROIMeasurementsAndQualitativeEvaluations(referenced_region=region, **shared)
        elif part == "disc":
            images = [sr.SourceImageForMeasurementGroup(*source)]
            group = sr.MeasurementsAndQualitativeEvaluations(source_images=images, **shared)
        else:
            continue
        if part == "disc":
            group[0].ContentSequence.extend(sr.TextContentItem(name, text, "CONTAINS") for name, text in subject.words)
        yield group


def _measurements(subject: Subject) -> Iterator[sr.Measurement]:
    cells = subject.cells
    for column, (name, unit) in codes.MEASUREMENTS.items():
        if column in cells:
            yield sr.Measurement(name, cells[column], unit)
    for sector, code in codes.SECTORS.items():
        if (mm := cells.get(f"rim_{sector}_mm")) is not None:
            site = sr.FindingSite(codes.PARTS["disc"], codes.SIDES[subject.record.analysis.eye], code)
            yield sr.Measurement(codes.RIM_WIDTH, round(1000 * mm), codes.UM, finding_sites=[site])
