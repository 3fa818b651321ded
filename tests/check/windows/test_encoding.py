import math

from wine import LAUNCH, TEXTURES, WineTest

CODECS = {"h264": "video/x-h264", "h265": "video/x-h265", "obu": "video/x-av1"}


class Encoding(WineTest):
    def encode(self, elements, codec, format="NV12", **variables):
        """Returns the PSNR."""
        self.log = self.output_of(
            f"{LAUNCH} {self.source(format)} ! {elements} ! {CODECS[codec]}"
            f" ! filesink location=out.{codec}",
            **variables,
        )
        return self.psnr_of(f"out.{codec}", format)


class D3d12(Encoding):
    drivers = ("d3d12",)

    # The simulator's H.264 and H.265 are lossless.
    def test_h264_and_h265_decode_to_the_input(self):
        for properties, codec, format in (
            ("resolve=cpu", "h264", "NV12"),
            ("resolve=gpu b-frames=2 slices=2", "h264", "I420"),
            ("b-frames=2", "h265", "NV12"),
            ("resolve=gpu", "h265", "P010_10LE"),
        ):
            with self.subTest(properties=properties, codec=codec, format=format):
                self.assertEqual(self.encode(f"gpud3d12enc {properties}", codec, format), math.inf)

    def test_av1(self):
        self.assertGreater(self.encode("gpud3d12enc rate-control=cqp quality=10", "obu"), 38)

    def test_gpuenc_picks_it(self):
        self.assertEqual(self.encode("gpuenc", "h264"), math.inf)


class Nvidia(Encoding):
    drivers = ("nvcuda", "nvEncodeAPI64")

    def test_gpunvenc_codes_each_codec(self):
        for codec in CODECS:
            with self.subTest(codec):
                self.assertGreater(self.encode("gpunvenc rate-control=cqp quality=10", codec), 38)

    def test_gpunvenc_converts_with_a_kernel(self):
        self.assertGreater(self.encode("gpunvenc rate-control=cqp quality=10", "h264", "BGRA"), 25)

    def test_gpucudaenc_takes_cuda_memory(self):
        elements = (
            "gpucudaconvert ! video/x-raw(memory:CUDAMemory),format=NV12"
            " ! gpucudaenc rate-control=cqp quality=10"
        )
        self.assertGreater(self.encode(elements, "h264", "I420"), 38)


# Wine's D3D11 has no planar textures, so the frames are BGRA.
class D3d11Memory(Encoding):
    drivers = ("d3d12", "nvcuda", "nvEncodeAPI64")

    def test_textures_stay_on_the_gpu(self):
        for element in ("gpud3d12enc", "gpunvenc"):
            with self.subTest(element):
                elements = f"d3d11upload ! {TEXTURES} ! {element} rate-control=cqp quality=10"
                self.assertGreater(self.encode(elements, "h264", "BGRA", GST_DEBUG="gpu*:INFO"), 25)
                self.assertIn("copied from D3D11 to D3D12 on the GPU", self.log)
