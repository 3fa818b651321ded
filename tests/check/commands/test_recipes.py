"""Runs the commands of docs/recipes.md, and checks their results with FFmpeg.

Each frame of a test clip is a grid of 8x2 cells. The upper row is the frame's number in binary,
and the lower row has the COLOURS. So a picture tells which frame it came from, whether it is
upright and in its place, and whether its range and matrix are right.
"""

import json
import re
import socket
import subprocess
import time
import unittest
from contextlib import suppress
from dataclasses import dataclass

from commands import HAS_GPU, ROOT, CommandTest, on_driver, quoted

WIDTH, HEIGHT = 128, 72
BLACK, WHITE = (0, 0, 0), (255, 255, 255)
COLOURS = [
    *[BLACK, (64, 64, 64), (192, 192, 192), WHITE],
    *[(200, 40, 40), (40, 200, 40), (40, 40, 200), (200, 200, 40)],
]
# Coding moves a colour by less than this. A wrong range or matrix moves some by 16 or more.
TOLERANCE = 10
# The simulated GPU would need minutes for 720p, so there the page's sizes are divided by this.
SHRINK = 1 if HAS_GPU else 10
X264 = "-c:v libx264 -sc_threshold 0"
AAC = "-c:a aac -aac_coder fast"


def recipe(title):
    """Returns the code blocks of the page's section with that title."""
    section = (ROOT / "docs/recipes.md").read_text().split(f"\n## {title}\n")[1].split("\n## ")[0]
    return re.findall(r"```sh\n(.*?)```", section, re.DOTALL)


