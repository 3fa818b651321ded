#!/usr/bin/env python3
"""Cross-builds GStreamer for Windows from Debian's sources, once, and prints its prefix.

usage: build_gstreamer.py CACHE headers|libraries|encoders

Each step includes those before it. The headers are enough to compile against. The libraries come
with GStreamer's tools and the elements that the tests use. The encoders are for the simulators.
"""

import fcntl
import hashlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
OVERLAY = HERE / "gstreamer"
CROSS_FILE = HERE / "mingw.ini"
HOST = "x86_64-w64-mingw32"
# Each of Debian's source packages, and the name by which Meson knows it.
PACKAGES = {
    "directx-headers": "directx-headers",
    "glib2.0": "glib",
    "gst-plugins-bad1.0": "gst-plugins-bad",
    "gst-plugins-base1.0": "gst-plugins-base",
    "gstreamer1.0": "gstreamer",
    "libffi": "libffi",
    "pcre2": "pcre2",
}
# What these link with is built too.
BINARIES = {
    "gspawn-win64-helper-console.exe",
    "gspawn-win64-helper.exe",
    "gst-inspect-1.0.exe",
    "gst-launch-1.0.exe",
    "gst-plugin-scanner.exe",
    "libgio-2.0-0.dll",
    "libgstapp.dll",
    "libgstcoreelements.dll",
    "libgstcuda-1.0-0.dll",
    "libgstd3d11.dll",
    "libgstd3d12-1.0-0.dll",
    "libgstrawparse.dll",
    "libgstvideoconvertscale.dll",
    "libgstvideoparsersbad.dll",
    "libgstvideotestsrc.dll",
}
# The pkg-config name and the folder of each package that is the same for every system.
HEADER_ONLY = {"ffnvcodec": "ffnvcodec", "nlohmann_json": "nlohmann"}
RUNTIME = ["libgcc_s_seh-1.dll", "libstdc++-6.dll", "libwinpthread-1.dll", "zlib1.dll"]
# The folder and the options of each encoder that CMake builds.
CMAKE_ENCODERS = {
    "aom": [
        "-DAOM_TARGET_CPU=generic",
        *(f"-DCONFIG_{part}=0" for part in ("AV1_DECODER", "LIBYUV", "WEBM_IO")),
        *(f"-DENABLE_{part}=OFF" for part in ("DOCS", "EXAMPLES", "TESTS", "TOOLS")),
    ],
    "x265/source": [f"-DENABLE_{part}=OFF" for part in ("ASSEMBLY", "CLI", "SHARED")],
}


def output_of(*command: str) -> str:
    return subprocess.check_output(command, text=True).strip()


def version_of(package: str) -> str:
    return output_of("pkg-config", "--modversion", package)


def key_of_recipe() -> str:
    files = [Path(__file__), CROSS_FILE, *sorted(filter(Path.is_file, OVERLAY.rglob("*")))]
    versions = [output_of(f"{HOST}-g++-posix", "--version"), *map(version_of, HEADER_ONLY)]
    return hashlib.sha256("".join([*versions, *map(Path.read_text, files)]).encode()).hexdigest()


