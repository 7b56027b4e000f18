"""`keen review`, and its page in a browser."""

import json
import math

import keen
import numpy as np
import pytest
from keen.commands.advice import suggest
from keen.commands.shift import Shift
from support import ROOT, command, facts_of, feed, film, launch, mesh

NASTY = '</script><img src=x onerror="document.title=1"><!-- /* data */ & é'


def open_review(browser, page, *words):
    command("review", *words, "-o", page)
    browser.get(page.as_uri())
    assert browser.get_log("browser") == []
    return lambda name: browser.find_element("id", name).text


def slide_to(browser, threshold):
    script = "const slider = arguments[0]; slider.value = arguments[1]; slider.oninput()"
    browser.execute_script(script, browser.find_element("id", "threshold"), math.log(threshold))


def scored(path, *scores):
    inspections = [
        {"verdict": "fail" if score >= 6.5 else "pass", "score": score, "fails-up-to": score}
        for score in scores
    ]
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
    assert text("legend").split() == ["■", "good", "■", "bad"]


@pytest.mark.parametrize(
    "request_, errors",
    [
        ("", (1, 0)),
        ("--no-escapes", (0, 3)),
        ("--max-false-rejects 59%", (1, 0)),
        ("--max-false-rejects 60", (0, 3)),
        ("--no-escapes --max-false-rejects 10", None),
    ],
)
def test_a_request_is_met_or_refused(tmp_path, request_, errors):
    good, bad = scored(tmp_path / "good", 3, 4, 5, 7, 7.5), scored(tmp_path / "bad", 4.5, 12, 30, 40)
    advice = facts_of("review --good", good, "--bad", bad, request_, status=0 if errors else 3)["advice"]
    assert (advice["threshold"] and (advice["misses"], advice["false-alarms"])) == errors


def test_sets_that_hardly_separate_are_called_so(tmp_path):
    good, bad = scored(tmp_path / "good", 3, 4, 5, 6), scored(tmp_path / "bad", 3.5, 4.5, 5.5, 6.5)
    assert "hardly separate" in command("review --good", good, "--bad", bad).stderr


def specks_and_stains(seed):
    """A strong speck that min-area tolerates, and a wider stain that is fainter."""
    random, picture = np.random.default_rng(seed), film(seed).astype(int)
    picture[20:22, 30:32] += random.integers(0, 90)
    side = random.integers(3, 14)
    picture[80:80 + side, 110:110 + side] -= random.integers(0, 25)
    return picture.astype(np.uint8) if seed % 8 else film(seed)


@pytest.mark.parametrize("rules", ["", "min-area=12", "min-area=80"])
def test_a_report_tells_what_any_threshold_would_give(tmp_path, rules):
    inspector = f"keeninspect recipe={tmp_path}/recipe {rules}"
    feed(f"{inspector} teach=-1", tmp_path, map(film, range(100, 108))).lines()
    frames = [specks_and_stains(seed) for seed in range(64)]

    def run(threshold):
        return [
            line["inspection"]
            for line in feed(f"{inspector} threshold={threshold}", tmp_path, frames).lines()
        ]

    levels = [one["fails-up-to"] for one in run(6.5)]
    for threshold in (5.1, 6.5, 8.1, 11.1, 16.1, 25.1):
        assert [one["verdict"] == "fail" for one in run(threshold)] == [one >= threshold for one in levels]
    assert 0 < sum(one >= 6.5 for one in levels) < len(levels)


def test_no_figure_is_given_where_a_report_cannot_tell(tmp_path):
    inspector = "keeninspect method=texture min-area=80 try-thresholds=false"
    for name, spot in (("good", 0), ("bad", 60)):
        feed(inspector, tmp_path, [film(1), film(2, spot)]).path.rename(tmp_path / name)
    run = command("review --good good --bad bad --no-escapes", cwd=tmp_path, status=3)
    assert "cannot tell" in run.stderr and "misses" not in run.stdout


def test_the_taught_part_is_found_beside_the_report(browser, tmp_path):
    parts = "keenpanelsrc part=true strength=20 num-buffers=6 {} ! video/x-raw,width=400,height=300"
    inspector = "! keeninspect recipe=part.recipe features=off"
    launch(parts.format("defects=0"), inspector, "teach=-1 ! fakesink", cwd=tmp_path, check=True)
    launch(parts.format(""), inspector, "! keenreport location=a.jsonl ! fakesink", cwd=tmp_path, check=True)
    open_review(browser, tmp_path / "page.html", tmp_path / "a.jsonl")
    assert browser.execute_script("return [part.naturalWidth, part.naturalHeight]") == [400, 300]


def test_a_web_is_measured_in_metres(browser, tmp_path):
    frames = [film(seed, 60 * (seed == 20)) for seed in range(25)]
    fed = feed("keeninspect method=texture line-scan=true pixel-size=0.5", tmp_path, frames)
    assert "at 1.231 m, 41 mm across" in open_review(browser, tmp_path / "page.html", fed.path)("gallery")


@pytest.mark.parametrize(
    "good, bad, least, most",
    [([5], [5.01], 5, 5.01), ([0], [2], 1, 2), ([4, math.inf], [9, math.inf], 4, 9), ([3], [math.inf], 3, 9)],
)
def test_the_suggestion_lies_between(good, bad, least, most):
    assert least < suggest(good, bad)["threshold"] <= most


def test_a_threshold_that_passes_or_flags_all_is_not_suggested():
    assert suggest([0], [0])["threshold"] is suggest([7], [7])["threshold"] is None


def test_a_released_report_opens(browser, tmp_path):
    report = ROOT / "tests/contract/stored/report-1.jsonl"
    defects = sum(len(json.loads(line).get("defects", [])) for line in report.read_text().splitlines())
    text = open_review(browser, tmp_path / "page.html", report)
    assert defects > 0 and f" {defects} defects" in text("summary") and "cannot tell" in text("notices")


def test_runs_along_a_web_follow_each_other(tmp_path):
    report = tmp_path / "web.jsonl"
    for _ in range(2):
        source = (
            "keenpanelsrc num-buffers=2 defects=1 strength=20 pitch-y=16 ! video/x-raw,width=320,height=320"
        )
        launch(source, f"! keeninspect line-scan=true ! keenreport append=true location={report} ! fakesink")
    shift = Shift()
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
        assert cause in command("review", report, status=1).stderr
