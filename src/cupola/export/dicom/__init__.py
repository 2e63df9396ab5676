"""Results as DICOM objects, to go back to the archive that the photographs came from."""
