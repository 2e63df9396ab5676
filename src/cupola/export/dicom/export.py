"""`cupola export --dicom`: a Segmentation and a structured report for each DICOM input."""

import warnings
from pathlib import Path

from PIL import Image
from pydicom import Dataset

from cupola.batch.store import Store
from cupola.errors import CupolaError, UnreadableError
from cupola.export.dicom.segmentation import segmentation
from cupola.export.dicom.structured_report import structured_report
from cupola.export.dicom.subject import Subject, read_header
from cupola.export.exported import Exported
from cupola.io.discovery import is_dicom
from cupola.io.writing import replacing
from cupola.results.records import Record


def export_dicom(store: Store, out: Path) -> Exported:
    """Write the result in force of each DICOM input, in place of the files that an earlier export made of it."""
    exported = Exported()
    for record in store.records():
        try:
            if not _may_be_dicom(record.path) or not is_dicom(data := store.whereabouts(record.id).read()):
                continue
            objects = _objects(record, data)
        except CupolaError as error:
            exported.left_out.append((str(record.path), str(error)))
            continue
        exported.count += 1
        for kind in ("seg", "sr"):
            file = out / f"cupola-{record.id}-{str(record.content_hash)[:12]}-{kind}.dcm"
            if kind in objects:
                with replacing(file) as partial:
                    objects[kind].save_as(partial, enforce_file_format=True)
            else:
                file.unlink(missing_ok=True)
    if not exported.count and not exported.left_out:
        raise CupolaError(f"no input of {store.folder} is a DICOM file, so there is no study to add results to")
    return exported


def _may_be_dicom(path: Path) -> bool:
    """By its name, which outlasts the file, or else by its first bytes."""
    if path.suffix.lower() not in Image.registered_extensions():
        return True
    try:
        with path.open("rb") as file:
            return is_dicom(file.read(512))
    except OSError:
        return False


def _objects(record: Record, data: bytes) -> dict[str, Dataset]:
    if record.analysis.status == "error":
        raise UnreadableError(record.analysis.reason)
    # The libraries' complaints about a header quote its values, which may be the patient's name.
    with warnings.catch_warnings(action="ignore"):
        try:
            subject = Subject(read_header(data), record)
            outlines = record.analysis.outlines
            objects = {"seg": segmentation(subject, outlines)} if outlines else {}
            return objects | {"sr": structured_report(subject, list(objects.values()))}
        except (ValueError, TypeError) as error:
            raise UnreadableError("its header holds a value that DICOM does not allow") from error
