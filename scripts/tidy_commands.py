"""Turns a build's compile commands into those that clang-tidy reads: one for each source."""

import json
import os
import re
import shlex
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
MINGW = "x86_64-w64-mingw32-g++-posix"
# With fewer sources a precompiled header costs more than it saves.
WORTH_PRECOMPILING = 4

Flags = tuple[str, ...]


def flags_of(command: str) -> Flags:
    # Clang cannot read GCC's precompiled headers, and does not know the other option.
    command = re.sub(r" -fpch-preprocess -include \S+| -flarge-source-files", "", command)
    # It is quicker where it knows that a header is not ours.
    command = re.sub(rf" -I(?=/)(?!{re.escape(str(ROOT))})", " -isystem", command)
    words = shlex.split(command)
    # Without each target's own folder, more sources have the same flags.
    return tuple(word for word in words[1 : words.index("-MD")] if not word.endswith(".p"))


def read(build: Path) -> dict[Path, Flags]:
    sources: dict[Path, Flags] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file = build / entry["file"]
        names = [str(file)]
        if re.search(r"-unity\d+\.cpp$", file.name):
            names = re.findall(r"#include ?<(.+)>", file.read_text())
        sources |= {(build / name).resolve(): flags_of(entry["command"]) for name in names}
    return sources


def write(build: Path, sources: dict[Path, Flags]) -> Path:
    entries = [
        {"directory": str(build), "file": str(file), "arguments": ["c++", *flags, str(file)]}
        for file, flags in sources.items()
    ]
    (build / "tidy").mkdir(exist_ok=True)
    (build / "tidy/compile_commands.json").write_text(json.dumps(entries))
    return build / "tidy"


def output_of(*command: str) -> str:
    return subprocess.check_output(command, text=True).strip()


def for_linux(build: Path, clang: Path) -> Path:
    # Both Clang and clang-tidy have to read the C++ library of the build's compiler.
    libgcc = output_of(*shlex.split(os.environ.get("CXX", "c++")), "-print-libgcc-file-name")
    library = ("--no-default-config", "--sysroot=/", f"--gcc-install-dir={Path(libgcc).parent}")
    sources = {file: library + flags for file, flags in read(build).items()}
    headers = {
        file: flags + (("-includegtest/gtest.h",) if ROOT / "tests/check" in file.parents else ())
        for file, flags in sources.items()
        if file.suffix == ".cpp" and any("gstreamer-1.0" in flag for flag in flags)
    }
    shared = [flags for flags, n in Counter(headers.values()).items() if n >= WORTH_PRECOMPILING]

    def precompile(flags: Flags) -> Flags:
        output = str(build / f"tidy/{shared.index(flags)}.pch")
        header = ["-xc++-header", "-fpch-instantiate-templates", ROOT / "gst-libs/pch/common.h"]
        subprocess.run([clang, *flags, *map(str, header), "-o", output], cwd=build, check=True)
        return ("-include-pch", output)

    (build / "tidy").mkdir(exist_ok=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        precompiled = dict(zip(shared, pool.map(precompile, shared), strict=True))
    for file, flags in headers.items():
        sources[file] += precompiled.get(flags, ())
    return write(build, sources)


def for_windows(build: Path) -> Path:
    # Clang does not find Debian's MinGW library by itself.
    library = output_of(MINGW, "-print-file-name=include/c++")
    target = (
        "--target=x86_64-w64-mingw32",
        f"-isystem{library}",
        f"-isystem{library}/x86_64-w64-mingw32",
        "-idirafter/usr/x86_64-w64-mingw32/include",
    )
    return write(build, {file: target + flags for file, flags in read(build).items()})
