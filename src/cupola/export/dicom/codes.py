"""The coded concepts of the exported objects."""

from highdicom.coding_schemes import CodingSchemeIdentificationItem
from pydicom.sr.coding import Code

PRIVATE = "99CUPOLA"
"""For what no public scheme was found to name."""
PRIVATE_SCHEME = CodingSchemeIdentificationItem(PRIVATE, name="Cupola's own concepts")

ANATOMY = Code("91723000", "SCT", "Anatomical Structure")
PARTS = {"disc": Code("81016008", "SCT", "Optic nerve head"), "cup": Code("CUP", PRIVATE, "Optic cup")}
EYE = Code("81745001", "SCT", "Eye")
SIDES = {"right": Code("24028007", "SCT", "Right"), "left": Code("7771000", "SCT", "Left"), None: None}
SECTORS = {
    "inferior": Code("261089000", "SCT", "Inferior"),
    "superior": Code("264217000", "SCT", "Superior"),
    "nasal": Code("NASAL", PRIVATE, "Nasal"),
    "temporal": Code("TEMPORAL", PRIVATE, "Temporal"),
}

PROCEDURE = Code("DISC-ANALYSIS", PRIVATE, "Optic disc analysis of a fundus photograph")
FAMILY = Code("123110", "DCM", "Artificial Intelligence")
IMPRESSION = Code("121073", "DCM", "Impression")
RECOMMENDATION = Code("121075", "DCM", "Recommendation")
COMMENT = Code("121106", "DCM", "Comment")

RATIO = Code("{ratio}", "UCUM", "ratio")
MM2 = Code("mm2", "UCUM", "square millimeter")
UM = Code("um", "UCUM", "micrometer")
NUMBER = Code("1", "UCUM", "no units")

RIM_WIDTH = Code("131260", "DCM", "Neuroretinal rim width")
MEASUREMENTS = {
    "vcdr": (Code("131257", "DCM", "Cup to disc ratio vertical"), RATIO),
    "vcdr_low": (Code("VCDR-LOW", PRIVATE, "Vertical cup to disc ratio, low end of 90% interval"), RATIO),
    "vcdr_high": (Code("VCDR-HIGH", PRIVATE, "Vertical cup to disc ratio, high end of 90% interval"), RATIO),
    "hcdr": (Code("131258", "DCM", "Cup to disc ratio horizontal"), RATIO),
    "area_cdr": (Code("131256", "DCM", "Cup to disc area ratio"), RATIO),
    "rim_area_mm2": (Code("131259", "DCM", "Neuroretinal rim area"), MM2),
    "cup_area_mm2": (Code("131261", "DCM", "Optic cup area"), MM2),
    "disc_area_mm2": (Code("131262", "DCM", "Optic disc area"), MM2),
    "min_rim_to_disc": (Code("MIN-RDR", PRIVATE, "Narrowest rim to disc ratio"), RATIO),
    "ddls": (Code("DDLS", PRIVATE, "Disc Damage Likelihood Scale stage"), NUMBER),
    "glaucoma_probability": (Code("P-GLAUCOMA", PRIVATE, "Probability of glaucoma"), NUMBER),
}
"""By column of the results table: the concept and its unit."""
