import importlib.util
import re
import sys

from commands import HAS_GPU, PROGRAMS, ROOT, CommandTest, quoted


class CppExamples(CommandTest):
    def example(self, name):
        return quoted(PROGRAMS / f"example-{name}")

    def test_transcode(self):
        command = f"{self.example('transcode')} in.mp4 'out ! 1.mp4'"
        self.assertTrue(self.output_of(command).endswith("100%\n"))
        self.assertEqual(self.frames_in("'out ! 1.mp4'"), 60)
        self.assertIn("exists already", self.output_of(command, 1))
        self.assertIn("not found", self.output_of(f"{self.example('transcode')} none b.mp4", 1))

    def test_live_bitrate(self):
        output = self.output_of(self.example("live_bitrate"))
        rates = re.findall(r"asked for (\d+) kbit/s, got (\d+)", output)
        self.assertEqual([asked for asked, _ in rates], ["300", "1200"])
        for asked, got in rates:
            self.assertAlmostEqual(int(got) / int(asked), 1, delta=0.25)

    def test_cuda_frames(self):
        lines = self.output_of(self.example("cuda_frames")).splitlines()
        luma = round(16 + 219 * 0.2126)  # ITU-R BT.709
        self.assertEqual(lines, [f"red has the luma {luma}", "the drawing is free again"])

    def test_sample_frames(self):
        lines = self.output_of(f"{self.example('sample_frames')} none.mp4 in.mp4").splitlines()
        self.assertRegex(lines[0], "^none.mp4: Cannot read the file")
        self.assertEqual(lines[1], "in.mp4: 0.00 0.63 1.30 1.97")

    def test_write_video(self):
        self.output_of(f"{self.example('write_video')} 'out ! 1.mp4'")
        streams = "-show_entries stream=codec_name,duration -of csv=p=0"
        lines = self.output_of(f"ffprobe -v error {streams} 'out ! 1.mp4'").split()
        self.assertEqual(lines, ["h264,1.000000", "aac,1.000000"])

    def test_frame_statistics(self):
        output = self.output_of(self.example("frame_statistics"))
        line = r"(\w+) frame, [1-9]\d* bytes, [34]\d dB, 144 blocks at QP 30\n"
        self.assertEqual(re.findall(line, output), ["key"] + ["delta"] * 4, output)


class PythonExamples(CppExamples):
    def example(self, name):
        return f"{quoted(sys.executable)} {quoted(ROOT / 'tests/examples' / name)}.py"

    def test_cameras(self):
        if not HAS_GPU or not importlib.util.find_spec("torch"):
            self.skipTest("needs a GPU and PyTorch")
        balls = re.findall(r"a ball of (\d+)x(\d+)", self.output_of(self.example("cameras")))
        self.assertGreater(len(balls), 3)
        # videotestsrc's ball has a radius of 20 at every size.
        for side in (side for ball in balls for side in ball):
            self.assertAlmostEqual(int(side), 40, delta=8)
