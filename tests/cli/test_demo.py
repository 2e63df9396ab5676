from cohorts import results


def test_the_demo_ends_with_every_output_and_a_report(cli, tmp_path):
    status, output = cli("demo", "--out", tmp_path)
    row = results(tmp_path)["retina.jpg"]
    assert (status, row["status"], row["eye"]) == (0, "ok", "left")
    assert all((tmp_path / row[name]).is_file() for name in ("mask", "overlay", "crop", "depth", "depth_picture"))
    assert (tmp_path / "report" / "index.html").is_file() and "index.html" in output
