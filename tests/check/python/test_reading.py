import gc
import io
import math
import os
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor

import gstgpu
import numpy as np
from support import CLIPS, HAS_GPU, PackageTest, array, distance, needs_gpu, probe

CLIP = CLIPS / "h264_open_gop.mkv"
SIZE = (18, 32)


class Reading(PackageTest):
    @classmethod
    def setUpClass(cls):
        cls.video = gstgpu.VideoReader(CLIP, size=SIZE)
        cls.all = array(cls.video[:])

    def test_metadata_is_ffprobes(self):
        for name in ("h264_rotated.mp4", "h265.mp4", "vp9.webm", "mpeg2.ts", "mpeg4.mp4"):
            entries = "stream=codec_name,width,height,nb_read_frames,r_frame_rate"
            found = probe(CLIPS / name, f"{entries}:stream_side_data=rotation", "-count_frames")
            stream = found["streams"][0]
            rotation = stream.get("side_data_list", [{}])[0].get("rotation", 0)
            size = (stream["height"], stream["width"])[:: -1 if rotation % 180 else 1]
            video = gstgpu.VideoReader(CLIPS / name)
            ours = video.metadata
            self.assertEqual((ours.codec, ours.rotation), (stream["codec_name"], rotation))
            self.assertEqual((ours.height, ours.width), size)
            self.assertEqual(len(video), int(stream["nb_read_frames"]))
            self.assertEqual(f"{ours.average_fps:g}/1", stream["r_frame_rate"])
            self.assertAlmostEqual(ours.duration_seconds, len(video) / 30, delta=0.002)
            self.assertEqual(video[0].shape, (3, *size))

    def test_indices_are_those_of_an_array(self):
        keys = [0, 35, -1, np.int64(7), slice(None, None, 10), slice(70, 5, -9), slice(5, 5)]
        for key in [*keys, slice(80, 500), [40, 2, 40, -3], np.array([89, 0])]:
            with self.subTest(key):
                frames = self.video[key]
                self.assert_same(frames, self.all[key])
                self.assertEqual(frames.indices, np.arange(90)[key].tolist())

    def test_times(self):
        frames = self.video.at([2.0, 0.51, 2.99])
        self.assert_same(frames, self.all[[60, 15, 89]])
        np.testing.assert_allclose(frames.pts_seconds, [2, 0.5, 89 / 30], atol=0.001)
        self.assert_same(self.video.at(1), self.all[30])

    def test_what_is_out_of_range_is_an_error(self):
        for key in (90, -91, [0, 90], np.int64(90), 1 << 70):
            self.assertRaisesRegex(IndexError, "has 90 frames", self.video.__getitem__, key)
        for seconds in (-0.1, 3.1, math.nan, [0, math.inf]):
            self.assertRaisesRegex(IndexError, "s long", self.video.at, seconds)
        for key in (1.5, "1", (0, 1), [True, False], None):
            self.assertRaisesRegex(TypeError, "must be an integer", self.video.__getitem__, key)

    def test_frame_after_frame(self):
        np.testing.assert_array_equal([array(frame) for frame in self.video], self.all)
        for number in [*range(25, 40), 39, 3, 4, 5]:
            frame = array(self.video[number])
            np.testing.assert_array_equal(frame, self.all[number])
            frame[:] = 0

    def test_iterating_gives_all_that_a_cut_file_has(self):
        whole = (CLIPS / "wrapped/negative_offsets.mp4").read_bytes()
        video = gstgpu.VideoReader(whole[: len(whole) * 3 // 4], size=SIZE)
        self.assertTrue(video.metadata.incomplete)
        seen = []
        with self.assertRaisesRegex(gstgpu.Error, "cut short") as caught:
            seen.extend(frame.indices for frame in video)
        self.assertIn(f"Frame {len(seen)} ", str(caught.exception))

    def test_types_layouts_and_options(self):
        def frame(**keywords):
            return array(gstgpu.VideoReader(CLIP, size=SIZE, **keywords)[4])

        np.testing.assert_array_equal(frame(dimension_order="NHWC"), self.all[4].transpose(1, 2, 0))
        for dtype in ("float16", np.float32):
            self.assertEqual(frame(dtype=dtype).dtype, dtype)
            self.assertLess(distance(frame(dtype=dtype), self.all[4] / 255).max(), 0.003)
        normalised = frame(dtype="float32", mean=(0.5, 0, 0.25), deviation=np.array([2, 1, 0.5]))
        expected = (frame(dtype="float32").T - [0.5, 0, 0.25]) / [2, 1, 0.5]
        np.testing.assert_allclose(normalised, expected.T, atol=1e-5)

    def test_bad_arguments_say_what_was_expected(self):
        for keywords, words in [
            ({"size": 224}, r"\(height, width\)"),
            ({"size": (0, 4)}, "from 1"),
            ({"size": (100_000, 100_000)}, "100000x100000"),
            ({"dtype": "int32"}, "uint8, float16 or float32"),
            ({"dimension_order": "CHW"}, "'NCHW' or 'NHWC'"),
            ({"device": "mps"}, "'cpu', 'cuda'"),
            ({"method": "best"}, "lanczos"),
            ({"colour": 1}, "no option 'colour'"),
        ]:
            self.assertRaisesRegex(ValueError, words, gstgpu.VideoReader, CLIP, **keywords)
        self.assertRaisesRegex(FileNotFoundError, "no.mp4", gstgpu.VideoReader, "no.mp4")
        self.assertRaises(gstgpu.Error, gstgpu.VideoReader, b"This is no video." * 100)
        self.assertRaisesRegex(TypeError, "path, bytes", gstgpu.VideoReader, 3)
        self.assertRaisesRegex(TypeError, "'rb'", gstgpu.VideoReader, io.StringIO("text"))

    def test_devices(self):
        self.assertEqual(self.video[0].device, "cuda:0" if HAS_GPU else "cpu")
        on_host = gstgpu.VideoReader(CLIP, size=SIZE, device="cpu")[33]
        self.assertLessEqual(distance(np.asarray(on_host), self.all[33]).max(), 1)
        absent = gstgpu.VideoReader(CLIP, device="cuda:99")
        error, words = (ValueError, "cuda:99") if HAS_GPU else (gstgpu.Error, "NVIDIA driver")
        self.assertRaisesRegex(error, words, absent.__getitem__, 0)

    def test_every_kind_of_source_reads_and_pickles(self):
        named = self.folder / os.fsdecode("a ! 'b' \"ü映\" %s".encode() + b"\xff.mkv")
        shutil.copy(CLIP, named)
        with open(named, "rb") as file:
            file.read(9)
            for source in (
                named,
                str(named),
                CLIP.read_bytes(),
                bytearray(CLIP.read_bytes()),
                file,
            ):
                video = gstgpu.VideoReader(source, size=SIZE)
                self.assert_same(video[50], self.all[50])
                self.assert_same(pickle.loads(pickle.dumps(video))[51], self.all[51])

    def test_a_relative_path_outlasts_a_change_of_folder(self):
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(CLIP.parent)
        video = gstgpu.VideoReader(CLIP.name, size=SIZE)
        os.chdir(self.folder)
        self.assert_same(video[9], self.all[9])

    def test_threads_share_a_reader(self):
        numbers = [*range(0, 24), *range(89, 0, -11)]
        with ThreadPoolExecutor(6) as threads:
            frames = list(threads.map(lambda number: array(self.video[number]), numbers))
        np.testing.assert_array_equal(frames, self.all[numbers])

    def test_clips(self):
        sources = [CLIP, CLIP.read_bytes(), self.video]
        for frames, numbers in [
            (4, [np.linspace(0, 89, 4, dtype=int)] * 3),
            ([7, 1], [[7, 1]] * 3),
            (np.array([[1], [80], [33]]), [[1], [80], [33]]),
        ]:
            clips = gstgpu.read_clips(sources, frames, size=SIZE)
            self.assert_same(clips, self.all[np.array(numbers)])
            self.assertEqual(clips.indices, np.array(numbers).tolist())
            self.assert_same(clips[-1][0], self.all[numbers[2][0]])
        self.assertEqual(gstgpu.read_clips([CLIP], 2).shape, (1, 2, 3, 144, 256))
        self.assertEqual(gstgpu.read_clips([], 2, size=SIZE).shape, (0, 2, 3, *SIZE))

    def test_a_bad_clip_raises_or_gives_zeros(self):
        sources = [self.folder / "no.mp4", CLIP, b"rubbish"]
        self.assertRaises(FileNotFoundError, gstgpu.read_clips, sources, 2, size=SIZE)
        clips = gstgpu.read_clips(sources, 2, size=SIZE, on_error="zeros")
        self.assertEqual(
            list(map(type, clips.errors)), [FileNotFoundError, type(None), gstgpu.Error]
        )
        self.assert_same(clips[1], self.all[[0, 89]])
        self.assertFalse(array(clips)[[0, 2]].any())

    def test_bad_arguments_for_clips(self):
        for error, words, sources, frames in [
            (TypeError, "list of videos", CLIP, 2),
            (ValueError, "from 1", [CLIP], 0),
            (ValueError, "90 frames", [CLIP], [90]),
            (ValueError, "2 lists", [CLIP], [[1], [2]]),
            (ValueError, "same length", [CLIP, CLIP], [[1], [2, 3]]),
            (ValueError, "Pass size", [CLIP, CLIPS / "h264.ts"], 2),
        ]:
            self.assertRaisesRegex(error, words, gstgpu.read_clips, sources, frames)

    def test_an_array_shares_the_memory_and_keeps_it_alive(self):
        frames = self.video[10:12].cpu()
        first, second, copy = np.from_dlpack(frames), np.asarray(frames), frames.tobytes()
        self.assertTrue(np.shares_memory(first, second))
        del frames, second
        gc.collect()
        self.video[20:22].cpu()
        self.assertEqual(first.tobytes(), copy)
        self.assertEqual(copy, self.all[10:12].tobytes())

    @needs_gpu
    def test_frames_on_the_gpu_reach_numpy_only_on_request(self):
        frames = self.video[3]
        self.assertEqual(frames.__dlpack_device__(), (2, 0))
        self.assertRaisesRegex(TypeError, r"cpu\(\)", np.asarray, frames)
        self.assertRaises(BufferError, frames.__dlpack__, dl_device=(1, 0), copy=False)
        # NumPy can ask for another device since version 2.1.
        if np.lib.NumpyVersion(np.__version__) >= "2.1.0":
            np.testing.assert_array_equal(np.from_dlpack(frames, device="cpu"), self.all[3])
