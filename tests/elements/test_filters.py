"""keen.median and its kin."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import keen
import numpy as np
import pytest
from scipy import ndimage

CALLS = [
    ("median", {"size": 5}),
    ("median", {"size": 3, "roi_x": 5, "roi_y": 3, "roi_width": 20}),
    ("blur", {"sigma": 1.7}),
    ("blur", {"type": "box", "size": 7}),
    ("convolve", {"kernel": "1 2 0; -1 5 1; 0 3 1", "offset": 4}),
    ("convolve", {"preset": "sharpen"}),
    ("pitch", {"pitch_x": 6.5, "pitch_y": 4}),
]


def noise(shape=(37, 53), kind="u1"):
    return np.random.default_rng(1).integers(0, np.iinfo(kind).max + 1, shape).astype(kind)


def expected_median(array):
    return ndimage.median_filter(array, (3, 3, 1)[:array.ndim], mode="nearest")


@pytest.mark.parametrize("name, properties", CALLS)
@pytest.mark.parametrize("channels, kind", [((), "u1"), ((), "u2"), ((3,), "u1"), ((4,), "u1"), ((4,), "u2")])
def test_a_function_gives_its_elements_bytes(name, properties, channels, kind):
    array = noise((37, 53, *channels), kind)
    settings = [f"{key.replace('_', '-')}={value}" for key, value in properties.items()]
    with keen.Chain(keen.element(f"keen{name}", settings)) as chain:
        assert np.array_equal(getattr(keen, name)(array, **properties), chain.filter(array))


@pytest.mark.parametrize("name, properties", CALLS)
def test_three_channels_of_16_bits_are_filtered_apart(name, properties):
    array, function = noise((37, 53, 3), "u2"), getattr(keen, name)
    apart = [function(array[..., channel], **properties) for channel in range(3)]
    assert np.array_equal(function(array, **properties), np.dstack(apart))


@pytest.mark.parametrize("kind", ["u1", "<u2", ">u2"])
@pytest.mark.parametrize(
    "view",
    [
        np.s_[:],
        np.s_[3:30, 5:40],
        np.s_[::2],
        np.s_[::-1, ::3],
        np.s_[..., 1],
        np.s_[..., ::-1],
        np.s_[:1, :1],
    ],
)
def test_views_are_read_and_written_where_they_lie(view, kind):
    array, whole = noise((37, 53, 3), kind), np.zeros((37, 53, 3), kind)
    expected = whole.copy()
    expected[view] = expected_median(array[view])
    assert keen.median(array[view], out=(out := whole[view])) is out
    assert np.array_equal(whole, expected)


@pytest.mark.parametrize("rows", [0, 2])
def test_out_may_overlap_the_array(rows):
    array = noise()
    expected = expected_median(array[:30])
    assert np.array_equal(keen.median(array[:30], out=array[rows:30 + rows]), expected)


def test_a_kernel_may_be_an_array_or_a_file_that_changes(tmp_path):
    array, kernel = noise(), np.array([[0, 1, 0], [0, 0, 0], [0, 0, 0]])
    assert np.array_equal(keen.convolve(array, kernel=kernel)[1:], array[:-1])
    for weights in (kernel, kernel.T):
        np.savetxt(tmp_path / "kernel", weights)
        assert np.array_equal(
            keen.convolve(array, kernel_file=tmp_path / "kernel"), keen.convolve(array, kernel=weights)
        )


def test_threads_may_use_one_filter_at_once():
    arrays = [noise((200 + n, 300)) for n in range(8)]
    expected = [keen.blur(array, sigma=3, backend="reference") for array in arrays]
    with ThreadPoolExecutor(4) as threads:
        made = threads.map(lambda array: keen.blur(array, sigma=3), arrays * 10)
    assert all(map(np.array_equal, made, expected * 10))


def test_the_filters_need_no_gstreamer():
    script = "import sys; sys.modules['gi'] = None; import keen, numpy; keen.median(numpy.ones((3, 3), 'u1'))"
    subprocess.run([sys.executable, "-c", script], check=True)
    run = subprocess.run([sys.executable, "-c", f"{script}; keen.Chain"], capture_output=True, text=True)
    assert "needs GStreamer" in run.stderr


@pytest.mark.parametrize(
    "call, cause",
    [
        (lambda: keen.median(noise() / 2), "uint8"),
        (lambda: keen.median(noise((4, 4, 5))), "channels"),
        (lambda: keen.median(noise((0, 4))), "4x0"),
        (lambda: keen.median(noise(), size=4), "odd"),
        (lambda: keen.median(noise(), size="5"), "wrong kind"),
        (lambda: keen.median(noise(), sise=5), "sise"),
        (lambda: keen.median(noise(), roi_x=999), "outside"),
        (lambda: keen.median(noise(), out=noise((3, 3))), "shape"),
        (lambda: keen.median(noise(), out=np.broadcast_to(noise(), (37, 53))), "writable"),
        (lambda: keen.blur(noise(), sigma=float("nan")), "sigma"),
        (lambda: keen.blur(noise(), type="motion"), "gaussian, box"),
        (lambda: keen.convolve(noise()), "one of kernel"),
        (lambda: keen.convolve(noise(), kernel=[[1, 2], [3]]), "one length"),
        (lambda: keen.pitch(noise()), "nothing would be compared"),
    ],
)
def test_a_refusal_names_its_cause(call, cause):
    with pytest.raises(keen.Error, match=cause):
        call()


@pytest.fixture(scope="module")
def torch():
    if not os.path.exists("/dev/nvidiactl") or not pytest.importorskip("torch").cuda.is_available():
        pytest.skip("it needs a GPU, and PyTorch with CUDA")
    return sys.modules["torch"]


@pytest.mark.parametrize("name, properties", CALLS)
@pytest.mark.parametrize("channels, kind", [((), "u1"), ((), "u2"), ((3,), "u1"), ((3,), "u2"), ((4,), "u1")])
def test_cuda_tensors_give_the_same_bytes(torch, name, properties, channels, kind):
    array, function = noise((70, 131, *channels), kind), getattr(keen, name)
    tensor = torch.from_numpy(array).cuda()
    assert np.array_equal(function(array, backend="cuda", **properties), function(array, **properties))
    for view in (np.s_[:], np.s_[3:60, 5:100], np.s_[::2, ::3]):
        expected, out = function(array[view], **properties), torch.empty_like(tensor)[view]
        assert np.array_equal(function(tensor[view], **properties).cpu().numpy(), expected)
        assert function(tensor[view], out, **properties) is out
        assert np.array_equal(out.cpu().numpy(), expected)
    expected = function(array, **properties)
    assert np.array_equal(function(tensor, tensor, **properties).cpu().numpy(), expected)


def test_a_tensor_is_read_only_when_its_own_stream_has_made_it(torch):
    with torch.cuda.stream(torch.cuda.Stream()):
        tensor = torch.zeros((2000, 2000), dtype=torch.uint8, device="cuda")
        for _ in range(200):
            tensor += 1
        assert (keen.median(tensor) == 200).all()
