import os
import signal
import subprocess

import mrcfile
import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from support import ROOT, Fed, Gst, launch, mesh, report


def diffuse(folder, data, settings=""):
    mrcfile.new(folder / "in.mrc", data.astype(np.float32), overwrite=True).close()
    run = launch(
        f"keenmrcsrc location={folder}/in.mrc ! keendiffuse",
        settings,
        f"! keenmrcsink location={folder}/out.mrc",
    )
    return mrcfile.read(folder / "out.mrc") if run.returncode == 0 else run.stderr


def phantom(side):
    z, y, x = np.mgrid[:side, :side, :side] * 64 / side
    return 1.0 * (
        (abs(0.8 * x + 0.5 * y + 0.33 * z - 30) < 2)
        | (abs(z - 52 - 0.1 * x) < 1.5)
        | (np.hypot(x - 50, y - 12 - 0.2 * z) < 3)
        | (np.hypot(y - 55, z - 10 - 0.3 * x) < 2.5)
        | ((x - 42) ** 2 + (y - 40) ** 2 + (z - 30) ** 2 < 90)
        | (np.hypot(x - 14, np.hypot(y - 50, z - 36)) < 5)
    )


def noisy(clean, sigma):
    return clean + np.random.default_rng(1).normal(0, sigma, clean.shape)


def numpy_iteration(image, mode, contrast, noise, sigma, rho, step):
    """The manual's formulas on a padded volume, with LAPACK's eigenvectors and the stencil's 19 points."""

    def blur(values, width):
        return gaussian_filter(values, width, truncate=np.ceil(2 * width) / width)

    def ramp(value):
        return np.clip(value, 0, 1)

    u = np.pad(image, 9, "symmetric")
    slopes = np.gradient(blur(u, sigma))
    structure = np.moveaxis([[blur(a * b, rho) for a in slopes] for b in slopes], (0, 1), (-2, -1))
    values, vectors = np.linalg.eigh(structure)
    m3, m2, m1 = np.moveaxis(values, -1, 0)
    edge = 1 - np.exp(-3.31488 / (np.sqrt(m1 + m2 + m3) / contrast) ** 8)
    along, across = (0.999 * np.exp(-(noise**4) / gap**2) for gap in (m1 - m3, m1 - m2))
    sheet = ramp((m1 - m2 - np.maximum(m2 - m3, m3)) / (0.1 * (m1 - m3)))
    share = {"eed": 0, "ced": 1, "hybrid": ramp(((m1 - m3) / noise**2 - 1) / 0.1)}[mode]
    rates = (1 - share) * np.array([edge * 0 + 1, edge, edge]) + share * (
        0.001 + np.array([along, sheet * across, edge * 0])
    )
    rates[:2] += (rates[:2].mean(0) - rates[:2]) * (1 - ramp((m2 - m3) / (0.01 * (m1 - m3))))
    rates += (rates.mean(0) - rates) * (1 - ramp((m1 - m3) / (0.01 * (m1 + m2 + m3))))
    d = np.einsum("k...,...ik,...jk->ij...", rates, vectors, vectors)
    change = sum(
        (
            np.gradient(d[i, j] * np.gradient(u, axis=j), axis=i)
            if i != j
            else sum((d[i, i] + np.roll(d[i, i], way, i)) / 2 * (np.roll(u, way, i) - u) for way in (-1, 1))
        )
        for i in range(3)
        for j in range(3)
    )
    return (u + step * change)[9:-9, 9:-9, 9:-9]


@pytest.mark.parametrize("mode", ["eed", "ced", "hybrid"])
def test_the_reference_agrees_with_numpy(tmp_path, mode):
    start = expected = noisy(phantom(24), 0.2)[:14, :19].astype(np.float32).astype(float)
    for _ in range(3):
        expected = numpy_iteration(expected, mode, 0.1, 0.08, 0.8, 1.2, 0.15)
    found = diffuse(
        tmp_path,
        start,
        f"backend=reference mode={mode} iterations=3 contrast=0.1 noise=0.08 "
        "sigma=0.8 rho=1.2 time-step=0.15",
    )
    assert abs(expected - start).max() > 0.1 and abs(found - expected).max() < 1e-5


