import contextlib
import os
import pty
import resource
import shutil
import signal
import time

from transcoding import BEEP, FRAMES, VIDEO, TranscodeTest


class TranscodeFiles(TranscodeTest):
    def make_long(self):
        self.make("short.mp4")
        self.ffmpeg("-stream_loop 500 -i short.mp4 -c copy -an in.mp4")
        (self.folder / "short.mp4").unlink()

    def test_names_stay_names(self):
        clip = self.make()
        stems = [
            "a b",
            "\"q\" 'r'",
            "x ! fakesink",
            "%d %s 100%",
            "-v",
            "--gst-version",
            "映像",
            "a\nb",
        ]
        stems.append(os.fsdecode(b"\xff\xfe"))
        for stem in stems:
            shutil.copy(clip, self.folder / f"{stem}.mov")
        printed, _ = self.transcode(
            ["-j", "3", "--", *(f"{stem}.mov" for stem in stems), "-o ! ü/"]
        )
        self.assertCountEqual(os.listdir(self.folder / "-o ! ü"), [f"{stem}.mp4" for stem in stems])
        self.assertEqual(printed.count(f"{FRAMES} frames"), len(stems))
        self.assertEqual(len(printed.splitlines()), len(stems))
        self.assertIn("映像.mov -> -o ! ü/映像.mp4", printed)

    def test_a_bad_file_does_not_stop_the_others(self):
        data = self.make("a.mkv").read_bytes()
        (self.folder / "cut.mkv").write_bytes(data[: len(data) // 2])
        (self.folder / "z.mkv").write_bytes(data)
        _, problems = self.transcode("-j 1 a.mkv cut.mkv z.mkv out/", status=4)
        self.assertRegex(problems, "cut.mkv: error: .*\n.*1 of 3 files were not written")
        self.assertCountEqual(os.listdir(self.folder / "out"), ["a.mp4", "z.mp4"])
        self.transcode("cut.mkv absent.mkv out", status=1)

    def test_the_input_is_never_replaced(self):
        clip = self.make()
        data = clip.read_bytes()
        (self.folder / "soft.mp4").symlink_to("in.mp4")
        (self.folder / "hard.mp4").hardlink_to(clip)
        (self.folder / "here").symlink_to(".")
        (self.folder / "sub").mkdir()
        (self.folder / "sub/other.mp4").symlink_to("../in.mp4")
        shutil.copy(clip, self.folder / "other.mov")
        before = self.files()
        outputs = ["in.mp4", "soft.mp4", "hard.mp4", "here/in.mp4", ".", "new/../", clip]
        for arguments in [*(["in.mp4", one] for one in outputs), ["in.mp4", "other.mov", "sub"]]:
            with self.subTest(arguments=arguments):
                problems = self.transcode(["--overwrite", *arguments], status=2)[1]
                self.assertIn("would replace the input", problems)
        self.assertEqual((self.files(), clip.read_bytes()), (before, data))

    def test_an_output_is_replaced_only_on_request(self):
        self.make()
        output = self.folder / "out.mp4"
        output.write_text("earlier")
        self.assertIn("--overwrite", self.transcode("in.mp4 out.mp4", status=5)[1])
        self.assertEqual(output.read_text(), "earlier")
        self.assertEqual(self.transcode("--quiet --overwrite in.mp4 out.mp4"), ("", ""))
        self.assertEqual(len(self.frame_times("out.mp4")), FRAMES)

    def test_a_wrong_command_line_does_nothing(self):
        shutil.copy(self.make(), self.folder / "in.mov")
        for arguments, cause in [
            ("in.mp4", "Name an input and an output"),
            ("in.mp4 in.mov out/", "would both be written to out/in.mp4"),
            ("in.mp4 in.mov out.mp4", "need a folder"),
            ("in.mp4 out.avi", "which container"),
            ("--fast in.mp4 out.mp4", "--fast"),
            ("--codec vp9 in.mp4 out.mp4", "no codec 'vp9'"),
            ("--codec h264 in.mp4 out.webm", "WebM cannot hold"),
            ("--quality 52 in.mp4 out.mp4", "from 0 to 51"),
            ("--quality 20 --bitrate 1M in.mp4 out.mp4", "not both"),
            ("--bitrate 4000000 in.mp4 out.mp4", "kbit/s"),
            ("--size 720 in.mp4 out.mp4", "1280x720"),
            ("--size 641x in.mp4 out.mp4", "even"),
            ("--preset slow in.mp4 out.mp4", "p6 or p7"),
        ]:
            with self.subTest(arguments=arguments):
                self.assertIn(cause, self.transcode(arguments, status=2)[1])
        self.assertCountEqual(os.listdir(self.folder), ["in.mov", "in.mp4"])

    def test_what_is_no_video_is_refused(self):
        self.ffmpeg(f"{BEEP} audio.m4a")
        (self.folder / "empty.mp4").touch()
        (self.folder / "text.mp4").write_text("This is no video. " * 20)
        (self.folder / "folder.mp4").mkdir()
        os.mkfifo(self.folder / "pipe.mp4")
        before = self.files()
        for name, cause in [
            ("audio.m4a", "no video"),
            ("empty.mp4", "empty"),
            ("text.mp4", "not a video"),
            ("folder.mp4", "directory"),
            ("pipe.mp4", "not a pipe"),
            ("absent.mp4", "No such file"),
        ]:
            with self.subTest(name=name):
                self.assertRegex(self.transcode(f"{name} out.mp4", 3)[1], f"{name}: error.*{cause}")
        self.assertEqual(self.files(), before)

    def test_a_cut_file_is_an_error_unless_it_is_salvaged(self):
        for name, options in [
            ("a.mp4", "-movflags faststart"),
            ("b.mp4", "-movflags frag_keyframe+empty_moov"),
            ("c.mkv", ""),
            ("d.ts", ""),
            ("e.avi", ""),
            ("f.flv", "-c:a aac"),
            ("g.ivf", "-an -c:v libvpx -deadline realtime"),
            ("h.wmv", "-c:v wmv2 -bf 0 -c:a wmav2"),
        ]:
            with self.subTest(name=name):
                clip = self.make(name, options)
                os.truncate(clip, clip.stat().st_size * 3 // 4 | 1)
                self.assertIn("cut short", self.transcode(f"{name} out.mp4", status=4)[1])
                self.assertEqual(self.files(), [name])
                self.assertRegex(self.transcode(f"--salvage {name} out.mp4")[1], "warning: .*cut")
                self.assertIn(len(self.frame_times("out.mp4")), range(20, FRAMES))
            for file in self.files():
                (self.folder / file).unlink()

    def test_damage_within_a_file_is_an_error(self):
        for name in ["in.mp4", "in.mkv", "in.ts"]:
            with self.subTest(name=name):
                data = bytearray(self.make(name).read_bytes())
                start = len(data) // 3 // 188 * 188
                data[start : start + 50 * 188] = b"\xff" * 50 * 188
                (self.folder / name).write_bytes(data)
                self.assertIn("damaged", self.transcode(f"{name} out.mp4", status=4)[1])
                self.assertNotIn("out.mp4", self.files())

    def test_damage_before_the_first_cluster_is_an_error(self):
        data = bytearray(self.make("in.mkv").read_bytes())
        start = data.index(b"\x1f\x43\xb6\x75")
        data[start : start + 100] = bytes(100)
        (self.folder / "in.mkv").write_bytes(data)
        self.assertIn(f"damaged at byte {start}", self.transcode("in.mkv out.mp4", status=4)[1])

    def test_salvage_outlasts_an_early_error_of_the_demuxer(self):
        data = bytearray(self.make("in.mov", "-c:a pcm_s16le").read_bytes())
        # The second entry of the audio's sample-to-chunk table names a description that is absent.
        data[data.rindex(b"stsc") + 35] = 29
        (self.folder / "in.mov").write_bytes(data)
        self.transcode("in.mov out.mp4", status=4)
        self.assertIn("damaged", self.transcode("--salvage in.mov out.mp4")[1])
        self.assertGreater(len(self.frame_times("out.mp4")), 0)

    def test_a_recording_may_start_between_key_frames(self):
        for codec in [
            "libx264 -preset veryfast -x264-params open-gop=1:b-adapt=0:bframes=4",
            "libx265 -preset ultrafast",
            "mpeg2video -bf 2",
        ]:
            self.ffmpeg(f"{VIDEO} -c:v {codec} -g 14 whole.ts")
            data = (self.folder / "whole.ts").read_bytes()
            (self.folder / "in.ts").write_bytes(data[len(data) // 4 // 188 * 188 :])
            with self.subTest(codec=codec):
                self.transcode("--size 64x --overwrite in.ts gpu.mp4", simulator="nvdec")
                self.assert_same_times("gpu.mp4", "in.ts")
                self.transcode("--overwrite in.ts cpu.mp4")
                # GStreamer's software decoders may lose frames of the first open GOP.
                fewest = len(self.frame_times("in.ts")) - 14
                self.assertGreaterEqual(len(self.frame_times("cpu.mp4")), fewest)

    def test_a_full_disk_leaves_the_earlier_output(self):
        self.make()
        for name in ["out.mp4", "out.mkv"]:
            (self.folder / name).write_text("earlier")
            _, problems = self.transcode(
                f"--overwrite in.mp4 {name}",
                status=5,
                env={"GST_REGISTRY_UPDATE": "no"},
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000)),
            )
            self.assertIn(f"{name}: Cannot write the file", problems)
            self.assertEqual((self.folder / name).read_text(), "earlier")
        self.transcode("in.mp4 absent/out.mp4", status=5)
        self.assertEqual(self.files(), ["in.mp4", "out.mkv", "out.mp4"])

    def test_a_signal_leaves_no_file(self):
        self.make_long()
        for number in [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]:
            # A shell may have started the tests with the signal ignored.
            process = self.start(
                "in.mp4 out.mkv",
                preexec_fn=lambda number=number: signal.signal(number, signal.SIG_DFL),
            )
            while not any(path.stat().st_size for path in self.folder.glob(".*")):
                self.assertIsNone(process.poll())
                time.sleep(0.01)
            process.send_signal(number)
            self.assertEqual(process.wait(timeout=60), -number)
            self.assertEqual(self.files(), ["in.mp4"])

    def test_a_terminal_shows_progress(self):
        self.make_long()
        reader, terminal = pty.openpty()
        self.addCleanup(os.close, reader)
        self.start("in.mp4 out.mp4", stderr=terminal)
        os.close(terminal)
        shown = b""
        # Reading fails once the command has ended.
        with contextlib.suppress(OSError):
            while b"left" not in shown:
                shown += os.read(reader, 100)
        self.assertRegex(shown, rb"\r *\d+%  \d+ frames/s  \d+:\d\d left")
