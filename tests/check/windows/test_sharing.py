import time

from wine import LAUNCH, TEXTURES, WineTest

CHANNEL = "directory=. timeout=120000"


# Wine's D3D11 has no planar textures, so the frames are BGRA.
class Sharing(WineTest):
    drivers = ("d3d12",)

    def setUp(self):
        super().setUp()
        self.frames = self.source("BGRA")

    def send(self, elements="", receivers=1):
        return self.start(
            f"{LAUNCH} {self.frames} {elements}"
            f" ! gpusharesink {CHANNEL} min-receivers={receivers} sync=false slots=3"
        )

    def receive(self, elements):
        return self.start(f"{LAUNCH} gpusharesrc {CHANNEL} ! {elements}")

    def test_two_receivers_get_every_frame(self):
        processes = [
            self.receive("filesink location=first.raw"),
            self.send(receivers=2),
            self.receive(
                f"{TEXTURES} ! d3d11download ! video/x-raw ! filesink location=second.raw"
            ),
        ]
        for process in processes:
            self.finish(process)
        for file in ("first.raw", "second.raw"):
            self.assertTrue(self.bytes_of(file) == self.bytes_of("in.raw"), file)

    def test_textures_from_upstream(self):
        sender = self.send(f"! d3d11upload ! {TEXTURES}")
        self.finish(self.receive("filesink location=out.raw"))
        self.finish(sender)
        self.assertTrue(self.bytes_of("out.raw") == self.bytes_of("in.raw"))

    def test_a_receiver_encodes_the_textures(self):
        sender = self.send()
        self.finish(self.receive("gpud3d12enc ! video/x-h264 ! filesink location=out.h264"))
        self.finish(sender)
        self.assertGreater(self.psnr_of("out.h264", "BGRA"), 25)

    def test_a_channel_has_one_sender_and_is_free_once_that_is_killed(self):
        first = self.send()
        while not (self.folder / "default.gpushare").exists():
            self.assertIsNone(first.poll())
            time.sleep(0.05)
        self.assertIn("Another sender has", self.finish(self.send(), status=255))
        first.kill()
        first.communicate()
        sender = self.send()
        self.finish(self.receive("filesink location=out.raw"))
        self.finish(sender)
        self.assertTrue(self.bytes_of("out.raw") == self.bytes_of("in.raw"))
