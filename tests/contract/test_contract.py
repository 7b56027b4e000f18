"""What has been released stays as it is. Anything may be added. The files in stored/ come from releases."""

import csv
import pathlib
import shutil

import facts
import numpy as np
import pytest

HERE = pathlib.Path(__file__).parent
STORED = HERE / "stored"
RELEASED = (HERE / "released.txt").read_text().splitlines()


@pytest.fixture(scope="module")
def offered():
    return facts.all_facts()


def built_without_cuda():
    try:
        facts.play("videotestsrc num-buffers=1 ! keenmedian backend=cuda")
    except RuntimeError as error:
        return "built without it" in str(error)
    return False


@pytest.mark.needs("ffmpeg")
def test_every_released_fact_holds(offered):
    assert [fact for fact in RELEASED if "CUDAMemory" not in fact and fact not in offered] == []


@pytest.mark.needs("ffmpeg")
def test_every_released_cuda_format_is_taken(offered):
    if built_without_cuda():
        pytest.skip("this build has no CUDA")
    assert [fact for fact in RELEASED if "CUDAMemory" in fact and fact not in offered] == []


def test_diffusion_is_within_a_level_of_the_release():
    released = np.loadtxt(STORED / "diffused.txt").ravel()
    assert abs(facts.diffused() - released).max() <= 1


def test_a_version_1_kernel_file_means_the_same():
    def output(setting):
        return facts.play(f"{facts.PANEL} keenconvolve {setting}")[2]

    assert output(f'kernel-file="{STORED}/kernel-1.txt"') == output('kernel="1 2 1; 2 -4 2; 0.5 2 0"')
    assert output('kernel="1"') != output('kernel="1 2 1; 2 -4 2; 0.5 2 0"')


def test_a_version_1_volume_opens_whole():
    slices = facts.play(f'keenmrcsrc location="{STORED}/volume-1.mrc" ! video/x-keen-slice')[2]
    assert np.frombuffer(b"".join(slices), "<f4").tolist() == facts.noise(96).tolist()


def test_a_version_1_csv_report_is_continued_under_its_own_header(tmp_path):
    path = pathlib.Path(shutil.copy(STORED / "report-1.csv", tmp_path))
    old = path.read_text()
    facts.play(f"{facts.PANEL} keeninspect ! keenreport location={path} format=csv append=true")
    assert path.read_text().startswith(old)
    header, *rows = csv.reader(path.read_text().splitlines())
    assert {len(row) for row in rows} == {len(header)}
    assert [row[header.index("kind")] for row in rows] == 4 * (3 * ["planted"] + 3 * ["defect"])


@pytest.mark.parametrize("method", ["pitch", "texture", "template"])
@pytest.mark.parametrize("defects, verdict", [(0, "pass"), (1, "fail")])
@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_recipe_still_sorts_its_product(version, method, defects, verdict):
    drawn = {"pitch": "seed=20", "texture": "pitch-x=0 pitch-y=0", "template": "part=true"}[method]
    source = f"keenpanelsrc num-buffers=1 {drawn} defects={defects} strength=25"
    judge = f'keeninspect recipe="{STORED}/{method}-{version}.recipe"'
    [result, _] = facts.play(f"{source} ! video/x-raw,width=160,height=120 ! {judge}")[1]
    assert (result.get_string("method"), result.get_string("verdict")) == (method, verdict)
