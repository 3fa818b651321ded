import re
import shutil

from commands import HAS_GPU, ROOT
from transcoding import FRAMES, VIDEO, X264, TranscodeTest

HDR = (
    "-vf format=yuv420p10le,setparams=color_primaries=bt2020:color_trc=smpte2084"
    ":colorspace=bt2020nc -c:v libx265 -preset ultrafast"
    " -x265-params 'max-cll=900,300:master-display="
    "G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,1)'"
)
COLOUR = ("pix_fmt", "color_space", "color_transfer", "color_primaries")


class TranscodeVideo(TranscodeTest):
    def video(self, file, *fields):
        stream = self.streams(file, "V")[0]
        return tuple(stream.get(field) for field in fields)

    def test_the_default_is_h264_with_the_index_first(self):
        self.make()
        printed, problems = self.transcode("in.mp4 out.mp4")
        self.assertRegex(printed, rf"\Ain.mp4 -> out.mp4: H.264.* 192x144, {FRAMES} frames.*\n\Z")
        self.assertEqual(problems, "")
        self.assertEqual(self.video("out.mp4", "codec_name", "pix_fmt"), ("h264", "yuv420p"))
        self.assertGreater(self.psnr("out.mp4", "in.mp4"), 30)
        self.assert_same_times("out.mp4", "in.mp4")
        data = (self.folder / "out.mp4").read_bytes()
        self.assertLess(data.index(b"moov"), data.index(b"mdat"))

    def test_frames_stay_on_the_gpu(self):
        self.make("plain.mp4", "-frames:v 10")
        self.ffmpeg("-display_rotation 90 -i plain.mp4 -c copy turned.mp4")
        for name in ["plain.mp4", "turned.mp4"]:
            printed, log = self.transcode(
                f"--verbose --overwrite --preset p1 {name} out.mp4",
                simulator=None if HAS_GPU else "nvdec",
                env={"GST_DEBUG": "gpu*:4"},
            )
            self.assertRegex(
                printed, r"decode: +gpunvdec\n +convert: +gpucudaconvert\n +encode: +gpu"
            )
            self.assertIn("negotiated output caps in CUDA memory", log)
            self.assertNotRegex(log, "is (up|down)loaded|copied through")
            self.assertGreater(self.psnr("out.mp4", name), 28)

    def test_interlaced_video_is_deinterlaced(self):
        self.ffmpeg(f"{VIDEO} -frames:v 24 -vf scroll=h=0.01 -c:v ffv1 original.mkv")
        codecs = {"top.mp4": "libx264 -qp 5", "bottom.ts": "mpeg2video -q 1"}
        for name, codec in codecs.items():
            scan = f"interlace=lowpass=off:scan={name[0]}ff"
            self.ffmpeg(
                f"-i original.mkv -vf setpts=PTS/2,fps=50,{scan}"
                f" -flags +ildct+ilme -c:v {codec} {name}"
            )
            for simulator in [None] if HAS_GPU else [None, "nvdec"]:
                with self.subTest(name=name, simulator=simulator):
                    for output, option in [
                        ("frame", ""),
                        ("field", "--deinterlace field"),
                        ("off", "--deinterlace off"),
                    ]:
                        arguments = (
                            f"--overwrite --quality 10 --preset p1 {option} {name} {output}.mp4"
                        )
                        self.transcode(arguments, simulator=simulator)
                    self.assert_same_times("frame.mp4", name)
                    self.assertGreater(self.psnr("frame.mp4", name, "bwdif=send_frame"), 30)
                    self.assertLess(self.psnr("off.mp4", name, "bwdif=send_frame"), 25)
                    self.assertEqual(len(self.frame_times("field.mp4")), 24)
                    self.assertGreater(self.psnr("field.mp4", name, "bwdif=send_field"), 30)

    def test_fields_become_frames_of_one_duration(self):
        self.ffmpeg(f"{VIDEO} -frames:v 5 -r 30000/1001 -flags +ildct -vf setfield=tff in.mp4")
        printed, _ = self.transcode("--deinterlace field in.mp4 out.mp4")
        self.assertIn(" 10 frames", printed)
        packets = self.probe("-show_entries packet=duration_time out.mp4")["packets"]
        self.assertEqual([packet["duration_time"] for packet in packets], ["0.016683"] * 10)

    def test_software_decoders_crop_at_the_left_too(self):
        self.ffmpeg(f"{VIDEO} -frames:v 5 -vf format=yuv420p10le -c:v libx265 whole.h265")
        self.ffmpeg(f"{VIDEO} -frames:v 5 whole.h264")
        for ending, codec in [("h264", "h264"), ("h265", "hevc")]:
            crop = f"-c copy -bsf:v {codec}_metadata=crop_left=6:crop_top=10"
            self.ffmpeg(f"-i whole.{ending} {crop} in.{ending}")
            for simulator in [None] if HAS_GPU else [None, "nvdec"]:
                with self.subTest(codec=codec, simulator=simulator):
                    self.transcode(
                        f"--overwrite --quality 10 --preset p1 in.{ending} out.mp4",
                        simulator=simulator,
                        env={"GST_PLUGIN_FEATURE_RANK": "gpunvdec:0"},
                    )
                    self.assertEqual(self.video("out.mp4", "width", "height"), (186, 134))
                    self.assertGreater(
                        self.psnr("out.mp4", f"whole.{ending}", "crop=186:134:6:10"), 35
                    )

    def test_the_cpu_converts_where_the_gpu_cannot_run_the_kernels(self):
        self.make(options="-frames:v 5")
        printed, _ = self.transcode(
            "--verbose --size x72 in.mp4 out.mp4",
            simulator="nvdec",
            env={"GST_GPU_SIMULATE_CUDA": "capability=52"},
        )
        self.assertRegex(printed, r"convert: +gpuhostconvert\n +not gpucudaconvert: .*Pascal")
        self.assertGreater(self.psnr("out.mp4", "in.mp4", "scale=96:72"), 26)

    def test_a_broadcast_may_turn_interlaced(self):
        moving = "-f lavfi -i testsrc2=size=192x144:rate=50,scroll=h=0.01 -frames:v 6"
        self.ffmpeg(f"{moving} -r 25 -qp 5 a.h264")
        self.ffmpeg(f"{moving} -vf interlace=lowpass=off -flags +ildct+ilme -qp 5 b.h264")
        parts = [(self.folder / f"{part}.h264").read_bytes() for part in "ab"]
        (self.folder / "in.h264").write_bytes(b"".join(parts))
        options = "--quality 10 --preset p1 in.h264 out.mp4"
        self.transcode(options, simulator=None if HAS_GPU else "nvdec")
        self.assertGreater(self.psnr("out.mp4", "in.h264", "bwdif=send_frame:deint=interlaced"), 27)

    def test_vp8_keeps_its_colours(self):
        self.ffmpeg(f"{VIDEO} -frames:v 2 -s 1280x720 -c:v libvpx -deadline realtime in.ivf")
        self.transcode("in.ivf out.mp4")
        self.assertEqual(self.video("out.mp4", "color_space"), ("smpte170m",))

    def test_nvenc_writes_each_codec(self):
        self.make()
        for codec, name, file in [("h265", "hevc", "a.mp4"), ("av1", "av1", "b.mkv")]:
            printed, _ = self.transcode(f"-v --codec {codec} in.mp4 {file}", simulator="nvenc")
            self.assertIn("encode:  gpunvenc", printed)
            self.assertEqual(self.codecs(file, "V"), [name])
            self.assert_same_times(file, "in.mp4")

    def test_the_picture_is_turned_upright(self):
        self.make("plain.mp4")
        for turn, file in [("90", "a.mp4"), ("-90", "b.mkv"), ("180 -display_hflip", "c.mov")]:
            with self.subTest(file=file):
                self.ffmpeg(f"-display_rotation {turn} -i plain.mp4 -c copy {file}")
                self.transcode(f"--overwrite {file} out.mp4")
                self.assertEqual(self.video("out.mp4", "side_data_list"), (None,))
                self.assertGreater(self.psnr("out.mp4", file), 28)

    def test_size_keeps_the_aspect_ratio(self):
        self.make("wide.mp4", "-vf setsar=4/3")
        self.ffmpeg("-display_rotation 90 -i wide.mp4 -c copy tall.mp4")
        for arguments, expected in [
            ("wide.mp4", (192, 144, "4:3")),
            ("tall.mp4", (144, 192, "3:4")),
            ("--size 128x wide.mp4", (128, 72, "1:1")),
            ("--size x128 tall.mp4", (72, 128, "1:1")),
            ("--size 128x128 wide.mp4", (128, 128, "1:1")),
        ]:
            with self.subTest(arguments=arguments):
                self.transcode(f"--overwrite {arguments} out.mp4")
                found = self.video("out.mp4", "width", "height", "sample_aspect_ratio")
                self.assertEqual(found, expected)
        self.assertGreater(self.psnr("out.mp4", "wide.mp4", "scale=128:72,pad=128:128:0:28"), 26)

    def test_quality_and_bitrate_set_the_size_of_the_file(self):
        self.make()
        sizes = []
        for option in ["--quality 15", "--quality 35", "--bitrate 0.4M", "--bitrate 100"]:
            self.transcode(f"--overwrite --audio none {option} in.mp4 out.mp4")
            sizes.append((self.folder / "out.mp4").stat().st_size)
        self.assertGreater(sizes[0], 2 * sizes[1])
        self.assertAlmostEqual(sizes[2] * 8 / 2 / 400_000, 1, delta=0.4)
        self.assertGreater(sizes[2], 2 * sizes[3])

    def test_hdr_is_kept_or_tone_mapped(self):
        self.ffmpeg(f"{VIDEO} -frames:v 5 {HDR} in.mp4")
        self.transcode("in.mp4 hdr.mp4")
        self.assertEqual(self.video("hdr.mp4", *COLOUR[1:]), ("bt2020nc", "smpte2084", "bt2020"))
        self.assertRegex(str(self.probe("-show_frames hdr.mp4")), "'max_content': 900")
        self.transcode("--sdr in.mp4 sdr.mp4")
        self.assertEqual(self.video("sdr.mp4", *COLOUR), ("yuv420p", "bt709", "bt709", "bt709"))
        self.assertNotRegex(str(self.probe("-show_frames sdr.mp4")), "max_content|max_luminance")

    def test_hdr_stays_on_a_gpu_without_nvenc(self):
        self.ffmpeg(f"{VIDEO} -frames:v 5 {HDR} in.mp4")
        printed, log = self.transcode(
            "--verbose in.mp4 out.mp4",
            simulator="nvdec",
            env={"GST_DEBUG": "gpu*:4"},
        )
        self.assertIn("encode:  gpucudaenc", printed)
        self.assertNotRegex(log, "is (up|down)loaded|copied through")
        self.assertEqual(self.video("out.mp4", *COLOUR), self.video("in.mp4", *COLOUR))
        self.assertRegex(str(self.probe("-show_frames out.mp4")), "'max_content': 900")
        self.assertGreater(self.psnr("out.mp4", "in.mp4"), 28)

    def test_other_pixel_formats_become_8_bit_420(self):
        for pixels in ["yuv422p10le", "yuv411p", "bgr0", "gray"]:
            with self.subTest(pixels=pixels):
                self.ffmpeg(f"{VIDEO} -frames:v 3 -c:v ffv1 -pix_fmt {pixels} in.mkv")
                self.transcode("--overwrite --quality 10 in.mkv out.mp4")
                self.assertEqual(self.video("out.mp4", "pix_fmt"), ("yuv420p",))
                self.assertGreater(self.psnr("out.mp4", "in.mkv"), 26)

    def test_variable_rates_and_long_pauses_are_kept(self):
        times = "-vf 'setpts=PTS+gte(N\\,10)*3/TB+gte(N\\,30)*0.2/TB' -fps_mode passthrough"
        self.ffmpeg(f"{VIDEO} {times} {X264} in.mp4")
        # Here the first block is video, although the audio starts earlier.
        self.make("plain.mp4")
        self.ffmpeg("-i plain.mp4 -c copy -avoid_negative_ts make_zero late.mkv")
        for name in ["in.mkv", "in.flv"]:
            self.ffmpeg(f"-i in.mp4 -c copy {name}")
        for name in ["in.mp4", "in.mkv", "in.flv", "late.mkv"]:
            with self.subTest(name=name):
                self.transcode(f"--overwrite {name} out.mp4")
                self.assert_same_times("out.mp4", name)

    def test_a_change_of_size_keeps_the_first_size_and_every_frame(self):
        for name, options in [("a", ""), ("b", "-s 320x180 -r 50 -frames:v 20 -pix_fmt yuv444p")]:
            self.ffmpeg(f"{VIDEO} {X264} {options} {name}.h264")
        parts = [(self.folder / name).read_bytes() for name in ["a.h264", "b.h264"]]
        (self.folder / "in.h264").write_bytes(b"".join(parts))
        for name in ["out.mp4", "out.mkv"]:
            self.transcode(f"in.h264 {name}")
            frames = self.probe(f"-show_entries frame=width,height {name}")["frames"]
            self.assertEqual([frame["width"] for frame in frames], [192] * (FRAMES + 20))

    def test_the_examples_of_the_manual_and_the_help_run(self):
        shutil.copy(self.make("in.mov"), self.folder / "phone.mov")
        text = (ROOT / "docs/gst-gpu-transcode.md").read_text() + self.transcode("--help")[0]
        examples = set(re.findall(r"^ {0,2}gst-gpu-transcode (.*)", text, re.MULTILINE))
        self.assertGreater(len(examples), 2)
        for example in examples:
            self.transcode("--overwrite " + example.replace("*.mov", "in.mov phone.mov"))
        self.assertEqual(self.codecs("converted/phone.mkv", "a"), ["aac"])
