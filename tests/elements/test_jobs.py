"""Jobs and their zones."""

import csv
import hashlib

import keen
import numpy as np
import pytest
from board import JOB, board, teach_board
from PIL import Image
from support import feed, film

STRICT = '[[zones]]\nname = "seal"\npolygon = [[50, 50], [80, 50], [80, 80], [50, 80]]\n'


@pytest.fixture
def job(tmp_path):
    return teach_board(tmp_path / "jobs", "angle-tolerance=180")


def judged(line):
    defects = [(one.get("zone"), one.get("tolerated", False)) for one in line["defects"]]
    return line["inspection"]["verdict"], defects


def lines_of(job, frames, settings=""):
    return feed(f"keeninspect job={job} {settings}", job.parent, frames).lines()


@pytest.mark.parametrize("pose", [{}, {"shift": 3}, {"angle": 180}], ids=str)
def test_zones_decide_by_place_size_and_count_wherever_the_part_lies(job, pose):
    cases = {
        ((160, 60),): ("pass", []),
        ((60, 60),): ("pass", [("body", True)]),
        ((60, 60, 14),): ("fail", [("body", False)]),
        ((30, 40), (60, 70), (100, 95)): ("fail", [("body", False)] * 3),
        ((210, 60),): ("fail", [(None, False)]),
        ((60, 106),): ("fail", [(None, False)]),
        ((60, 60, 5, 90), (210, 60, 5, 40)): ("fail", [(None, False), ("body", True)]),
    }
    assert list(map(judged, lines_of(job, [board(*marks, **pose) for marks in cases]))) == list(
        cases.values()
    )


@pytest.mark.parametrize("count", [1, 10])
def test_a_part_that_fills_the_frame_is_judged_all_over_whatever_angle_it_may_have(tmp_path, count):
    marks = [(x, y, 8) for x in range(20, 240, 50) for y in range(20, 180, 50)]
    frames = [*(board(seed=seed) for seed in range(count)), *map(board, marks)]
    lines = feed(
        f"keeninspect teach={count} method=template features=off angle-tolerance=180", tmp_path, frames
    ).lines()
    assert [len(line["defects"]) for line in lines[count:]] == [1] * len(marks)


def test_a_later_zone_lies_over_an_earlier_one(job):
    job.write_text(JOB + STRICT)
    lines = lines_of(job, [board((60, 60)), board((78, 60)), board((100, 60))])
    assert list(map(judged, lines)) == [("fail", [("seal", False)])] * 2 + [("pass", [("body", True)])]


def test_a_zone_keeps_its_own_threshold(job):
    job.write_text(f'recipe = "part.recipe"\nthreshold = 500\n{STRICT}threshold = 7')
    inside, outside = lines_of(job, [board((60, 60, 3, 30)), board((200, 60, 3, 30))])
    assert judged(inside) == ("fail", [("seal", False)]) and judged(outside) == ("pass", [])
    assert inside["inspection"]["fails-up-to"] == 1000 > 500 > outside["inspection"]["fails-up-to"] > 7
    job.write_text(f'recipe = "part.recipe"\n{STRICT}threshold = 500')
    assert [judged(line)[0] for line in lines_of(job, [board((60, 60, 3, 30)), board((200, 60, 3, 30))])] == [
        "pass",
        "fail",
    ]


def test_a_report_tells_what_any_threshold_would_give_under_zones(job):
    random = np.random.default_rng(1)
    places = [(25, 35), (105, 35), (65, 98), (215, 150)]
    frames = [
        board(
            *((x, y, random.integers(2, 13), random.integers(25)) for x, y in places[:seed % 5]), seed=seed
        )
        for seed in range(40)
    ]
    levels = [line["inspection"]["fails-up-to"] for line in lines_of(job, frames)]
    for threshold in (6.5, 9.1, 14.1, 22.1):
        fails = [judged(line)[0] == "fail" for line in lines_of(job, frames, f"threshold={threshold}")]
        assert fails == [level >= threshold for level in levels] and any(fails) and not all(fails)


def test_a_tolerated_defect_never_pushes_another_off_the_list(job):
    [line] = lines_of(job, [board((60, 60, 5, 90), (210, 60, 5, 30))], "max-defects=1")
    assert judged(line) == ("fail", [(None, False)])


def test_on_a_web_zones_are_lanes(tmp_path):
    lane = '[[zones]]\nname = "{}"\npolygon = [[{}, 0], [{}, 0], [{}, 9]]\n{}\n'.format
    text = 'line-scan = true\nmethod = "texture"\n' + lane("edge", 0, 40, 0, "ignore = true")
    (job := tmp_path / "web.toml").write_text(text + lane("trim", 40, 100, 40, "tolerate = { length = 8 }"))
    web = np.vstack([film(seed) for seed in range(12)])
    for x, y, rows in ((20, 300, 4), (60, 510, 4), (60, 760, 20), (130, 1100, 4)):
        web[y:y + rows, x:x + 4] += 60
    lines = lines_of(job, np.split(web, 12), "first-line=5000")
    found = [
        (one["web-line"], line["inspection"]["verdict"], one.get("zone"))
        for line in lines
        for one in line["defects"]
    ]
    assert found == [(5510, "pass", "trim"), (5760, "fail", "trim"), (6100, "fail", None)]


