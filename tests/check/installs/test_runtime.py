import os
import re
import shutil
import sys

from installs import BUILDS, LICENCES, ROOT, TESTS, UNLABELLED, InstallTest, probe, run

# The archive has nothing for a display, for drawing text, or for the other APIs.
LEFT_OUT = r"gpu(vkenc|d3d12enc|vaapiprobe)|\bgl[a-z]+|timeoverlay"


class Runtime(InstallTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        run("tar", "-xf", BUILDS / "gst-plugins-gpu-runtime.tar.xz", cwd=cls.folder)
        cls.top = (cls.folder / "gst-plugins-gpu-runtime").rename(cls.folder / "moved")

    def test_needs_only_an_old_glibc(self):
        binaries = [
            *self.top.glob("bin/*"),
            *self.top.glob("libexec/*/*"),
            *self.top.rglob("*.so*"),
        ]
        self.assertGreater(len(binaries), 50)
        for binary in binaries:
            self.assert_old_glibc(binary)
            for name, path in re.findall(r"(\S+) => (\S+)", self.as_user("ldd", binary)):
                if not path.startswith(str(self.top)):
                    self.assertRegex(name, r"^lib(c|m|dl|rt|pthread|resolv)\.so", binary)

    def test_has_every_licence_and_no_gpl_plugin(self):
        self.assert_licences(self.top / "licenses")
        for plugin in self.top.glob("lib/gstreamer-1.0/*.so"):
            details = self.as_user(self.top / "bin/gst-inspect-1.0", plugin)
            if UNLABELLED not in plugin.name:
                self.assertIn(re.search(r"\n  License +(.*)", details)[1], LICENCES, plugin)

    def test_commands_work(self):
        self.assert_transcodes(self.top / "bin/gst-gpu-transcode")
        self.assertIn("nvdec", self.as_user(self.top / "bin/gst-gpu-info", "--json"))

    def test_has_the_deinterlacer_and_the_batcher(self):
        line = (
            "filesrc location=in.mp4 ! decodebin ! gpucudadeinterlace"
            " ! gpucudabatch width=32 height=16 ! other/tensors,types=float16"
            " ! filesink location=tensors"
        )
        launch = self.top / "bin/gst-launch-1.0"
        self.as_user(launch, *line.split(), LD_LIBRARY_PATH=TESTS / "simulators")
        frames = int(probe(self.folder / "in.mp4", "nb_read_frames"))
        self.assertEqual((self.folder / "tensors").stat().st_size, frames * 3 * 16 * 32 * 2)

    def test_has_the_elements_of_the_manual(self):
        text = "".join(page.read_text() for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
        blocks = "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL))
        names = set(re.findall(r"(?:!|gst-launch-1\.0) ([a-z]\w+)(?=\s)", blocks))
        self.assertGreater(len(names), 20)
        listing = self.as_user(self.top / "bin/gst-inspect-1.0")
        missing = names - set(re.findall(r"^\w+: +(\w+):", listing, re.MULTILINE))
        # GStreamer's nvcodec plugin has elements only where there is a GPU.
        self.assertTrue((self.top / "lib/gstreamer-1.0/libgstnvcodec.so").exists())
        self.assertEqual(
            {one for one in missing if not re.match(f"{LEFT_OUT}|cuda|nv", one)}, set()
        )

    def test_runs_the_recipes(self):
        # A launcher with no plugins beside it, which adds only the simulated driver.
        tests = self.folder / "launcher/tests"
        tests.mkdir(parents=True)
        shutil.copy(TESTS / "launch", tests)
        for name in ("clips", "simulators"):
            (tests / name).symlink_to(TESTS / name)
        variables = {name: value for name, value in os.environ.items() if "GST_" not in name}
        variables["PATH"] = f"{self.top}/bin:{os.environ['PATH']}"
        variables["GST_GPU_TEST_FOLDER"] = str(tests)
        main = ROOT / "tests/check/commands/main.py"
        output = run(sys.executable, main, "--gtest_filter=Recipes.*", env=variables, timeout=900)
        self.assertRegex(output, r"[1-9]\d* passed, 0 failed, 0 skipped")

    def test_a_program_builds_against_it(self):
        flags = self.as_user(
            *[shutil.which("pkg-config"), "--cflags", "--libs"],
            *["gstreamer-gpu-1.0", "gstreamer-app-1.0"],
            PKG_CONFIG_PATH=self.top / "lib/pkgconfig",
        ).split()
        for flag in flags:
            self.assertRegex(flag, f"^(-[IL]{self.top}|-[^IL])")
        source = ROOT / "tests/examples/frame_statistics.cpp"
        self.as_user("c++", "-std=c++20", source, *flags, f"-Wl,-rpath,{self.top}/lib")
        output = self.as_user("./a.out", LD_LIBRARY_PATH=TESTS / "simulators")
        self.assertEqual(output.count("QP 30"), 5)
