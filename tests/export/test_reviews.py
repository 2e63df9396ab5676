from clinic import drawn
from cohorts import table


def test_every_reading_ever_saved_has_a_row_with_what_was_seen(clinic, cli):
    clinic.visit("P", 0.7, 0.3)
    file, note = clinic.root / "audit" / "reviews.csv", '=1+1, "urgent"\n' + "long " * 300 + "end"
    assert cli("export", clinic.out, "--reviews", file)[0] == 0 and table(file) == []
    clinic.say("P-right.png", "A", "accept")
    clinic.say("P-right.png", "B", "no_referral", note=note)
    clinic.say("P-right.png", "a", "cannot_grade")
    clinic.say("P-left.png", "B", correction=drawn(0.4))
    clinic.photos.rename(clinic.root / "unplugged")
    status, output = cli("export", clinic.out, "--reviews", file)
    assert status == 0 and "Readings (4)" in output
    rows = sorted(table(file), key=lambda row: int(row["serial"]))
    names = ("reviewer", "verdict", "decision", "current", "eye", "automatic_refer")
    assert [tuple(row[name] for name in names) for row in rows] == [
        ("A", "accept", "refer", "0", "right", "1"),
        ("B", "no_referral", "no_referral", "1", "right", "1"),
        ("a", "cannot_grade", "cannot_grade", "1", "right", "1"),
        ("B", "", "", "1", "left", "0"),
    ]
    assert [rows[0][f"seen_{name}"] for name in ("refer", "vcdr", "grounds")] == ["1", "0.7", "asymmetry"]
    assert (rows[1]["note"], rows[2]["cause"]) == (f"'{note}", "cataract")
    assert round(float(rows[3]["drawn_vcdr"]), 2) == 0.4

    assert cli("remove", clinic.out, "--patient", "P", "--yes")[0] == 0
    assert cli("export", clinic.out, "--reviews", file)[0] == 0 and table(file) == []


def test_it_replaces_no_other_table(clinic, cli):
    clinic.visit("P", 0.3, 0.3)
    for file in (clinic.root / "manifest.csv", clinic.out / "results.csv"):
        before = file.read_bytes()
        assert cli("export", clinic.out, "--reviews", file)[0] == 2 and file.read_bytes() == before