def test_every_verdict_names_what_judged_it(job):
    ids = [hashlib.sha256(path.read_bytes()).hexdigest()[:16] for path in (job, job.with_name("part.recipe"))]
    wanted = {"job": "board", "job-id": ids[0], "recipe-id": ids[1], "job-number": 7, "threshold": 6.5}
    assert wanted.items() <= lines_of(job, [board()])[0]["inspection"].items()
    report = feed(f"keeninspect job={job}", job.parent, [board((60, 60))], "format=csv").path
    [row] = csv.DictReader(report.read_text().splitlines())
    assert [row[key] for key in ("job-id", "recipe-id", "zone", "tolerated")] == [*ids, "body", "true"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_job_that_was_saved_on_windows_reads_as_any_other(job, encoding):
    text = JOB.replace('"part.recipe"', r"'..\jobs\part.recipe'").replace(
        "pixel-size", 'Method = "Template"\nPixel_Size'
    )
    job.write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert judged(lines_of(job, [board((60, 60))])[0]) == ("pass", [("body", True)])


FAULTS = [
    ("ignore", "ignored", 'line 9: a zone has no key "ignored"'),
    ("pixel-size", "pixel-sise", 'line 4: a job has no key "pixel-sise"'),
    ("length-mm", "lenght-mm", 'line 14: tolerate has no key "lenght-mm"'),
    ("= 0.1", '= "0.1"', "line 4: pixel-size must be a number"),
    ("= 0.1", "= nan", "line 4: pixel-size must be a number"),
    ("= 0.1", "= 0,1", "line 4"),
    ("= 0.1", "= [[1, }", "line 4"),
    ("= 0.1", "= 1 é", "line 4"),
    ("number = 7", "a." * 400000 + "a = 1", "dots"),
    ("number = 7", 'method = "best"', "one of auto, pitch"),
    ("number = 7", "teach = 5", "teach cannot be part of a job"),
    ("number = 7", "totals = 5", "no key"),
    ("number = 7", "Pixel_size = 5", "given twice"),
    ("pixel-size = 0.1", "", "needs pixel-size"),
    ("[180, 30], [180, 110], ", "", "3 to 1024 corners"),
    ('"label"', '"body"', "two zones"),
    ('"part.recipe"', r'"a\part.recipe"', "write a path with /"),
    ('"part.recipe"', r'"a\the.recipe"', "written with /"),
    ("[[20, 30], [120, 30], [120, 110], [20, 110]]", "[[900, 0], [990, 0], [990, 9]]", "covers nothing"),
    ("number = 7", 'mask = "missing.png"', "missing.png"),
    ("number = 7", "roi-x = 999", "outside the frame"),
    ("number = 7", "span-lines = 65", "multiple of 8"),
    ("part.recipe", "other.recipe", "other.recipe"),
    (JOB, "", "is empty"),
]


def test_a_bad_job_is_an_error_at_the_start(job):
    for old, new, cause in FAULTS:
        job.write_text(JOB.replace(old, new))
        error = feed(f"keeninspect job={job}", job.parent, [board()]).error
        assert error and cause in error and ("line" not in cause or "board.toml" in error), cause


def test_a_bad_job_while_playing_rejects_until_a_good_one_is_set(job):
    bad = job.with_name("bad.toml")
    with keen.Chain(f"keeninspect name=it job={job}") as chain:
        for old, new, cause in FAULTS:
            assert judged(chain.analyse(board((160, 60)))) == ("pass", [])
            bad.write_text(JOB.replace(old, new))
            chain["it"].set_property("job", str(bad))
            with pytest.warns(UserWarning, match=cause):
                seen = [chain.analyse(board())["inspection"] for _ in range(2)]
            assert [(one["verdict"], one["reason"][:3]) for one in seen] == [("fail", "no-")] * 2
            chain["it"].set_property("job", str(job))


def test_a_job_changes_everything_at_once_and_later_properties_override_it(job):
    (plain := job.with_name("plain.toml")).write_text('method = "texture"\nthreshold = 9')
    with keen.Chain(f"keeninspect name=it threshold=7 job={plain}") as chain:

        def judge(frame, **properties):
            for name, value in properties.items():
                chain["it"].set_property(name, value)
            inspection = chain.analyse(frame)["inspection"]
            return [inspection.get(key) for key in ("job", "method", "threshold", "verdict")]

        assert judge(film(1)) == ["plain", "texture", 9, "pass"]
        assert judge(board((160, 60)), job=str(job)) == ["board", "template", 7, "pass"]
        assert judge(film(2), job=str(plain), threshold=8) == ["plain", "texture", 8, "pass"]
        assert judge(film(3), job=str(plain)) == ["plain", "texture", 9, "pass"]


def test_the_overlay_draws_zones_and_masks_on_the_part(job):
    mask = np.zeros((192, 256), np.uint8)
    mask[140:170, 20:60] = 255
    Image.fromarray(mask).save(job.with_name("mask.png"))
    job.write_text('mask = "mask.png"\ncolour = "luma"\n' + JOB)
    with keen.Chain(f"keeninspect job={job} ! keenoverlay labels=false") as chain:
        drawn = chain.filter(np.dstack([board(angle=180)] * 3))[::-1, ::-1].astype(int)
    blue = drawn[..., 2] - drawn[..., 0] > 40
    assert blue[29:32, 25:115].any(0).all() and not blue[35:105, 25:115].any()
    assert (
        blue[142:168, 22:58].any(1).all() and blue[35:105, 145:175].any(1).all() and not blue[120:, 70:].any()
    )
