"""The real driver on which the tests run, and pipelines that encode on it."""

import itertools
import os
import subprocess
import tempfile
import unittest
from dataclasses import dataclass, field
from pathlib import Path

import gi

gi.require_version("Gst", "1.0")
gi.require_version("GstVideo", "1.0")
from gi.repository import GLib, Gst, GstVideo  # noqa: E402

GPU = os.environ["GST_GPU_TEST_GPU"]
MESA = tuple(int(number) for number in os.environ["GST_GPU_TEST_MESA"].split(".")[:2])
IS_AMD = GPU.startswith("vcn")
FRAMES = 9
FRAME_RATE = 25

scratch = tempfile.TemporaryDirectory()
validation_log = Path(scratch.name) / "validation.txt"
os.environ["VK_KHRONOS_VALIDATION_LOG_FILENAME"] = str(validation_log)
os.environ["VK_KHRONOS_VALIDATION_ENABLE_MESSAGE_LIMIT"] = "false"
Gst.init([])


@dataclass
class Result:
    error: str = ""
    warnings: str = ""
    # The encoder's output caps, as text by field.
    caps: dict = field(default_factory=dict)


def run(*command, **variables):
    # The child shares our memory at first, so Mesa's shim would forget the files that it closes.
    environment = os.environ | {"VK_KHRONOS_VALIDATION_LOG_FILENAME": "stdout"} | variables
    return subprocess.run(
        command, env=environment, close_fds=False, capture_output=True, text=True, timeout=300
    )


def add_region(buffer, _encoder, number):
    if number % 2 == 0:
        GstVideo.buffer_add_video_region_of_interest_meta(buffer, "face", 70, 70, 90, 60)


class DriverTest(unittest.TestCase):
    def setUp(self):
        self.file = Path(self.enterContext(tempfile.TemporaryDirectory())) / "out.mkv"
        self.validated = validation_log.stat().st_size if validation_log.exists() else 0

    def validation_messages(self):
        """Returns what the validation layer has said during this test."""
        return validation_log.read_text()[self.validated :]

    def encode(self, encoder, raw, frames=FRAMES, before_frame=None, inspect=None):
        """Encodes into `self.file`. `encoder` starts with an element named "encoder"."""
        caps = Gst.Caps.from_string(f"video/x-raw,framerate={FRAME_RATE}/1,{raw}")
        try:
            pipeline = Gst.parse_launch(
                f"appsrc name=source format=time ! {encoder} ! matroskamux"
                f" ! filesink location={self.file}"
            )
        except GLib.Error as error:
            return Result(error.message)
        source, element = map(pipeline.get_by_name, ("source", "encoder"))
        source.props.caps = caps
        numbers = itertools.count()
        picture = Gst.Buffer.new_wrapped(bytes(GstVideo.VideoInfo.new_from_caps(caps).size))

        # A frame is made only when the one before has reached the encoder.
        def feed(*_):
            number = next(numbers)
            if number >= frames:
                return source.emit("end-of-stream")
            buffer = picture.copy_deep()
            buffer.duration = Gst.SECOND // FRAME_RATE
            buffer.pts = number * buffer.duration
            if before_frame:
                before_frame(buffer, element, number)
            return source.emit("push-buffer", buffer)

        source.connect("need-data", feed)
        result = self.play(pipeline)
        if output := element.get_static_pad("src").get_current_caps():
            fields = output.to_string().split(", ")[1:]
            result.caps = {text.partition("=")[0]: text.partition(")")[2] for text in fields}
        if inspect:
            inspect(element)
        pipeline.set_state(Gst.State.NULL)
        return result

    def play(self, pipeline):
        """Plays up to the end or the first error."""
        result = Result()
        pipeline.set_state(Gst.State.PLAYING)
        kinds = Gst.MessageType.EOS | Gst.MessageType.ERROR | Gst.MessageType.WARNING
        while True:
            message = pipeline.get_bus().timed_pop_filtered(120 * Gst.SECOND, kinds)
            self.assertIsNotNone(message, "The pipeline hangs.")
            if message.type == Gst.MessageType.WARNING:
                result.warnings += message.parse_warning()[0].message + "\n"
                continue
            if message.type == Gst.MessageType.ERROR:
                result.error = message.parse_error()[0].message
            return result
