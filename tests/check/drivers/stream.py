"""The headers of a coded stream, as FFmpeg's trace_headers reads them."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from driver import run

FIELD = re.compile(r"\[info\] \d+ +(\S+) +[01]+ = (-?\d+)$")
PACKET = re.compile(r"\[info\] Packet: \d+ bytes(?:, key frame)?, pts (\d+)")


@dataclass
class Packet:
    pts: int = 0
    # Every value that each syntax element has in the packet.
    fields: dict = field(default_factory=lambda: defaultdict(list))


class Stream:
    def __init__(self, file):
        # The coded blocks are filler, so FFmpeg must not try to decode them.
        command = "ffmpeg -hide_banner -nostats -loglevel repeat+level+info -nofind_stream_info -i"
        trace = "-c copy -bsf:v trace_headers -f null -"
        ffmpeg = run(*command.split(), file, *trace.split())
        complaints = re.findall(r"^\[trace_headers.*\[(?:warning|error)\].*", ffmpeg.stderr, re.M)
        # FFmpeg does not read the four bytes that avcC has for High.
        self.problems = [line for line in complaints if "4 bytes left at end of AVCC" not in line]
        if ffmpeg.returncode != 0:
            self.problems.append(ffmpeg.stderr[-1000:])
        extradata = packet = Packet()
        self.packets = []
        for line in ffmpeg.stderr.splitlines():
            if match := PACKET.search(line):
                packet = Packet(pts=int(match[1]))
                self.packets.append(packet)
            elif match := FIELD.search(line):
                packet.fields[match[1]].append(int(match[2]))
        self.parts = [extradata, *self.packets]

    def all(self, name):
        return [value for part in self.parts for value in part.fields.get(name, [])]

    def one(self, name, absent=None):
        """Returns the value of a syntax element that is the same wherever it occurs."""
        values = set(self.all(name)) or {absent}
        assert len(values) == 1 and None not in values, f"{name} is {values}"
        return values.pop()

    def key_frames(self):
        """Returns the indices of the packets with an IDR picture or a key frame."""
        name, values = self.KEY
        return [n for n, packet in enumerate(self.packets) if values & set(packet.fields[name])]

    def colour(self):
        """Returns the primaries, transfer function, matrix and range, as H.273 numbers them."""
        names = (
            "colour_primaries transfer_characteristics matrix_coefficients video_full_range_flag"
        )
        return tuple(map(self.one, names.split()))

    def slices(self):
        """Returns the number of slices, or rows of tiles, that the pictures have."""
        return {len(packet.fields["slice_type"]) for packet in self.packets}


class H264(Stream):
    KEY = "nal_unit_type", {5}

    def size(self):
        width = 16 * (self.one("pic_width_in_mbs_minus1") + 1)
        height = 16 * (self.one("pic_height_in_map_units_minus1") + 1)
        return (
            width - 2 * self.one("frame_crop_right_offset", 0),
            height - 2 * self.one("frame_crop_bottom_offset", 0),
        )

    def depth(self):
        return 8 + self.one("bit_depth_luma_minus8", 0)

    def level(self):
        return f"{self.one('level_idc') / 10:g}"

    def qps(self):
        start = 26 + self.one("pic_init_qp_minus26")
        return {start + delta for delta in self.all("slice_qp_delta")}

    def order(self):
        """Returns each packet's place in output order, counted from the last key frame."""
        if self.one("pic_order_cnt_type") == 2:
            return [packet.fields["frame_num"][0] for packet in self.packets]
        return [packet.fields["pic_order_cnt_lsb"][0] // 2 for packet in self.packets]

    def reorder_limit(self):
        return self.one("max_num_reorder_frames")


class H265(Stream):
    KEY = "nal_unit_type", {19, 20}

    def size(self):
        return (
            self.one("pic_width_in_luma_samples") - 2 * self.one("conf_win_right_offset", 0),
            self.one("pic_height_in_luma_samples") - 2 * self.one("conf_win_bottom_offset", 0),
        )

    def depth(self):
        return 8 + self.one("bit_depth_luma_minus8")

    def level(self):
        return f"{self.one('general_level_idc') / 30:g}"

    def qps(self):
        start = 26 + self.one("init_qp_minus26")
        return {start + delta for delta in self.all("slice_qp_delta")}

    def order(self):
        return [(packet.fields["slice_pic_order_cnt_lsb"] or [0])[0] for packet in self.packets]

    def reorder_limit(self):
        return self.one("sps_max_num_reorder_pics[0]")


class Av1(Stream):
    KEY = "frame_type", {0}

    def size(self):
        return self.one("max_frame_width_minus_1") + 1, self.one("max_frame_height_minus_1") + 1

    def render_size(self):
        width, height = self.size()
        return (
            self.one("render_width_minus_1", width - 1) + 1,
            self.one("render_height_minus_1", height - 1) + 1,
        )

    def depth(self):
        return 10 if self.one("high_bitdepth") else 8

    def level(self):
        index = self.one("seq_level_idx[0]")
        return f"{2 + index // 4}.{index % 4}"

    def qps(self):
        return set(self.all("base_q_idx"))

    def colour(self):
        names = "color_primaries transfer_characteristics matrix_coefficients color_range"
        return tuple(map(self.one, names.split()))

    def slices(self):
        superblocks = -(-self.size()[1] // 64)
        if self.one("uniform_tile_spacing_flag"):
            height = -(-superblocks // 2 ** self.one("tile_rows_log2", 0))
            return {-(-superblocks // height)}
        # A last row of one superblock takes no bits.
        listed = [self.one(name) + 1 for name in self.packets[0].fields if "height_in_sbs" in name]
        return {len(listed) + superblocks - sum(listed)}

    def order(self):
        """Follows the reference slots (7.20), since a packet may show a frame from one of them."""
        slots, shown = [None] * 8, []
        for packet in self.packets:
            fields = packet.fields
            # A shown key frame refreshes every slot, without saying so.
            for hint, refreshed in zip(
                fields["order_hint"], fields["refresh_frame_flags"] or [255], strict=False
            ):
                slots = [hint if refreshed >> slot & 1 else slots[slot] for slot in range(8)]
            existing = fields["frame_to_show_map_idx"]
            shown.append(slots[existing[0]] if existing else fields["order_hint"][-1])
        return shown

    def reorder_limit(self):
        return 0


READERS = {"h264": H264, "h265": H265, "av1": Av1}
