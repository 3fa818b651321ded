import io
from fractions import Fraction

import gstgpu
import numpy as np
from support import CLIPS, PackageTest, array, distance, ffmpeg, ffmpeg_rgb, probe


def gradients(count=6, height=48, width=64):
    time, y, x = np.mgrid[:count, :height, :width]
    return np.stack([3 * x + 10 * time, 4 * y, 250 - x - 2 * y], axis=-1).astype(np.uint8)


class OnlyDlpack:
    def __init__(self, inner):
        self.__dlpack__, self.__dlpack_device__ = inner.__dlpack__, inner.__dlpack_device__


class Writing(PackageTest):
    def setUp(self):
        super().setUp()
        self.out = self.folder / "a ! 'b' 映.mp4"

    def assert_shows(self, expected, tolerance=3):
        shown = ffmpeg_rgb(self.out, *expected.shape[1:3])
        self.assertEqual(shown.shape, expected.shape)
        self.assertLess(distance(shown, expected).mean(axis=(1, 2, 3)).max(), tolerance)

    def test_every_form_of_frames(self):
        frames = gradients()
        planar = frames.transpose(0, 3, 1, 2)
        for name, given in {
            "interleaved": frames,
            "permuted": planar,
            "planar floats": np.ascontiguousarray(planar / 255, np.float32),
            "doubles": frames / 255,
            "halves": (frames / 255).astype(np.float16),
            "reversed BGR": frames[..., ::-1].copy()[..., ::-1],
            "read-only": np.frombuffer(frames.tobytes(), np.uint8).reshape(frames.shape),
            "DLPack": OnlyDlpack(planar),
            "pieces": (piece for piece in [frames[0], planar[1], frames[2:]]),
        }.items():
            with self.subTest(name):
                self.assertIsNone(gstgpu.write_video(self.out, given, fps=24))
                self.assert_shows(frames)

    def test_frames_from_the_reader(self):
        for keywords in ({}, {"dtype": "float16", "dimension_order": "NHWC"}):
            video = gstgpu.VideoReader(CLIPS / "h264.mp4", size=(72, 128), **keywords)
            gstgpu.write_video(self.out, video[:4], video.metadata.average_fps, quality=10)
            expected = gstgpu.VideoReader(
                CLIPS / "h264.mp4", size=(72, 128), dimension_order="NHWC"
            )
            self.assert_shows(array(expected[:4]), tolerance=6)

    def test_bytes_and_file_objects(self):
        file = io.BytesIO()
        gstgpu.write_video(file, gradients(), 24)
        for data in (gstgpu.write_video(None, gradients(), 24), file.getvalue()):
            self.assertLess(data.index(b"moov"), data.index(b"mdat"))
            self.out.write_bytes(data)
            self.assert_shows(gradients())

    def test_rates(self):
        for fps, rate in [
            (29.97, "30000/1001"),
            (24.0, "24/1"),
            (7.5, "15/2"),
            (Fraction(1, 3), "1/3"),
        ]:
            gstgpu.write_video(self.out, gradients(), fps)
            self.assertEqual(probe(self.out, "stream")["streams"][0]["r_frame_rate"], rate)

    def test_audio_in_any_layout(self):
        tone = np.sin(np.arange(12000) / 9) / 2
        stereo = np.stack([tone, -tone / 2])
        for given, expected in [(tone, [tone]), (stereo.astype("f4"), stereo), (stereo.T, stereo)]:
            gstgpu.write_video(self.out, gradients(), 24, audio=given, sample_rate=48000)
            heard = np.frombuffer(ffmpeg("-i", self.out, "-f", "f32le", "-"), "f4")
            heard = heard.reshape(-1, len(expected)).T[:, :12000]
            self.assertLess(distance(heard, expected).mean(), 0.05)

    def test_wrong_arguments_say_what_was_expected_and_leave_the_old_file(self):
        self.out.write_text("old")
        frames, sound = gradients(), {"sample_rate": 48000}
        for error, words, given, keywords in [
            (ValueError, r"\[frames, 3, height, width\] or.*\[6, 48, 64\]", frames[..., 0], {}),
            (ValueError, r"\[frames, 3, height, width\], or", frames, {"dimension_order": "NCHW"}),
            (ValueError, "64x48", [frames, frames[:, :32]], {}),
            (ValueError, "frame", frames[:0], {}),
            (TypeError, "uint8, or floating point.*int64", frames.astype(int), {}),
            (TypeError, "tensor or an array", 5, {}),
            (ValueError, "fps must be", frames, {"fps": 0}),
            (TypeError, "fps must be", frames, {"fps": "24"}),
            (ValueError, "quality", frames, {"qualty": 3}),
            (ValueError, "h265", frames, {"codec": "vp7"}),
            (ValueError, "sample_rate", frames, {"audio": np.zeros(99)}),
            (TypeError, "-1 to 1.*int16", frames, {"audio": np.zeros(99, "i2"), **sound}),
            (ValueError, "8 channels", frames, {"audio": np.zeros((9, 99)), **sound}),
        ]:
            with self.subTest(words), self.assertRaisesRegex(error, words):
                gstgpu.write_video(self.out, given, **{"fps": 24} | keywords)
        self.assertEqual([path.read_text() for path in self.folder.iterdir()], ["old"])
        self.assertRaises(
            FileNotFoundError, gstgpu.write_video, self.folder / "a/b.mp4", frames, 24
        )

    def test_a_writer_gives_its_file_only_at_the_end_of_a_good_block(self):
        with self.assertRaises(KeyError), gstgpu.VideoWriter(self.out, 24) as writer:
            writer.write(gradients())
            raise KeyError
        self.assertEqual(list(self.folder.iterdir()), [])
        with gstgpu.VideoWriter(self.out, 24, gop_size=2) as writer:
            for frame in gradients():
                writer.write(frame)
            self.assertFalse(self.out.exists())
        self.assert_shows(gradients())
        keys = [frame["key_frame"] for frame in probe(self.out, "frame=key_frame")["frames"]]
        self.assertEqual(keys[::2], [1] * 3)
        self.assertRaisesRegex(ValueError, "closed", writer.write, gradients())

    def test_an_odd_size_warns(self):
        with self.assertWarnsRegex(RuntimeWarning, "64x48"):
            gstgpu.write_video(self.out, gradients(2, 47, 63), 24)
