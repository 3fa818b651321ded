from transcoding import BEEP, FRAMES, VIDEO, X264, TranscodeTest

SUBTITLES = """1
00:00:00,400 --> 00:00:00,800
Tom & <i>Jerry</i>

2
00:00:01,200 --> 00:00:01,600
Привет
"""


class TranscodeTracks(TranscodeTest):
    def packets(self, file):
        return self.ffmpeg(f"-i {file} -map 0:a -c copy -f data -").stdout

    def assert_in_sync(self, file, original, track=0):
        expected = self.beep_time(original, track)
        self.assertAlmostEqual(self.beep_time(file, track), expected, delta=0.002)

    def test_audio_is_copied_where_the_container_holds_it(self):
        for codec, source, target in [
            ("aac", "mp4", "mp4"),
            ("aac", "mp4", "mkv"),
            ("aac", "mkv", "mov"),
            ("ac3", "ts", "mp4"),
            ("libopus", "mkv", "mp4"),
            ("flac", "mkv", "mkv"),
            ("pcm_s16le", "mov", "mov"),
        ]:
            with self.subTest(codec=codec, source=source, target=target):
                self.make(f"in.{source}", f"-c:a {codec}")
                self.assertEqual(self.transcode(f"--overwrite in.{source} out.{target}")[1], "")
                self.assertEqual(self.packets(f"out.{target}"), self.packets(f"in.{source}"))
                self.assert_in_sync(f"out.{target}", f"in.{source}")
                self.assertNotIn("eng", str(self.streams(f"out.{target}", "a")[0]["tags"].values()))

    def test_a_track_that_is_far_shorter_than_the_other_is_kept(self):
        for seconds in (0.3, 12):
            with self.subTest(seconds=seconds):
                self.ffmpeg(f"{VIDEO} -f lavfi -i sine=duration={seconds} {X264} in.mp4")
                self.assertEqual(self.transcode("--overwrite in.mp4 out.mp4")[1], "")
                self.assertEqual(self.packets("out.mp4"), self.packets("in.mp4"))
                self.assertEqual(len(self.frame_times("out.mp4")), FRAMES)

    def test_aac_of_a_transport_stream_is_copied(self):
        self.make("in.aac.mp4")
        self.ffmpeg("-i in.aac.mp4 -vn -c copy -write_mpeg2 1 in.aac")
        self.ffmpeg("-i in.aac.mp4 -i in.aac -map 0:v -map 1 -c copy in.ts")
        self.transcode("in.ts out.mp4")
        self.assertEqual(self.packets("out.mp4"), self.packets("in.aac.mp4"))
        self.assert_in_sync("out.mp4", "in.ts")

    def test_other_audio_is_encoded(self):
        for name, options, arguments, channels in [
            ("a.mkv", "-c:a libvorbis", "", 1),
            ("b.mov", "-c:a pcm_s24le -ac 6", "", 6),
            ("c.mp4", "-c:a ac3 -ac 2", "--audio encode", 2),
        ]:
            with self.subTest(options=options):
                self.make(name, options)
                self.transcode(f"--overwrite {arguments} {name} out.mp4")
                (audio,) = self.streams("out.mp4", "a")
                self.assertEqual((audio["codec_name"], audio["channels"]), ("aac", channels))
                self.assert_in_sync("out.mp4", name)

    def test_edit_lists_and_late_tracks_stay_in_sync(self):
        self.make("whole.mp4")
        self.ffmpeg("-ss 0.4 -i whole.mp4 -c copy cut.mp4")
        self.ffmpeg(f"{VIDEO} -itsoffset 0.5 {BEEP} {X264} late_audio.mp4")
        self.ffmpeg(f"-itsoffset 0.6 {VIDEO} {BEEP} {X264} -fps_mode passthrough late_video.mkv")
        self.ffmpeg("-i whole.mp4 -c copy -output_ts_offset 500 late_start.mkv")
        for name in ["cut.mp4", "late_audio.mp4", "late_video.mkv", "late_start.mkv"]:
            with self.subTest(name=name):
                self.transcode(f"--overwrite {name} out.mp4")
                self.assert_same_times("out.mp4", name)
                self.assert_in_sync("out.mp4", name)

    def test_every_track_is_kept_or_named(self):
        (self.folder / "in.srt").write_text(SUBTITLES)
        self.ffmpeg(
            f"{VIDEO} {BEEP} -i in.srt -map 0 -map 0 -map 1 -map 1 -map 1 -map 2 -map 2 {X264}"
            " -c:a:0 ac3 -c:a:1 libvorbis -c:a:2 libopus -c:s:0 srt -c:s:1 ass"
            " -metadata:s:a:0 language=eng -metadata:s:a:1 language=spa"
            " -metadata:s:a:2 language=ita -attach in.srt -metadata:s:t mimetype=font/ttf in.mkv"
        )
        for name, audio, subtitles, text, dropped in [
            ("out.mkv", "vorbis", ["subrip", "ass"], "Tom & <i>Jerry</i>", []),
            ("out.mp4", "aac", ["mov_text"], "Tom & Jerry", ["subtitle track 2"]),
        ]:
            with self.subTest(name=name):
                problems = self.transcode(f"in.mkv {name}")[1].splitlines()
                expected = ["video track 2", *dropped, "the attached files"]
                for problem, track in zip(problems, expected, strict=True):
                    self.assertIn(f"in.mkv: warning: Dropped {track}", problem)
                self.assertEqual(self.codecs(name, "a"), ["ac3", audio, "opus"])
                languages = [stream["tags"]["language"] for stream in self.streams(name, "a")]
                self.assertEqual(languages, ["eng", "spa", "ita"])
                for track in range(3):
                    self.assert_in_sync(name, "in.mkv", track)
                self.assertEqual(self.codecs(name, "s"), subtitles)
                found = self.ffmpeg(f"-i {name} -map 0:s:0 -f srt -").stdout.decode()
                self.assertRegex(found, rf"(?s)00,40. --> 00:00:00,80.*{text}.*01,20.*Привет")

    def test_a_cover_is_kept_and_a_timecode_is_named(self):
        self.ffmpeg(f"{VIDEO} -frames:v 1 -s 64x64 cover.png")
        self.make("plain.mp4")
        self.ffmpeg(
            "-i plain.mp4 -i cover.png -map 0 -map 1 -c copy -disposition:v:1 attached_pic a.mp4"
        )
        self.assertEqual(self.transcode("a.mp4 out.mp4")[1], "")
        self.assertEqual(self.codecs("out.mp4", "v"), ["h264", "png"])
        self.assertIn("Dropped the cover", self.transcode("a.mp4 out.mkv")[1])
        self.ffmpeg("-i plain.mp4 -c copy -timecode 01:00:00:00 b.mov")
        self.assertIn("Dropped a track of timecodes", self.transcode("b.mov out.mov")[1])

    def test_an_empty_track_is_dropped(self):
        self.make("in.mkv", "-af aselect=0 -c:a pcm_s16le")
        self.assertRegex(self.transcode("in.mkv out.mp4")[1], "Dropped audio track 1 .* empty")
        self.assertEqual(len(self.frame_times("out.mp4")), FRAMES)

    def test_the_video_outgrows_its_queue_while_the_muxer_waits_for_audio(self):
        noise = "-f lavfi -i color=gray:size=640x480:duration=6,noise=alls=100:allf=t"
        self.ffmpeg(f"{noise} -itsoffset 5.9 {BEEP} -c:v rawvideo -c:a flac in.mkv")
        self.transcode("--preset p1 --quality 1 in.mkv out.mp4")
        self.assertGreater((self.folder / "out.mp4").stat().st_size, 40 << 20)
        self.assertEqual(self.streams("out.mp4", "V")[0]["nb_frames"], "150")
        self.assertEqual(self.codecs("out.mp4", "a"), ["aac"])
