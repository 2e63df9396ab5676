"""Files in and out: photographs, DICOM, manifests, masks and tables."""