class Recipe:
    def __init__(self, folder: Path) -> None:
        self.prefix = folder / "prefix"
        self.work = folder / "work"
        self.log = folder / "log.txt"

    def run(self, *command: str | Path, folder: str = ".") -> None:
        # With paths relative to this folder, a changed recipe finds most objects in ccache.
        environment = {**os.environ, "CCACHE_BASEDIR": str(self.work), "PKG_CONFIG_PATH": ""}
        with self.log.open("a") as log:
            result = subprocess.run(
                command, cwd=self.work / folder, env=environment, stdout=log, stderr=log
            )
        if result.returncode != 0:
            sys.exit(f"{command[0]} failed: see {self.log}.")

    def fetch(self, folder: str, *packages: str) -> None:
        shutil.rmtree(self.work / folder, ignore_errors=True)
        self.run(HERE.parent / "from-debian", "--source", "trixie", self.work / folder, *packages)

    def installed_files(self) -> dict[Path, Path]:
        """Where `meson install` would put each file. It would also build all that there is."""
        listing = json.loads((self.work / "build/meson-info/intro-installed.json").read_text())
        return {Path(file): self.prefix / place.lstrip("/") for file, place in listing.items()}

    def build_and_install(self, targets: list[Path]) -> None:
        self.run("ninja", "-Cbuild", *(one.relative_to(self.work / "build") for one in targets))
        for file, place in self.installed_files().items():
            if file.is_file():
                place.parent.mkdir(parents=True, exist_ok=True)
                # The times are kept, or all that includes the headers would be compiled again.
                shutil.copy2(file, place)

    def copy_from_this_machine(self, package: str, folder: str) -> None:
        """The package's own include folder will not do, as it also has headers for Linux."""
        source = Path(output_of("pkg-config", "--variable=includedir", package)) / folder
        shutil.copytree(source, self.prefix / "include" / folder)
        (self.prefix / f"lib/pkgconfig/{package}.pc").write_text(
            f"Name: {package}\nDescription: Headers\nVersion: {version_of(package)}\n"
            f"Cflags: -I{self.prefix}/include\n"
        )

    def headers(self) -> None:
        for earlier in (self.work, self.prefix):
            shutil.rmtree(earlier, ignore_errors=True)
        self.work.mkdir()
        self.fetch("subprojects", *PACKAGES)
        sources = self.work / "subprojects"
        for package, name in PACKAGES.items():
            (sources / package).rename(sources / name)
        shutil.copytree(OVERLAY, self.work, dirs_exist_ok=True)
        # Only tests run it, so it is not optimised.
        options = ("--prefix=/", "--buildtype=plain", "--warnlevel=0")
        self.run("meson", "setup", "build", "--cross-file", CROSS_FILE, *options)
        self.build_and_install(
            [file for file in self.installed_files() if file.suffix == ".h" and not file.exists()]
        )
        # GStreamer's headers include this, and only NVIDIA's toolkit for Windows has another.
        stub = sources / "gst-plugins-bad/gst-libs/gst/cuda/stub/cudaD3D11.h"
        shutil.copy(stub, self.prefix / "include/gstreamer-1.0")
        for package, folder in HEADER_ONLY.items():
            self.copy_from_this_machine(package, folder)

    def libraries(self) -> None:
        self.build_and_install([file for file in self.installed_files() if file.name in BINARIES])
        for name in RUNTIME:
            file = output_of(f"{HOST}-g++-posix", f"-print-file-name={name}")
            shutil.copy(file, self.prefix / "bin")

    def encoders(self) -> None:
        self.fetch("encoders", "aom", "x264", "x265")
        self.run(
            *("env", f"CC=ccache {HOST}-gcc-posix", "./configure"),
            *(f"--host={HOST}", f"--cross-prefix={HOST}-", f"--prefix={self.prefix}"),
            *("--enable-static", "--disable-asm", "--disable-cli", "--disable-opencl"),
            "--extra-cflags=-O0",
            folder="encoders/x264",
        )
        self.run("make", f"-j{os.cpu_count()}", "install", folder="encoders/x264")
        for source, options in CMAKE_ENCODERS.items():
            folder = f"encoders/{source}"
            self.run(
                *("cmake", "-GNinja", "-Bwindows", f"-DCMAKE_INSTALL_PREFIX={self.prefix}"),
                *("-DCMAKE_SYSTEM_NAME=Windows", "-DCMAKE_SYSTEM_PROCESSOR=x86_64"),
                f"-DCMAKE_C_COMPILER={HOST}-gcc-posix",
                f"-DCMAKE_CXX_COMPILER={HOST}-g++-posix",
                f"-DCMAKE_RC_COMPILER={HOST}-windres",
                *(f"-DCMAKE_{language}_COMPILER_LAUNCHER=ccache" for language in ("C", "CXX")),
                *(f"-DCMAKE_{language}_FLAGS=-DNDEBUG" for language in ("C", "CXX")),
                "-DCMAKE_BUILD_TYPE=None",
                *options,
                folder=folder,
            )
            self.run("ninja", "-Cwindows", "install", folder=folder)


def main() -> None:
    cache, wanted = sys.argv[1:]
    folder = Path(cache).resolve() / "windows-gstreamer"
    folder.mkdir(parents=True, exist_ok=True)
    recipe = Recipe(folder)
    key = key_of_recipe()
    steps = ["headers", "libraries", "encoders"]
    with (folder / "lock").open("w") as lock:
        # All clones share the cache.
        fcntl.flock(lock, fcntl.LOCK_EX)
        for index, step in enumerate(steps[: steps.index(wanted) + 1]):
            stamp = folder / f"{step}.done"
            if stamp.exists() and stamp.read_text() == key:
                continue
            print(f"Building the {step} for Windows in {folder} (once)", file=sys.stderr)
            for stale in steps[index:]:
                (folder / f"{stale}.done").unlink(missing_ok=True)
            getattr(recipe, step)()
            stamp.write_text(key)
    print(recipe.prefix)


if __name__ == "__main__":
    main()
