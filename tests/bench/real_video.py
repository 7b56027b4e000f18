#!/usr/bin/python3
"""Races an element against its peer on your own clip, on one core. It needs Debian's python3-opencv.

real_video.py denoise CLIP              with noise of 10 levels, against FFmpeg's nlmeans
real_video.py stabilize CLIP            shaken by up to 10 px, against FFmpeg's two-pass vidstab
real_video.py follow CLIP "X Y W H"     against OpenCV's CSRT
"""

import subprocess
import sys
import tempfile
import time

import cv2
import numpy as np

cv2.setNumThreads(1)


def grey_frames(clip, most):
    video, frames = cv2.VideoCapture(clip), []
    while len(frames) < most and (frame := video.read()[1]) is not None:
        frames.append(
            cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)[:frame.shape[0] // 2 * 2, :frame.shape[1] // 4 * 4]
        )
    return np.array(frames)


def run(frames, *commands):
    """The frames that come out, and the milliseconds for each. They go in as I420, which every peer takes."""
    count, height, width = frames.shape
    with tempfile.TemporaryDirectory() as folder:
        np.pad(frames, ((0, 0), (0, height // 2), (0, 0)), constant_values=128).tofile(f"{folder}/in")
        start = time.monotonic()
        for command in commands:
            subprocess.run(command.format(width=width, height=height).split(), cwd=folder, check=True)
        milliseconds = 1000 * (time.monotonic() - start) / count
        return np.fromfile(f"{folder}/out", np.uint8).reshape(count, -1, width)[:, :height], milliseconds


def ours(element):
    source = "gst-launch-1.0 -q filesrc location=in ! rawvideoparse width={width} height={height}"
    return f"{source} ! {element} backend=cpu threads=1 ! filesink location=out"


def ffmpeg(effect):
    source = "taskset 1 ffmpeg -v error -y -filter_threads 1 -f rawvideo -s {width}x{height} -i in"
    return f"{source} -vf {effect} -f rawvideo out"


def denoise(clip):
    clean = grey_frames(clip, 250)
    noisy = (
        (clean + np.random.default_rng(1).normal(0, 10, clean.shape)).round().clip(0, 255).astype(np.uint8)
    )
    change = abs(np.diff(clean.astype(np.int16), axis=0, append=clean[-2:-1])).mean((1, 2))
    moving, peer = change >= np.quantile(change, 0.75), None
    for name, command in (
        ("nlmeans", ffmpeg("nlmeans=s=8")),
        ("keendiffuse", ours("keendiffuse")),
        ("motion=ignore", ours("keendiffuse motion=ignore")),
    ):
        made, milliseconds = run(noisy, command)
        psnr = np.array([cv2.PSNR(a, b) for a, b in zip(made, clean)])
        peer = psnr if peer is None else peer
        print(
            f"{name}: {psnr.mean():.1f} dB; the quarter that moves most {psnr[moving].mean():.1f}; "
            f"worst frame {psnr.min():.1f}; furthest behind nlmeans {(peer - psnr).max():.1f}; "
            f"{milliseconds:.0f} ms"
        )


def jitter(frames):
    """How far each frame lies from the middle of its neighbours, by OpenCV's tracks. Cuts swamp the RMS."""
    moves = []
    for before, after in zip(frames, frames[1:]):
        corners = cv2.goodFeaturesToTrack(before, 300, 0.01, 12)
        moved, found, _ = cv2.calcOpticalFlowPyrLK(before, after, corners, None)
        moves.append(np.median((moved - corners)[found == 1], axis=0))
    squares = ((np.diff(moves, axis=0) / 2) ** 2).sum(1)
    return f"RMS {np.nanmean(squares) ** 0.5:.2f} px, median {np.nanmedian(squares) ** 0.5:.2f}"


def stabilize(clip):
    steady, random, shaken = grey_frames(clip, 250), np.random.default_rng(1), []
    size = np.array(steady.shape[:0:-1])
    for frame in steady:
        move = cv2.getRotationMatrix2D(tuple(size / 2), random.uniform(-0.3, 0.3), 1)
        move[:, 2] += random.uniform(-10, 10, 2) - 16
        shaken.append(cv2.warpAffine(frame, move, size - 32, flags=cv2.INTER_CUBIC))
    print(f"the clip: {jitter(steady)}; shaken: {jitter(shaken)}")
    for name, commands in (
        ("vidstab", [ffmpeg("vidstabdetect"), ffmpeg("vidstabtransform")]),
        ("keenstabilize", [ours("keenstabilize")]),
    ):
        made, milliseconds = run(np.array(shaken), *commands)
        print(f"{name}: {jitter(made[:, 16:-16, 16:-16])}; {milliseconds:.2f} ms")


def follow(clip, box):
    frames, numbers = grey_frames(clip, 1000), [int(number) for number in box.split()]
    tracker = cv2.TrackerCSRT_create()
    tracker.init(frames[0], numbers)
    start = time.monotonic()
    for frame in frames[1:]:
        tracker.update(frame)
    peer = 1000 * (time.monotonic() - start) / len(frames)
    own = run(frames, ours(f"keenfollow box={','.join(box.split())}"))[1]
    print(
        f"CSRT {peer:.1f} ms; keenfollow {own:.2f} ms, with its start and its files: {peer / own:.1f} times"
    )


if len(sys.argv) < 3:
    sys.exit(__doc__)
{job.__name__: job for job in (denoise, stabilize, follow)}[sys.argv[1]](*sys.argv[2:])
