"""`cupola export --dicom`: a Segmentation and a structured report for each DICOM input."""

import warnings
from pathlib import Path

from PIL import Image
from pydicom import Dataset

from cupola.batch.records import Record
from cupola.batch.setup import Setup
from cupola.batch.store import Store
from cupola.errors import CupolaError, UnreadableError
from cupola.io.discovery import is_dicom
from cupola.io.writing import replacing
from cupola.pacs.segmentation import segmentation
from cupola.pacs.structured_report import structured_report
from cupola.pacs.subject import Subject, read_header
from cupola.report.sources import Exported, unchanged_source


def export_dicom(store: Store, out: Path) -> Exported:
    """Write the result in force of each DICOM input, in place of the files that an earlier export made of it."""
    exported, setup = Exported(), store.setup
    for record in store.records():
        try:
            if not _may_be_dicom(record.path) or not is_dicom(data := unchanged_source(record)):
                continue
            objects = _objects(record, data, setup)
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


def _objects(record: Record, data: bytes, setup: Setup) -> dict[str, Dataset]:
    if record.analysis.status == "error":
        raise UnreadableError(record.analysis.reason)
    # The libraries' complaints about a header quote its values, which may be the patient's name.
    with warnings.catch_warnings(action="ignore"):
        try:
            subject = Subject(read_header(data), record, setup)
            outlines = record.analysis.outlines
            objects = {"seg": segmentation(subject, outlines)} if outlines else {}
            return objects | {"sr": structured_report(subject, list(objects.values()))}
        except (ValueError, TypeError) as error:
            raise UnreadableError("its header holds a value that DICOM does not allow") from error
