"""The results as files for other programs: tables, outlines, corrections and DICOM."""
