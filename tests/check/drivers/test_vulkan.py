"""gpuvkenc on RADV and ANV."""

import os
import re

from driver import FRAME_RATE, FRAMES, GPU, IS_AMD, MESA, DriverTest, add_region, run
from stream import READERS

# These say what each driver has, from Mesa's release notes and sources.
HAS_ENCODER = GPU != "arc" or MESA >= (26, 2)
HAS_AV1 = GPU in ("vcn4", "vcn5") and MESA >= (25, 2)
HAS_10_BITS = IS_AMD or MESA >= (26, 2)
HAS_CAVLC = IS_AMD or MESA >= (25, 3)
HAS_RATE_CONTROL = IS_AMD
HAS_NEW_RADV = IS_AMD and MESA >= (26, 0)
AV1_UNIT = (64, 16) if GPU == "vcn4" else (8, 2)


def has_b_frames(codec):
    return HAS_NEW_RADV and GPU in {"h264": "vcn3 vcn4 vcn5", "h265": "", "av1": "vcn5"}[codec]


def round_up(size, unit):
    return tuple(-(-side // step) * step for side, step in zip(size, unit, strict=True))


class Encodes:
    """The tests that are the same for every codec."""

    def run_encoder(self, properties="", size=(640, 360), raw="format=NV12", caps="", **more):
        encoder = f"gpuvkenc name=encoder {properties} ! video/x-{self.codec}{caps}"
        self.result = self.encode(encoder, f"{raw},width={size[0]},height={size[1]}", **more)
        messages = set(re.findall(r"^Validation .*\[ (\S+) \]", self.validation_messages(), re.M))
        if not IS_AMD and MESA < (26, 0):
            # The layer asks only about video usages, and this ANV lists only what it is asked for.
            messages.discard("VUID-VkImageCreateInfo-pNext-06811")
        self.assertFalse(messages, self.validation_messages()[:2000])

    def expect_refusal(self, missing, message):
        self.assertRegex(self.result.error, message)
        self.skipTest(f"gpuvkenc says clearly that the driver has no {missing}")

    def check(self, properties="", size=(640, 360), lacks=None, **more):
        """Encodes, and returns the stream once its size, level and order have proved right."""
        if not HAS_ENCODER:
            self.skipTest("this Mesa cannot encode on this GPU")
        if self.codec == "av1" and not HAS_AV1:
            self.skipTest("the driver has no AV1")
        self.run_encoder(properties, size, **more)
        if lacks:
            self.expect_refusal(*lacks)
        self.assertEqual(self.result.error, "")
        stream = READERS[self.codec](self.file)
        self.assertEqual(stream.problems, [])
        self.assertEqual(stream.size(), self.coded_size(size))
        self.assertEqual(
            stream.size(), tuple(int(self.result.caps[side]) for side in ("width", "height"))
        )
        self.assertEqual("repeating the edge" in self.result.warnings, stream.size() != size)
        self.assertNotIn("highest level", self.result.warnings)
        self.check_order(stream, more.get("frames", FRAMES))
        if "before_frame" not in more:
            self.assertEqual(stream.level(), self.result.caps["level"])
        return stream

    def coded_size(self, size):
        return round_up(size, (2, 2))

    def check_order(self, stream, frames):
        numbers = [packet.pts * FRAME_RATE // 1000 for packet in stream.packets]
        self.assertEqual(sorted(numbers), list(range(frames)))
        keys = stream.key_frames()
        for index, place in enumerate(stream.order()):
            key_frame = numbers[max(key for key in keys if key <= index)]
            self.assertEqual(key_frame + place, numbers[index])
            overtaken = sum(earlier > numbers[index] for earlier in numbers[:index])
            self.assertLessEqual(overtaken, stream.reorder_limit())

    def check_rate_control(self, properties):
        lacks = None if HAS_RATE_CONTROL else ("rate control", "the device lacks it")
        return self.check(properties, lacks=lacks)

    def test_defaults(self):
        self.check(size=(640, 368))
        self.assertEqual(self.result.warnings, "")

    def test_720p(self):
        self.check(size=(1280, 720), frames=3)

    def test_1080p(self):
        # Level 4 is the lowest for the size, and 4.1 has a higher bit rate.
        self.assertIn(float(self.check(size=(1920, 1080), frames=3).level()), (4, 4.1))

    def test_2160p(self):
        self.check(size=(3840, 2160), frames=2)

    def test_portrait(self):
        self.check(size=(1080, 1920), frames=2)

    def test_even_size(self):
        self.check(size=(854, 482))

    def test_odd_size(self):
        self.check(size=(641, 363), raw="format=I420")

    def test_size_that_is_too_small(self):
        self.check(size=(8, 8), lacks=("8x8 pictures", "cannot encode 8x8"))

    def test_level(self):
        self.assertEqual(self.check(caps=",level=(string)4.1").level(), "4.1")

    def test_colour_tags(self):
        self.assertEqual(self.check(raw="format=NV12,colorimetry=bt709").colour(), (1, 1, 1, 0))

    def test_full_range(self):
        stream = self.check(raw="format=NV12,colorimetry=1:4:16:4")
        self.assertEqual(stream.colour(), (6, 6, 6, 1))

    def test_rgb(self):
        stream = self.check(size=(1280, 720), raw="format=BGRx", frames=2)
        self.assertEqual(stream.colour(), (1, 13, 1, 0))

    def test_constant_qp(self):
        stream = self.check("rate-control=cqp quality=31")
        self.assertEqual(stream.qps(), {155 if self.codec == "av1" else 31})

    def test_cbr(self):
        self.check_rate_control("rate-control=cbr bitrate=2000")

    def test_vbr(self):
        self.check_rate_control("bitrate=2000 max-bitrate=3000 qp-min=12 qp-max=45")

    def test_capped_quality(self):
        self.check("quality=25 max-bitrate=3000")
        self.assertEqual("max-bitrate=3000 becomes 0" in self.result.warnings, not HAS_RATE_CONTROL)

    def test_new_bitrate(self):
        def change(_buffer, encoder, number):
            encoder.props.bitrate = 2000 if number < 4 else 1000

        lacks = None if HAS_RATE_CONTROL else ("rate control", "the device lacks it")
        stream = self.check("rate-control=cbr bitrate=2000", lacks=lacks, before_frame=change)
        self.assertEqual(stream.key_frames(), [0])

    def test_low_latency(self):
        self.assertEqual(self.check("tune=low-latency rate-control=cqp").reorder_limit(), 0)
        self.assertNotIn("default mode", self.result.warnings)

    def test_fastest_preset(self):
        self.check("preset=p1")

    def test_slowest_preset(self):
        self.check("preset=p7 ref-frames=3")

    def test_short_gop(self):
        stream = self.check("gop-size=4 b-frames=0")
        self.assertEqual(stream.key_frames(), [0, 4, 8])

    def check_b_frames(self, properties):
        stream = self.check(properties)
        hides_frames = 0 in stream.all("show_frame")
        is_reordered = hides_frames or stream.order() != sorted(stream.order())
        self.assertEqual(is_reordered, has_b_frames(self.codec))
        self.assertEqual("becomes 0" in self.result.warnings, not is_reordered)

    def test_b_frames(self):
        self.check_b_frames("b-frames=2 b-pyramid=false")

    def test_b_pyramid(self):
        self.check_b_frames("b-frames=3 b-pyramid=true")

    def check_slices(self, slices, size):
        stream = self.check(f"slices={slices}", size, frames=3)
        self.assertEqual(stream.slices(), {slices if HAS_NEW_RADV else 1})
        self.assertEqual(f"slices={slices} becomes 1" in self.result.warnings, not HAS_NEW_RADV)

    def test_slices(self):
        self.check_slices(4, (1280, 720))

    def test_a_slice_for_each_row_of_64(self):
        self.check_slices(8, (1024, 512))

    def test_regions(self):
        self.check(before_frame=add_region)
        self.assertEqual("egions of interest" in self.result.warnings, not HAS_NEW_RADV)

    def test_intra_refresh(self):
        # The stand-in faults if a refresh starts below the last row.
        stream = self.check("intra-refresh=true gop-size=30", (1280, 720), frames=64)
        self.assertEqual(
            "intra-refresh=true becomes false" in self.result.warnings, not HAS_NEW_RADV
        )
        self.assertEqual(stream.key_frames(), [0] if HAS_NEW_RADV else [0, 30, 60])


class Has10Bits:
    def test_hdr(self):
        raw = "format=P010_10LE,colorimetry=bt2100-pq"
        stream = self.check(raw=raw)
        self.assertEqual(stream.colour(), (9, 16, 9, 0))
        self.assertEqual(stream.depth(), 10 if HAS_10_BITS else 8)
        self.assertEqual("is coded with 8" in self.result.warnings, not HAS_10_BITS)


class H264(Encodes, DriverTest):
    codec = "h264"

    def test_baseline(self):
        lacks = None if HAS_CAVLC else ("Baseline that works", "can't handle caps")
        stream = self.check(caps=",profile=constrained-baseline", lacks=lacks)
        self.assertEqual(stream.one("profile_idc"), 66)
        self.assertEqual(stream.one("entropy_coding_mode_flag"), 0)

    def test_main(self):
        stream = self.check(caps=",profile=main")
        self.assertEqual(stream.one("profile_idc"), 77)
        self.assertEqual(stream.one("transform_8x8_mode_flag", 0), 0)

    def test_high(self):
        stream = self.check(caps=",profile=high")
        self.assertEqual(stream.one("profile_idc"), 100)
        self.assertEqual(stream.one("entropy_coding_mode_flag"), 1)

    def test_motion_vectors_may_be_long(self):
        stream = self.check()
        for direction in "horizontal", "vertical":
            self.assertEqual(stream.one(f"log2_max_mv_length_{direction}"), 15)


class H265(Encodes, Has10Bits, DriverTest):
    codec = "h265"

    def test_qp_deltas_are_signalled_only_if_the_firmware_codes_them(self):
        codes_them = IS_AMD and (GPU != "vcn2" or MESA >= (25, 2))
        self.assertEqual(self.check().one("cu_qp_delta_enabled_flag"), codes_them)

    def test_high_tier(self):
        stream = self.check(caps=",tier=high,level=(string)5")
        self.assertEqual(stream.one("general_tier_flag"), 1)


class Av1(Encodes, Has10Bits, DriverTest):
    codec = "av1"

    def coded_size(self, size):
        return round_up(size, AV1_UNIT)

    def test_two_columns_of_tiles(self):
        self.check(size=(5120, 1440), frames=2)

    def test_two_columns_of_single_rows(self):
        self.check_slices(8, (5120, 512))

    def test_render_size_leaves_the_padding_out(self):
        self.assertEqual(self.check(size=(1366, 1080), frames=3).render_size(), (1366, 1080))


class Hints(DriverTest):
    def launch(self, **variables):
        pipeline = "videotestsrc num-buffers=1 ! gpuvkenc ! fakesink"
        # The other tests use the same registry, which must not learn of this GPU.
        return run("gst-launch-1.0", *pipeline.split(), GST_REGISTRY_UPDATE="no", **variables)

    def test_the_switch_that_the_error_names_is_the_cure(self):
        old_firmware = {"vcn2": 20, "vcn3": 30, "vcn4": 20}.get(GPU)
        if not HAS_ENCODER or GPU == "vcn5":
            self.skipTest("the driver has no switch for this GPU")
        kernel = f"{os.environ['GST_GPU_SIMULATE_KERNEL']},firmware={old_firmware}"
        off = {"GST_GPU_SIMULATE_KERNEL": kernel, "ANV_VIDEO_ENCODE": "", "ANV_DEBUG": ""}
        name, value = re.search(r"set (\w+)=([\w-]+)\.", self.launch(**off).stderr).groups()
        cured = self.launch(**off | {name: value})
        self.assertEqual(cured.returncode, 0, cured.stderr)

    def test_asks_for_a_newer_mesa(self):
        if HAS_ENCODER:
            self.skipTest("this Mesa encodes on this GPU")
        self.assertIn("takes Mesa 26.2 or newer", self.launch().stderr)