@pytest.mark.parametrize("sigma", [0.2, 0.35, 0.5])
def test_defaults_beat_the_best_gaussian(tmp_path, sigma):
    clean = phantom(64)
    given = noisy(clean, sigma)
    best = min(((gaussian_filter(given, width) - clean) ** 2).mean() for width in np.arange(0.4, 1.6, 0.05))
    gain = 10 * np.log10(best / ((diffuse(tmp_path, given) - clean) ** 2).mean())
    print(f"{gain:.2f} dB")
    assert gain >= 2


@pytest.mark.parametrize(
    "value, settings, cause",
    [(1, "time-step=0.2", "unstable"), (np.nan, "", "NaN"), (1, "max-memory=1 sigma=6", "working memory")],
)
@pytest.mark.filterwarnings("ignore:Data array contains NaN")
def test_refusals(tmp_path, value, settings, cause):
    assert cause in diffuse(tmp_path, np.full((40, 100, 100), value), settings)


def test_a_volume_past_all_memory_is_refused_before_its_first_slice():
    run = launch(
        "videotestsrc ! video/x-raw,format=GRAY8,width=2048,height=2048,slices=9999999 ! keendiffuse",
        "depth=0 ! fakesink",
    )
    assert "set depth" in run.stderr


def test_video_keeps_its_times_and_results():
    source = "keenpanelsrc num-buffers=11 defects=1 ! video/x-raw,width=160,height=120 ! keeninspect"
    assert report(source, "! keendiffuse") == report(source)


@pytest.mark.parametrize("motion, change", [("ignore", 1), ("auto", pytest.approx(0.25, abs=0.05))])
def test_video_looks_five_frames_ahead_and_only_a_volume_keeps_its_contrast(tmp_path, motion, change):
    with Fed(f"keendiffuse name=diffuse motion={motion}", tmp_path) as fed:
        for seed in range(6):
            fed.push(mesh(32, 24, seed=seed), duration=Gst.SECOND // 10)
        assert all(fed.done.acquire(timeout=60) for _ in range(3))
        query = Gst.Query.new_latency()
        assert fed["diffuse"].get_static_pad("src").query(query)
        assert query.parse_latency()[1] // Gst.MSECOND in (799, 800)
        measured = fed["diffuse"].get_property("measured").get_value("contrast")
        for seed in range(9):
            fed.push(mesh(32, 24, seed=seed) // 4)
        assert all(fed.done.acquire(timeout=60) for _ in range(9))
        assert fed["diffuse"].get_property("measured").get_value("contrast") / measured == change
    assert [line["pts"] for line in fed.lines()] == [1000 * i for i in range(15)]


@pytest.mark.parametrize("depth", ["depth=0", "depth=8"])
def test_the_recipe_shows_progress_and_stops_on_ctrl_c(tmp_path, depth):
    mrcfile.new(tmp_path / "in put.mrc", noisy(phantom(48), 0.3).astype(np.float32)).close()
    command = [ROOT / "pipelines/denoise.sh", tmp_path / "in put.mrc", tmp_path / 'o"ut.mrc']
    subprocess.run(command, check=True, timeout=60)
    assert subprocess.run([*command, "sigma=8"], timeout=60).returncode != 0
    first = command[2].read_bytes()
    with subprocess.Popen(
        [*command, "iterations=100000", "backend=cpu", depth],
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as run:
        assert run.stdout.readline().endswith("%\n")
        os.killpg(run.pid, signal.SIGINT)
        assert run.wait(20) != 0
    assert command[2].read_bytes() == first and len(list(tmp_path.iterdir())) == 2
