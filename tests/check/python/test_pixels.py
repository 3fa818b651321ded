import csv
import os
import re
from pathlib import Path

import gstgpu
import numpy as np
from support import CLIPS, PackageTest, array, distance, ffmpeg, ffmpeg_rgb


class Pixels(PackageTest):
    def check(self, path):
        """The tolerances are those of the manual."""
        # FFmpeg does not tone-map or deinterlace.
        video = gstgpu.VideoReader(
            path, dimension_order="NHWC", color_mode="matrix", deinterlace=False
        )
        height, width, codec = video.metadata.height, video.metadata.width, video.metadata.codec
        try:
            ours = array(video[:2])
        except gstgpu.Error as error:
            if "No decoder is installed" not in str(error):
                raise
            self.skipTest(f"needs a decoder for {codec}")
        differences = distance(ours, ffmpeg_rgb(path, height, width, 2))
        if (height % 2 or width % 2) and "444" not in path.name:
            self.assertLess(differences.mean(), 5)
        elif re.match("mpeg|mjpeg", codec):
            self.assertLess(differences.mean(), 1)
        else:
            self.assertLessEqual(differences.max(), 4)

    def test_clips_have_ffmpegs_pixels(self):
        names = "h264.mp4 h264.ts h264_grey.mp4 h264_tagged.h264 h264_rotated.mp4 h264_cropped.h264"
        names += " h264_cropped_10.h264 h265_hdr10.mp4 h265_444.mp4 vp8_720p.webm vp9.webm av1.mkv"
        for name in f"{names} mpeg2_tagged.ts jpeg.avi".split():
            with self.subTest(name):
                self.check(CLIPS / name)

    def test_ffmpegs_vp9_decoder_gives_frames_that_are_shown_late_their_place(self):
        program = """
            import os, sys
            os.environ["GST_PLUGIN_FEATURE_RANK"] = "vp9dec:0"
            import gstgpu
            frames = gstgpu.VideoReader(sys.argv[1], dimension_order="NHWC")[:]
            open("frames", "wb").write(frames.tobytes())
        """
        # NVDEC leaves so small a size to software.
        source = ["-f", "lavfi", "-i", "testsrc2=s=96x64", "-frames:v", "40", "-auto-alt-ref", "6"]
        clip = self.folder / "clip.webm"
        for number in "12":
            ffmpeg(*source, "-passlogfile", self.folder / "log", "-pass", number, "-y", clip)
        self.output_of(program, clip)
        expected = ffmpeg_rgb(clip, 64, 96)
        ours = np.fromfile(self.folder / "frames", np.uint8).reshape(expected.shape)
        self.assertLessEqual(distance(ours, expected).max(), 4)

    def test_all_frames_of_open_gops(self):
        for name in ("h265_open_gop.mp4", "h264_open_gop_10.mkv"):
            video = gstgpu.VideoReader(CLIPS / name, dimension_order="NHWC")
            self.assertLessEqual(
                distance(array(video[:]), ffmpeg_rgb(CLIPS / name, 144, 256)).max(), 4
            )

    def test_interlaced_frames_are_the_same_in_every_selection(self):
        source = [
            "-f",
            "lavfi",
            "-i",
            "testsrc2=s=192x144:r=50,scroll=h=0.01,interlace",
            "-frames:v",
            "40",
        ]
        for name, codec in [("a.mp4", "libx264"), ("b.ts", "mpeg2video"), ("c.mkv", "libx264")]:
            path, progressive = self.folder / name, self.folder / f"{name}.mkv"
            ffmpeg(
                *source,
                "-flags",
                "+ildct+ilme",
                "-c:v",
                codec,
                "-g",
                "8",
                "-bf",
                "2",
                "-b:v",
                "2M",
                path,
            )
            ffmpeg("-i", path, "-vf", "bwdif=send_frame", "-c:v", "ffv1", progressive)
            expected = ffmpeg_rgb(progressive, 144, 192)
            video = gstgpu.VideoReader(path, dimension_order="NHWC")
            combed = gstgpu.VideoReader(path, dimension_order="NHWC", deinterlace=False)
            whole = array(video[:])
            self.assertLess(
                distance(whole, expected).mean(), distance(array(combed[:]), expected).mean() / 4
            )
            for number in (0, 1, 7, 8, 9, 22, 39):
                self.assert_same(video[number], whole[number])
            self.assert_same(video[::8], whole[::8])

    def test_jpeg_keeps_its_chroma(self):
        for pixels in ("yuvj422p", "yuvj444p"):
            path = self.folder / f"{pixels}.avi"
            source = ["-f", "lavfi", "-i", "testsrc2=s=160x96", "-frames:v", "2"]
            ffmpeg(*source, "-pix_fmt", pixels, "-c:v", "mjpeg", path)
            self.check(path)

    def test_hd_without_tags_and_a_range_without_a_matrix(self):
        source = ["-f", "lavfi", "-i", "testsrc2=s=1280x720", "-frames:v", "2"]
        for pixels in ("yuv420p", "yuvj420p"):
            with self.subTest(pixels):
                ffmpeg(*source, "-pix_fmt", pixels, self.folder / f"{pixels}.mp4")
                self.check(self.folder / f"{pixels}.mp4")

    def test_real_streams_have_ffmpegs_pixels(self):
        manifest = Path(os.environ.get("GST_GPU_TEST_STREAMS", "")) / "manifest.tsv"
        if not manifest.exists():
            self.skipTest("needs the real streams")
        for row in csv.DictReader(manifest.read_text().splitlines(), delimiter="\t"):
            with self.subTest(row["file"]):
                self.check(manifest.parent / row["file"])
