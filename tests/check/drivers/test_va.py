"""gpuvaapiprobe, and gpuenc on GStreamer's VA encoders, on radeonsi and iHD."""

import json
import re
from functools import cache

from driver import FRAMES, GPU, IS_AMD, DriverTest, Gst, run
from stream import READERS


@cache
def abilities():
    (api,) = json.loads(run("gst-gpu-info", "--json", "vaapi").stdout)["apis"]
    (device,) = api["devices"]
    return {(one["va-profile"], one["va-entrypoint"]): one for one in device["abilities"]}


@cache
def vainfo():
    """Returns the text that vainfo has for each pair of profile and entrypoint."""
    text = run("vainfo", "--all", "--display", "drm").stdout
    sections = re.findall(
        r"^(VAProfile\w+)/(VAEntrypoint\w+)\n(.*?)(?=^VAProfile|\Z)", text, re.M | re.S
    )
    return {(profile, entrypoint): section for profile, entrypoint, section in sections}


class Probe(DriverTest):
    def pairs(self, *tasks):
        found = [
            (pair, one, vainfo()[pair]) for pair, one in abilities().items() if one["task"] in tasks
        ]
        self.assertTrue(found)
        return found

    def test_finds_what_vainfo_finds(self):
        self.assertIn(("VAProfileH264High", "VAEntrypointVLD"), vainfo())
        self.assertEqual(abilities().keys(), vainfo().keys())

    def test_rate_controls(self):
        for pair, ours, theirs in self.pairs("encode"):
            modes = {mode.lower().replace("_", "-") for mode in re.findall(r"VA_RC_(\w+)", theirs)}
            self.assertEqual(set(ours["rate-controls"]), modes, pair)

    def test_sizes_are_within_those_of_vainfo(self):
        for pair, ours, theirs in self.pairs("decode", "encode"):
            for side, limit in re.findall(r"MaxPicture(Width|Height) +: (\d+)", theirs):
                self.assertIn(ours[f"max-{side.lower()}"], range(1920, int(limit) + 1), pair)

    def test_10_bits(self):
        for (profile, _), ours, theirs in self.pairs("decode", "encode"):
            if profile in ("VAProfileHEVCMain10", "VAProfileAV1Profile0"):
                self.assertEqual(10 in ours["depths"], "YUV420_10" in theirs, profile)
            elif profile.startswith("VAProfileH264"):
                self.assertEqual(ours["depths"], [8], profile)

    def test_only_jpeg_has_rgb(self):
        for pair, ours, _ in self.pairs("decode", "encode"):
            self.assertTrue(ours["codec"] == "jpeg" or "rgb" not in ours["chroma"], pair)

    def test_converts_10_bits(self):
        ((_, ours, _),) = self.pairs("convert")
        self.assertIn("P010_10LE", ours["formats"])
        self.assertIn(10, ours["depths"])

    def test_names_the_elements_of_the_va_plugin(self):
        for pair, ours, _ in self.pairs("decode", "encode"):
            if ours["codec"] in ("h264", "h265"):
                self.assertIsNotNone(Gst.ElementFactory.find(ours["element"]), pair)

    def test_holds_a_stream_to_the_limits(self):
        def error_at(width):
            raw = f"video/x-raw,format=NV12,width={width},height=256"
            probe = "gpuvaapiprobe require=encode codec=h264"
            pipeline = Gst.parse_launch(f"videotestsrc num-buffers=1 ! {raw} ! {probe} ! fakesink")
            self.addCleanup(pipeline.set_state, Gst.State.NULL)
            return self.play(pipeline).error

        self.assertEqual(error_at(4096), "")
        self.assertNotEqual(error_at(4112), "")


class Translates:
    """gpuenc's settings reach the VA encoder of a codec, which accepts them."""

    def setUp(self):
        super().setUp()
        if self.codec == "av1" and GPU not in ("vcn4", "vcn5", "arc"):
            self.skipTest("the GPU has no AV1")
        # Otherwise gpuvkenc would come first.
        vulkan = Gst.ElementFactory.find("gpuvkenc")
        Gst.Registry.get().remove_feature(vulkan)
        self.addCleanup(Gst.Registry.get().add_feature, vulkan)

    def translate(self, properties, raw="format=NV12", **expected):
        """Compares the VA encoder's properties with `expected`. Only radeonsi gets frames."""
        found = {}

        def inspect(gpuenc):
            encoder = gpuenc.get_by_name("gpuenc-encoder")
            found["factory"] = encoder.get_factory().get_name()
            found.update({name: encoder.get_property(name) for name in expected})

        encoder = f"gpuenc name=encoder {properties} ! video/x-{self.codec}"
        raw += ",width=1280,height=720"
        self.result = self.encode(encoder, raw, FRAMES if IS_AMD else 0, inspect=inspect)
        self.assertEqual(self.result.error, "")
        self.assertEqual(
            found, expected | {"factory": f"va{self.codec}{'' if IS_AMD else 'lp'}enc"}
        )
        self.assertNotIn("does not get", self.result.warnings)
        if IS_AMD:
            self.stream = READERS[self.codec](self.file)
            self.assertEqual(self.stream.problems, [])
            self.assertEqual((self.stream.size(), len(self.stream.packets)), ((1280, 720), FRAMES))

    def check(self, properties, raw="format=NV12"):
        if not IS_AMD:
            self.skipTest("iHD encodes only with Intel's firmware")
        self.translate(properties, raw)
        return self.stream

    def test_constant_qp(self):
        stream = self.check("rate-control=cqp quality=31")
        self.assertEqual(stream.qps(), {155 if self.codec == "av1" else 31})

    def test_cbr(self):
        self.translate("rate-control=cbr bitrate=3000", bitrate=3000, cpb_size=3000)

    def test_vbr(self):
        self.translate("bitrate=3000 max-bitrate=4000", bitrate=3000, target_percentage=75)

    def test_short_gop(self):
        stream = self.check("gop-size=4")
        self.assertEqual(stream.key_frames(), [0, 4, 8])

    def test_presets(self):
        self.translate("preset=p1", target_usage=2 if IS_AMD else 7)
        self.translate("preset=p7", target_usage=6 if IS_AMD else 1)

    def test_b_frames(self):
        self.check("b-frames=3")

    def test_colour_tags(self):
        self.assertEqual(self.check("", "format=NV12,colorimetry=bt709").colour(), (1, 1, 1, 0))


class VaH264(Translates, DriverTest):
    codec = "h264"

    def test_b_frames_are_coded(self):
        has_b_slices = 1 in {kind % 5 for kind in self.check("b-frames=3").all("slice_type")}
        self.assertEqual(has_b_slices, GPU != "vcn2")

    def test_slices(self):
        self.assertEqual(self.check("slices=3").slices(), {3})


class VaH265(Translates, DriverTest):
    codec = "h265"

    def test_hdr(self):
        stream = self.check("", "format=P010_10LE,colorimetry=bt2100-pq")
        self.assertEqual((stream.depth(), stream.colour()), (10, (9, 16, 9, 0)))


class VaAv1(Translates, DriverTest):
    codec = "av1"
