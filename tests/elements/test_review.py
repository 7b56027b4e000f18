"""review.py, and its page in a browser."""

import json
import math
import subprocess

import keen
import pytest
import review
from support import ROOT, launch, mesh

NASTY = '</script><img src=x onerror="document.title=1"><!-- /* data */ & é'


def write_review(*words):
    return subprocess.run([ROOT / "pipelines/review.py", *words], capture_output=True, text=True)


def open_review(browser, page, *words):
    run = write_review(*words, "-o", page)
    assert run.returncode == 0, run.stderr
    browser.get(page.as_uri())
    assert browser.get_log("browser") == []
    return lambda name: browser.find_element("id", name).text


def slide_to(browser, threshold):
    script = "const slider = arguments[0]; slider.value = arguments[1]; slider.oninput()"
    browser.execute_script(script, browser.find_element("id", "threshold"), math.log(threshold))


def scored(path, *scores):
    inspections = [{"verdict": "fail" if score >= 6.5 else "pass", "score": score} for score in scores]
    lines = [
        {"frame": i, "width": 9, "height": 9, "inspection": one, "defects": []}
        for i, one in enumerate(inspections)
    ]
    path.write_text("\ufeff" + "".join(json.dumps(line) + "\r\n" for line in lines))
    return path


def test_a_shift_with_crops_filters_and_ids(browser, tmp_path):
    report = tmp_path / '<b>"shift".jsonl'
    inspector = keen.element("keeninspect", [f"crop-location={tmp_path}/crops", "pixel-size=0.5"])
    with keen.Chain(f"{inspector} ! {keen.element('keenreport', [f'location={report}'])}") as chain:
        for seed, faults in enumerate([[], [(50, 50, 4, 4), (150, 100, 40, 2)], [], [(250, 200, 3, 3)]]):
            chain.analyse(mesh(faults=faults, seed=seed), part_id=NASTY)
    with report.open("a") as file:
        file.write('{"frame":4,"pts":nu\0\0\0')
    text = open_review(browser, tmp_path / "page.html", report)
    assert browser.title == f"Inspection review: {report.name}"
    assert text("summary") == "4 frames judged, 50.00% passed, 3 defects."
    assert "line 5 is cut short" in text("notices") and text("gallery").count(f"part-id: {NASTY}") == 3
    assert [
        image.get_property("naturalWidth") > 64 for image in browser.find_elements("tag name", "img")
    ] == [True] * 3

    browser.find_element("id", "least").send_keys("1.8")
    assert text("shown").startswith("2 of 3")
    browser.find_element("name", "spot").click()
    assert text("shown").startswith("1 of 3") and "scratch, 20 × 1 mm" in text("gallery")
    slide_to(browser, 1)
    assert "flags 4 of 4" in text("flagged") and "Newly flagged: 2" in text("flagged")
    browser.find_element("id", "map").click()
    assert "nearest" in text("shown") and browser.get_log("browser") == []


def test_good_against_bad(browser, tmp_path):
    good, bad = scored(tmp_path / "good", 3, 4, 5, 7, 7.5), scored(tmp_path / "bad", 4.5, 12, 30, 40)
    text = open_review(browser, tmp_path / "page.html", "--good", good, "--bad", bad)
    assert (
        text("advice") == "Suggested threshold: 9.5. It misses 1 of 4 bad frames, and flags 0 of 5 good ones."
    )
    slide_to(browser, 4.2)
    assert text("rates") == "At 4.2: 0 of 4 missed, 3 of 5 false alarms."


@pytest.mark.parametrize(
    "good, bad, least, most",
    [([5], [5.01], 5, 5.01), ([0], [0], 1, 2), ([4, math.inf], [9, math.inf], 4, 9), ([3], [math.inf], 3, 9)],
)
def test_the_suggestion_lies_between(good, bad, least, most):
    assert least < review.suggest(good, bad)["threshold"] <= most


def test_a_released_report_opens(browser, tmp_path):
    report = ROOT / "tests/contract/stored/report-1.jsonl"
    defects = sum(len(json.loads(line).get("defects", [])) for line in report.read_text().splitlines())
    text = open_review(browser, tmp_path / "page.html", report)
    assert defects > 0 and f" {defects} defects" in text("summary") and "no score" in text("notices")


def test_runs_along_a_web_follow_each_other(tmp_path):
    report = tmp_path / "web.jsonl"
    for _ in range(2):
        source = (
            "keenpanelsrc num-buffers=2 defects=1 strength=20 pitch-y=16 ! video/x-raw,width=320,height=320"
        )
        launch(source, f"! keeninspect line-scan=true ! keenreport append=true location={report} ! fakesink")
    shift = review.Shift()
    shift.read(report, "")
    places = sorted(defect["y"] for defect in shift.defects)
    assert shift.web_lines == 1280 and len(places) == 4 and places[2:] == [y + 640 for y in places[:2]]


def test_what_is_no_report_is_refused(tmp_path):
    (tmp_path / "odd").write_text('{"inspection":{"verdict":"pass"},"defects":7}\n')
    kept = scored(tmp_path / "kept.html", 3)
    for report, cause in (
        (ROOT / "tests/contract/stored/report-1.csv", "format=jsonl"),
        (tmp_path / "odd", "line 1"),
        (tmp_path / "missing", "No such file"),
        (kept, "would replace"),
    ):
        run = write_review(report)
        assert run.returncode == 1 and cause in run.stderr and "Traceback" not in run.stderr
