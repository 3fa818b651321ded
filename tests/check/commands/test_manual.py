import re
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

from commands import ROOT, CommandTest

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def pipelines_in(block):
    """Yields the commands of a code block, with a short source and a sink in place of "..."."""
    for line in block.replace("\\\n", " ").splitlines():
        line = re.sub(r"\s+#.*", "", line).removeprefix("./dev run ")
        # on_driver() chooses the simulator.
        line = re.sub(r"^--simulate \w+ ", "", line)
        line = re.sub(r"^\.\.\.", "gst-launch-1.0 videotestsrc", line)
        line = re.sub(r"\.\.\.$", "fakesink", line)
        if line.startswith(("gst-launch-1.0", "gst-inspect-1.0")):
            yield re.sub(r"\b((video|gl)testsrc)", r"\1 num-buffers=5", line)


class Manual(CommandTest):
    def with_display(self, command):
        if not re.search(r"\b(gl[a-z]+|autovideosink)\b", command):
            return command
        if not shutil.which("xvfb-run"):
            self.skipTest("needs xvfb-run")
        return f"xvfb-run --auto-servernum {command}"

    def play(self, command, sender):
        output = self.folder / "out.mp4"
        output.unlink(missing_ok=True)
        if "udpsink" in command:
            listener = self.enterContext(socket.socket(type=socket.SOCK_DGRAM))
            listener.bind(("127.0.0.1", 0))
            command = re.sub(r"port=\d+", f"port={listener.getsockname()[1]}", command)
        if "gpusharesrc" in command:
            sending = self.start(self.with_display(f"{sender} min-receivers=1 timeout=0"))
            # Wait until the sender has its X display, or both would pick the same display number.
            while not list(self.folder.glob("*/*.gpushare")) and sending.poll() is None:
                time.sleep(0.05)
        self.output_of(self.with_display(command))
        if "gpusharesrc" in command:
            self.finish(sending)
        if "out.mp4" in command:
            self.assertEqual(self.frames_in(output.name), 60 if "testsrc" not in command else 5)

    def test_pipelines_run(self):
        played = 0
        # test_recipes.py runs the recipes, which need input files of their own.
        for page in (page for page in PAGES if page.name != "recipes.md"):
            for block in re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL):
                commands = list(pipelines_in(block))
                sender = next((one for one in commands if "gpusharesink" in one), None)
                for command in (one for one in commands if one != sender):
                    played += 1
                    with self.subTest(page=page.name, command=command):
                        self.play(command, sender)
        self.assertGreater(played, 15)

    def test_links_lead_somewhere(self):
        for page in [*PAGES, *ROOT.glob("docs/reference/*.md")]:
            for file, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
                target = page.parent / file if file else page
                with self.subTest(page=page.name, file=file, anchor=anchor):
                    self.assertTrue(target.exists())
                    if anchor:
                        titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                        slugs = [re.sub(r"[^\w -]", "", one).replace(" ", "-") for one in titles]
                        self.assertIn(anchor, slugs)

    def test_layers_are_those_of_the_architecture(self):
        table = (ROOT / "docs/architecture.md").read_text().split("\n## ")[1]
        order = re.findall(r"^\| `(\w+)` \|", table, re.MULTILINE)
        library = ROOT / "gst-libs/gst/gpu"
        layers = [folder for folder in library.iterdir() if folder.is_dir()]
        self.assertCountEqual(order, ["tools", *(layer.name for layer in layers)])
        for folder in [*layers, *ROOT.glob("ext/*")]:
            allowed = order[order.index(folder.name) :] if folder in layers else order
            for source in (path for path in folder.rglob("*") if path.is_file()):
                for name in re.findall(r'#include "(.*)"', source.read_text()):
                    with self.subTest(source=source, includes=name):
                        self.assertFalse(name.startswith("ext/"))
                        self.assertTrue((source.parent / name).resolve().is_relative_to(folder))
                        if layer := re.match(r"gst/gpu/(\w+)/", name):
                            self.assertIn(layer[1], allowed)

    def test_reference_is_that_of_the_plugins(self):
        if any(Path(device).exists() for device in ("/dev/nvidiactl", "/dev/dri", "/dev/dxg")):
            self.skipTest("with a GPU, pad templates have its limits")
        subprocess.run([sys.executable, ROOT / "scripts/reference.py", self.folder], check=True)
        written, committed = (
            {page.name: page.read_text() for page in folder.glob("*.md")}
            for folder in (self.folder, ROOT / "docs/reference")
        )
        self.assertEqual(committed, written, "Run ./dev run scripts/reference.py docs/reference")
