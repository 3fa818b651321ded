"""The CUDA elements on older GPUs and drivers, and where their kernels cannot load."""

import json
import re

from commands import PROGRAMS, CommandTest, quoted

MAXWELL = "GST_GPU_SIMULATE_CUDA=capability=52"
REFUSING = "GST_GPU_SIMULATE_CUDA=refuse-kernels"
ONE_GPU = "GST_GPU_SIMULATE_GPUS=1"
CUDA = "'video/x-raw(memory:CUDAMemory)'"


def source(pixels):
    return f"videotestsrc num-buffers=3 ! video/x-raw,format={pixels},width=250,height=146"


def on(variables, command, simulator="nvdec"):
    return f"{variables} {quoted(PROGRAMS / 'launch')} run --simulate {simulator} {command}"


FILTERS = dict.fromkeys(["convert", "deinterlace", "batch"], "pass")


class OldGpus(CommandTest):
    def model(self, name, *serving):
        """Skips unless the build has machine code for one of the architectures in `serving`."""
        header = (PROGRAMS.parent / "gst-libs/built_targets.h").read_text()
        built = re.search(r"CONVERT_TARGETS \d+, \{(.*)\}", header)[1].split(", ")
        if serving and not set(built) & set(serving):
            self.skipTest(f"needs a build with machine code for the {name}")
        return f"GST_GPU_SIMULATE_MODEL={name}"

    def selftest(self, variables, status, api="cuda", simulator="nvdec"):
        """Returns the first device, and the result and message of each task's first test."""
        command = f"gst-gpu-info --selftest --timeout=280 --json {api} 2>/dev/null"
        report = json.loads(self.output_of(on(variables, command, simulator), status))
        tests = {t["task"]: f"{t['result']} {t['message']}".strip() for t in report["tests"][::-1]}
        return report["apis"][0]["devices"][0], tests

    def rank_of_cudaenc(self, variables):
        output = self.output_of(on(variables, "gst-inspect-1.0 gpucudaenc"))
        return re.search(r"Rank +(\w+)", output)[1]

    def encoder_for(self, variables, head, simulator="nvdec"):
        """Returns the encoder that gpuenc picks, once it has encoded every frame."""
        line = (
            f"gst-launch-1.0 -m {head} ! gpuenc ! video/x-h264 ! mp4mux ! filesink location=o.mp4"
        )
        output = self.output_of(on(variables, line, simulator))
        self.assertEqual(self.frames_in("o.mp4"), 3)
        return re.search(r"gpuenc-selected, encoder=\(string\)(\w+)", output)[1]

    def test_a_gtx_1060_converts_and_leaves_encoding_to_others(self):
        model = self.model("gtx1060", "60", "61")
        device, tests = self.selftest(model, 0)
        self.assertEqual((device["version"], tests), ("CUDA 12.2", FILTERS))
        self.assertIn("7.0 (Volta) or later", device["problems"][0]["message"])
        self.assertIn("7.0 (Volta)", self.output_of(on(model, "gst-launch-1.0 gpucudaenc"), 255))
        self.assertEqual(self.rank_of_cudaenc(model), "none")
        self.assertEqual(self.encoder_for(model, source("I420")), "x264enc")

    def test_a_t4_converts_and_encodes(self):
        model = self.model("t4", "70", "75")
        device, tests = self.selftest(model, 0)
        self.assertEqual(device["version"], "CUDA 12.4")
        self.assertEqual(tests, {**FILTERS, "encode": "pass"})
        self.assertEqual(self.rank_of_cudaenc(model), "secondary")

    def test_an_rtx_4070_converts_and_encodes(self):
        _, tests = self.selftest(self.model("rtx4070"), 0)
        self.assertEqual(tests, {**FILTERS, "encode": "pass"})

    def test_without_kernels_the_self_test_fails_with_the_cause(self):
        device, tests = self.selftest(MAXWELL, 1)
        self.assertEqual(device["abilities"], [])
        self.assertIn("6.0 (Pascal) or later", device["problems"][0]["message"])
        self.assertEqual(tests, {"convert": f"fail {device['problems'][0]['message']}"})

    def test_without_kernels_frames_are_still_uploaded_cropped_and_downloaded(self):
        cropped = f"{source('I420')} ! videocrop left=10 top=4"
        copies = f"gpucudaconvert ! {CUDA} ! gpucudaconvert ! video/x-raw"
        self.output_of(f"gst-launch-1.0 {cropped} ! filesink location=expected")
        self.output_of(on(MAXWELL, f"gst-launch-1.0 {cropped} ! {copies} ! filesink location=got"))
        self.output_of("test -s got && cmp expected got")

    def test_without_kernels_gpuenc_downloads_for_software(self):
        head = f"{source('NV12')} ! cudaupload ! {CUDA}"
        self.assertEqual(self.encoder_for(MAXWELL, head), "x264enc")

    def test_without_kernels_gpunvdec_refuses_only_what_it_would_have_to_unpack(self):
        for clip, status in [("h265_444.mp4", 0), ("h265_444_10.mp4", 1), ("h265_422.mp4", 1)]:
            file = f"filesrc location={quoted(PROGRAMS / 'clips' / clip)}"
            head = f"gst-launch-1.0 -v {file} ! decodebin ! fakesink"
            self.assertEqual("gpunvdec" not in self.output_of(on(MAXWELL, head)).lower(), status)

    def test_without_kernels_gpuvkenc_converts_cuda_memory_with_its_shader(self):
        for pixels in ["I420", "BGRx"]:
            for name, upload in [("host", ""), ("cuda", f"! cudaupload ! {CUDA}")]:
                line = (
                    f"gst-launch-1.0 {source(pixels)} {upload} ! gpuvkenc ! video/x-h265 ! fakesink"
                )
                variables = f"{MAXWELL} GST_GPU_SIMULATE_VULKAN=dump={pixels}.{name}"
                self.assertNotIn("WARNING", self.output_of(on(variables, line, "vulkan")))
            self.output_of(f"test -s {pixels}.cuda && cmp {pixels}.host {pixels}.cuda")

    def test_each_model_plays_every_clip_on_its_engines_or_in_software(self):
        clips = ["h264.mp4", "h265_12.mp4", "vp9.webm", "h265_444.mp4", "h265_422.mp4"]
        for name, serving, on_nvdec in [
            ("gtx1060", ["60", "61"], 3),
            ("t4", ["70", "75"], 4),
            ("rtx4070", [], 4),
        ]:
            for index, clip in enumerate(clips):
                path = PROGRAMS / "clips" / clip
                line = f"gst-launch-1.0 -v filesrc location={quoted(path)} ! decodebin"
                line += " ! video/x-raw ! fakesink silent=false"
                log = self.output_of(on(self.model(name, *serving), line))
                self.assertEqual("gpunvdec" in log.lower(), index < on_nvdec, (name, clip))
                self.assertEqual(log.count("last-message = chain"), self.frames_in(path))

    def nvenc_report(self, variables):
        """Returns each codec's depths, once the self-test has passed for all of them."""
        command = "gst-gpu-info --selftest --json nvenc 2>/dev/null"
        report = json.loads(self.output_of(on(f"{ONE_GPU} {variables}", command, "nvenc")))
        self.assertEqual({test["result"] for test in report["tests"]}, {"pass"})
        return sorted(f"{test['codec']} {test['depth']}" for test in report["tests"])

    # The expected codecs are those of NVIDIA's support matrix.
    def test_one_build_of_gpunvenc_serves_each_driver(self):
        before_ada = ["h264 8", "h265 10", "h265 8"]
        for name, serving, api, expected in [
            ("gtx1060", ["60", "61"], "12.1", before_ada),
            ("t4", ["70", "75"], "12.2", before_ada),
            ("rtx4070", [], "13.0", ["av1 10", "av1 8", *before_ada]),
        ]:
            model = self.model(name, *serving)
            self.assertEqual(self.nvenc_report(model), expected)
            line = f"gst-launch-1.0 {source('NV12')} ! gpunvenc ! fakesink"
            log = self.output_of(on(f"{ONE_GPU} {model} GST_DEBUG=gpunvenc:4", line, "nvenc"))
            used, in_headers = re.search(
                rf"API ([\d.]+): the driver has {api}.* ([\d.]+)", log
            ).groups()
            self.assertEqual(used, min(api, in_headers))

    def test_without_kernels_gpunvenc_encodes_every_format_that_it_offers(self):
        variables = f"{ONE_GPU} {MAXWELL}"
        caps = self.output_of(on(variables, "gst-inspect-1.0 gpunvenc", "nvenc"))
        lists = " ".join(re.findall(r" format: \{(.*)\}", caps))
        formats = set(re.findall(r"\(string\)(\w+)", lists))
        self.assertLessEqual({"NV12", "I420", "P010_10LE"}, formats)
        self.assertNotIn("BGRx", formats)
        for pixels in formats:
            odd = source(pixels).replace("250", "249")
            line = f"gst-launch-1.0 {odd} ! gpunvenc ! matroskamux ! filesink location=o.mkv"
            self.output_of(on(variables, line, "nvenc"))
            self.assertEqual(self.frames_in("o.mkv"), 3, pixels)
        for pixels in ["I420", "BGRx"]:
            self.assertNotEqual(self.encoder_for(variables, source(pixels), "nvenc"), "gpucudaenc")

    def test_the_trial_and_the_self_test_notice_a_driver_that_refuses_kernels(self):
        variables = f"{ONE_GPU} {REFUSING}"
        self.assertNotIn("gpu", self.encoder_for(variables, source("BGRx"), "nvenc"))
        _, tests = self.selftest(variables, 1, "nvenc", "nvenc")
        self.assertRegex(tests["encode"], "^fail .* whose driver refuses them")