def shrunk(command):
    """Divides the sizes and positions in a command by SHRINK."""
    sizes = r"(?:(?<=width=)|(?<=height=)|(?<=pos=))\d+"
    return re.sub(sizes, lambda size: str(int(size[0]) // SHRINK), command)


@dataclass
class Picture:
    width: int
    height: int
    rgb: bytes

    def at(self, x, y):
        start = 3 * (int(y) * self.width + int(x))
        return tuple(self.rgb[start : start + 3])


class RecipeTest(CommandTest):
    def tool(self, command, data=None):
        program, *arguments = command.split()
        return subprocess.check_output(
            [program, "-v", "error", *arguments], cwd=self.folder, input=data, timeout=300
        )

    def make_clip(
        self,
        file,
        numbers,
        rate=30,
        gop=250,
        sideways=False,
        video=X264,
        audio=AAC,
        size=(WIDTH, HEIGHT),
    ):
        """Writes a clip with B-frames. A sideways one needs its tag to be shown upright."""
        cells = [
            [WHITE if number >> bit & 1 else BLACK for bit in range(8)] + COLOURS
            for number in numbers
        ]
        self.tool(
            f"ffmpeg -y -f rawvideo -pix_fmt rgb24 -s 8x2 -r {rate} -i -"
            f" -f lavfi -i anoisesrc=duration={len(numbers) / rate}:sample_rate=16000"
            f" -vf scale={size[0]}:{size[1]}:flags=neighbor,{'transpose=clock,' * sideways}"
            "scale=out_color_matrix=bt709,format=yuv420p,"
            "setparams=colorspace=bt709:color_primaries=bt709:color_trc=bt709"
            f" {video} -qp 10 -g {gop} {audio} coded.mp4",
            bytes(value for frame in cells for cell in frame for value in cell),
        )
        self.tool(f"ffmpeg -y -display_rotation {90 * sideways} -i coded.mp4 -c copy {file}")

    def probe(self, file, stream, entries):
        options = f"-select_streams {stream} -show_entries {entries} -show_data_hash md5 -of json"
        return json.loads(self.tool(f"ffprobe {options} {file}"))

    def pictures(self, file):
        """Decodes a file, and ignores its orientation tag."""
        size = self.probe(file, "v", "stream=width,height")["streams"][0]
        width, height = size["width"], size["height"]
        rgb = self.tool(
            f"ffmpeg -noautorotate -i {file} -fps_mode passthrough"
            " -sws_flags accurate_rnd+full_chroma_int -pix_fmt rgb24 -f rawvideo -"
        )
        step = 3 * width * height
        return [Picture(width, height, rgb[at : at + step]) for at in range(0, len(rgb), step)]

    def assert_colour(self, found, expected):
        error = max(abs(one - other) for one, other in zip(found, expected, strict=True))
        self.assertLessEqual(error, TOLERANCE, f"{found} is not {expected}")

    def number_in(self, picture, area=None):
        """Checks the colours of the grid that fills `area` or the picture, and reads its number."""
        left, top, width, height = area or (0, 0, picture.width, picture.height)
        number = 0
        for column, colour in enumerate(COLOURS):
            x = left + (column + 0.5) * width / 8
            self.assert_colour(picture.at(x, top + height * 0.85), colour)
            number |= (picture.at(x, top + height * 0.15)[1] > 128) << column
        return number

    def numbers_in(self, file, size):
        pictures = self.pictures(file)
        self.assertEqual((pictures[0].width, pictures[0].height), size)
        return [self.number_in(picture) for picture in pictures]

    def audio_of(self, file):
        """Returns the time and checksum of each packet, but for the priming packet before 0."""
        packets = self.probe(file, "a", "packet=pts_time,data_hash")["packets"]
        timed = [(float(packet["pts_time"]), packet["data_hash"]) for packet in packets]
        self.assertGreater(len(timed), 1)
        return [packet for packet in timed if packet[0] >= 0]


class Recipes(RecipeTest):
    def test_transcode_keeps_the_audio(self):
        # At this frame rate, each frame that the encoder holds makes a second of audio wait.
        self.make_clip("in.mp4", range(30), rate=1, sideways=True)
        self.output_of(*recipe("Transcode and keep the audio"))
        self.assertEqual(self.numbers_in("out.mp4", (WIDTH, HEIGHT)), list(range(30)))
        self.assertEqual(self.audio_of("out.mp4"), self.audio_of("in.mp4"))
        # The frames are upright, so no tag may turn them again.
        turns = self.probe("out.mp4", "v", "stream_side_data=rotation")["streams"][0]
        self.assertNotIn("side_data_list", turns)

    def test_transcode_ends_without_aac_audio(self):
        for audio in ("-an", "-c:a ac3 -ar 32000"):
            self.make_clip("in.mp4", range(5), audio=audio)
            self.assertIn("no AAC audio", self.output_of(*recipe("Transcode and keep the audio")))
            self.assertEqual(self.numbers_in("out.mp4", (WIDTH, HEIGHT)), list(range(5)))

    def test_hls_ends_without_audio(self):
        self.make_clip("in.mp4", range(30), audio="-an")
        log = self.output_of(shrunk(recipe("An HLS ladder")[0]))
        # A pipeline that prerolls can lose its end of stream, as docs/troubleshooting.md explains.
        self.assertNotIn("PREROLLING", log)
        size = (1280 // SHRINK, 720 // SHRINK)
        self.assertEqual(self.numbers_in("high00000.ts", size), list(range(30)))

    def test_hls_renditions_switch_at_the_same_frames(self):
        self.make_clip("in.mp4", range(130), gop=50)
        ladder, write_master = recipe("An HLS ladder")
        self.output_of(shrunk(ladder))
        self.output_of(write_master)
        master = (self.folder / "master.m3u8").read_text()
        renditions = re.findall(r"RESOLUTION=(\d+)x(\d+)\n(.*)", master)
        self.assertEqual(len(renditions), 3)
        self.assertEqual(len(self.probe("master.m3u8", "v", "stream=index")["streams"]), 3)
        audio = [checksum for _, checksum in self.audio_of("in.mp4")]
        timelines = set()
        for width, height, name in renditions:
            playlist = (self.folder / name).read_text()
            self.assertIn("#EXT-X-ENDLIST", playlist)
            segments = re.findall(r"#EXTINF:([\d.]+),\n(.*)", playlist)
            self.assertEqual([float(duration) for duration, _ in segments[:-1]], [2, 2])
            # Each segment is decoded without the others, so it has to start with a key frame.
            size = (int(width) // SHRINK, int(height) // SHRINK)
            self.assertEqual(
                [self.numbers_in(file, size) for _, file in segments],
                [list(range(60)), list(range(60, 120)), list(range(120, 130))],
            )
            packets = self.probe(name, "v", "packet=pts")["packets"]
            # Each encoder places its own B-frames, so only the order of display is the same.
            timelines.add(tuple(sorted(packet["pts"] for packet in packets)))
            self.tool(f"ffmpeg -y -i {name} -vn -c copy audio.mp4")
            self.assertEqual([checksum for _, checksum in self.audio_of("audio.mp4")], audio)
        self.assertEqual(len(timelines), 1, "The renditions have different timestamps")

    def test_thumbnails_are_ten_seconds_apart(self):
        self.make_clip("in.mp4", range(70), rate=2, sideways=True)
        self.output_of(*recipe("Thumbnails"))
        self.assertEqual(self.numbers_in("thumb%03d.jpg", (320, 180)), [0, 20, 40, 60])

    def test_only_key_frames_come_out(self):
        self.make_clip("in.mp4", range(60), gop=17, sideways=True)
        self.output_of(*recipe("Key frames only"))
        self.assertEqual(self.numbers_in("key%03d.jpg", (WIDTH, HEIGHT)), [0, 17, 34, 51])

    def test_key_frames_of_open_gops_keep_their_order(self):
        # The POC wraps within two GOPs. NVDEC takes no H.265 below 144x144.
        x265 = "-c:v libx265 -x265-params log-level=none:scenecut=0:log2-max-poc-lsb=6"
        for video in (x265, f"{X264} -x264-params open-gop=1"):
            self.make_clip("in.mp4", range(170), gop=40, video=video, size=(256, 144))
            self.output_of("rm -f key*.jpg; " + recipe("Key frames only")[0])
            self.assertEqual(self.numbers_in("key%03d.jpg", (256, 144)), [0, 40, 80, 120, 160])

    def test_logo_is_blended_into_every_frame(self):
        self.make_clip("in.mp4", range(12), rate=24, sideways=True)
        # The logo covers columns 40 to 87 and rows 20 to 35. Its thirds have these alphas.
        orange, alphas = (240, 140, 20), (255, 128, 0)
        row = b"".join(bytes([*orange, alpha]) * 16 for alpha in alphas)
        self.tool("ffmpeg -f rawvideo -pix_fmt rgba -s 48x16 -i - logo.png", row * 16)
        self.output_of(*recipe("A logo"))
        self.assertEqual(self.numbers_in("out.mp4", (WIDTH, HEIGHT)), list(range(12)))
        self.assertEqual(self.audio_of("out.mp4"), self.audio_of("in.mp4"))
        for number, picture in enumerate(self.pictures("out.mp4")):
            inside = {(44, 24): 255, (52, 31): 255, (60, 28): 128, (68, 28): 128, (84, 28): 0}
            outside = {(36, 28): 0, (44, 15): 0}
            for (x, y), alpha in (inside | outside).items():
                video = 255 * (number >> x // 16 & 1)
                blend = [(logo * alpha + video * (255 - alpha)) // 255 for logo in orange]
                self.assert_colour(picture.at(x, y), blend)

    def test_logo_ends_without_audio(self):
        self.make_clip("in.mp4", range(12), rate=24, audio="-an")
        self.tool("ffmpeg -f rawvideo -pix_fmt rgba -s 2x2 -i - logo.png", bytes(16))
        self.output_of(*recipe("A logo"))
        self.assertEqual(self.numbers_in("out.mp4", (WIDTH, HEIGHT)), list(range(12)))

    def packets_from(self, sender):
        """Runs an RTP sender, and returns the packets that it sends for each frame."""
        frames = {}
        with socket.socket(type=socket.SOCK_DGRAM) as listener:
            listener.bind(("127.0.0.1", 0))
            listener.settimeout(0.1)
            sending = self.start(sender.replace("5004", str(listener.getsockname()[1])))
            for _ in range(3000):
                has_ended = sending.poll() is not None
                with suppress(TimeoutError):
                    while packet := listener.recv(65536):
                        timestamp = packet[4:8]
                        frames.setdefault(timestamp, []).append(packet)
                if has_ended:
                    break
        self.finish(sending)
        return list(frames.values())

    def test_late_rtp_receiver_starts_at_the_next_key_frame(self):
        self.make_clip("in.mp4", range(50))
        sender, receiver = recipe("RTP")
        # At this rate the whole stream fits a socket's buffer, so a busy machine loses no packet.
        frames = self.packets_from(re.sub(r"bitrate=\d+", "bitrate=200", sender))
        self.assertEqual(len(frames), 50)

        # The receiver gets the stream from frame 20 on, and writes a file in place of a window.
        late = frames[20:]
        with socket.socket(type=socket.SOCK_DGRAM) as free:
            free.bind(("127.0.0.1", 0))
            address = free.getsockname()
        receiver = receiver.replace("5004", f"{address[1]} num-buffers={sum(map(len, late))}")
        to_file = "pngenc ! multifilesink location=shown%03d.png"
        receiving = self.start(receiver.replace("autovideosink", to_file))
        # gst-launch names its clock when the pipeline plays, and by then the port is open.
        self.assertTrue(any("New clock" in line for line in receiving.stdout))
        with socket.socket(type=socket.SOCK_DGRAM) as relay:
            for packets in late:
                for packet in packets:
                    relay.sendto(packet, address)
                time.sleep(1 / 30)
        self.finish(receiving)
        self.assertEqual(self.numbers_in("shown%03d.png", (WIDTH, HEIGHT)), list(range(30, 50)))


class OverlayElements(RecipeTest):
    def test_the_clock_is_drawn_on_the_gpu(self):
        self.make_clip("in.mp4", [0] * 4, size=(640, 360))
        log = self.output_of("GST_DEBUG=gpucudaconvert:4 " + recipe("A clock or other text")[0])
        self.assertIn("memory:CUDAMemory, meta:GstVideoOverlayComposition", log)
        # The upper half of this clip is black.
        for picture in self.pictures("out.mp4"):
            self.assertGreater(max(picture.rgb[: 3 * 640 * 100]), 200)

    def test_boxes_are_drawn_on_the_gpu(self):
        self.make_clip("in.mp4", range(4), size=(256, 144))
        command = recipe("Drawing detections")[0].replace("tests/", f"{quoted(ROOT)}/tests/")
        log = self.output_of(f"GST_DEBUG=gpucudaconvert:4 {command}")
        self.assertIn("memory:CUDAMemory, meta:GstVideoOverlayComposition", log)
        for picture in self.pictures("out.mp4"):
            red, green, blue = picture.at(50, 17)
            self.assertGreater(green - max(red, blue), 150)
            self.assertLess(picture.at(70, 40)[1], 20)


class CudaCompositor(RecipeTest):
    element, needs = "cudacompositor", "a real GPU and NVRTC"

    @classmethod
    def setUpClass(cls):
        if subprocess.run(on_driver(f"gst-inspect-1.0 --exists {cls.element}")).returncode != 0:
            raise unittest.SkipTest(f"upstream's {cls.element} needs {cls.needs}")

    def composite(self, command):
        self.output_of(command)

    def test_mosaic_has_each_input_in_its_tile(self):
        self.make_clip("a.mp4", range(8), rate=20)
        self.make_clip("b.mp4", range(64, 72), rate=20, sideways=True)
        self.make_clip("c.mp4", range(128, 132), rate=10)
        self.make_clip("d.mp4", range(192, 196), rate=20)
        self.composite(shrunk(*recipe("A mosaic")))
        pictures = self.pictures("out.mp4")
        width, height = 640 // SHRINK, 360 // SHRINK
        self.assertEqual((pictures[0].width, pictures[0].height), (2 * width, 2 * height))
        a, b, c, d = ((x, y, width, height) for y in (0, height) for x in (0, width))
        self.assertEqual([self.number_in(one, a) for one in pictures], list(range(8)))
        self.assertEqual([self.number_in(one, b) for one in pictures], list(range(64, 72)))
        # The slower input shows each frame twice, and the shorter one leaves a black tile.
        doubled = [128 + index // 2 for index in range(8)]
        self.assertEqual([self.number_in(one, c) for one in pictures], doubled)
        self.assertEqual([self.number_in(one, d) for one in pictures[:4]], list(range(192, 196)))
        self.assert_colour(pictures[-1].at(width * 1.44, height * 1.85), BLACK)


class SoftwareCompositor(CudaCompositor):
    """Checks the same recipes without a GPU, with upstream's compositor as a stand-in."""

    element, needs = "compositor", "its plugin from gst-plugins-base"

    def composite(self, command):
        command = command.replace("cudacompositor", "compositor background=black")
        self.output_of(command.replace("(memory:CUDAMemory)", ""))
