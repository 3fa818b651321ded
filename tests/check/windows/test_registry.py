import json
import re

from wine import WineTest

PLUGINS = {
    "gpuauto": ["gpuenc"],
    "gpucuda": ["gpucudabatch", "gpucudaconvert", "gpucudadeinterlace", "gpucudaenc"],
    "gpud3d12": ["gpud3d12enc"],
    "gpuhost": ["gpuhostconvert", "gpuhostdeinterlace"],
    "gpunvcodec": ["gpunvdec", "gpunvenc"],
    "gpushare": ["gpusharesink", "gpusharesrc"],
}


class WithoutDrivers(WineTest):
    def test_every_element_is_listed(self):
        listed = re.findall(r"^(gpu\w+): +(\w+):", self.output_of("gst-inspect-1.0"), re.MULTILINE)
        expected = [(plugin, one) for plugin, elements in PLUGINS.items() for one in elements]
        self.assertEqual(sorted(listed), expected)

    def test_encoders_take_gstreamers_textures_and_have_no_rank(self):
        for element in ("gpud3d12enc", "gpunvenc"):
            with self.subTest(element):
                text = self.output_of(f"gst-inspect-1.0 {element}")
                self.assertRegex(text, r"Rank +none")
                self.assertIn("memory:D3D11Memory", text)
                self.assertIn("memory:D3D12Memory", text)

    def test_errors_name_what_windows_lacks(self):
        for element, cause in (
            ("gpud3d12enc", "encoding takes Windows 11"),
            ("gpunvenc", "Cannot load nvcuda.dll. Install the NVIDIA driver."),
        ):
            with self.subTest(element):
                command = f"gst-launch-1.0 videotestsrc num-buffers=1 ! {element} ! fakesink"
                self.assertIn(cause, self.output_of(command, status=255))


class WithDrivers(WineTest):
    drivers = ("d3d12", "nvcuda", "nvEncodeAPI64")

    def test_encoders_have_a_rank(self):
        for element in ("gpud3d12enc", "gpunvenc"):
            with self.subTest(element):
                self.assertRegex(self.output_of(f"gst-inspect-1.0 {element}"), r"Rank +(?!none)\w")

    def test_gst_gpu_info_reports_the_encoders(self):
        apis = {
            api["api"]: api for api in json.loads(self.output_of("gst-gpu-info --json"))["apis"]
        }
        for name in ("d3d12", "nvenc"):
            codecs = {one["codec"] for one in apis[name]["devices"][0]["abilities"]}
            self.assertEqual(codecs, {"h264", "h265", "av1"}, name)
        self.assertIn("nvcuvid.dll", json.dumps(apis["nvdec"]))
        self.assertIn("only for Linux", json.dumps(apis["vulkan"]))

    # There is no decoder here to check the encoders, so only the converter can pass.
    def test_the_selftest_passes_the_converter(self):
        self.assertRegex(
            self.output_of("gst-gpu-info --selftest --timeout=300 cuda"), r"gpucudaconvert +pass"
        )

    def test_the_selftest_reports_a_crash(self):
        output = self.output_of(
            "gst-gpu-info --selftest d3d12", status=1, GST_GPU_SIMULATE_D3D12="crash=1"
        )
        self.assertRegex(output, r"gpud3d12enc +fail +It crashed \(exception 0xC0000005\)")
