#!/usr/bin/env python3
"""Runs every linter over the files that git knows. usage: lint.py BUILD [--fix]"""

import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
MINGW = "x86_64-w64-mingw32-g++-posix"
WINDOWS_ONLY = [
    "tests/windows/*.cpp",
    "*/d3d/bridge.cpp",
    "*/d3d/d3d11.cpp",
    "*/d3d/shared_texture.cpp",
    "*/share/d3d11_backend.cpp",
]


def files(*patterns: str) -> list[str]:
    command = ["git", "ls-files", "--cached", "--others", "--exclude-standard", *patterns]
    names = subprocess.check_output(command, cwd=ROOT, text=True).splitlines()
    return [name for name in names if (ROOT / name).exists()]


def run(tool: str, *arguments: str) -> bool:
    program = shutil.which(tool, path=os.environ.get("GST_GPU_LINT_TOOLS"))
    if not program:
        sys.exit(f"Install {tool}, or install micromamba, mamba or conda and ./dev fetches it.")
    result = subprocess.run([program, *arguments], cwd=ROOT, capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout + result.stderr, flush=True)
    return result.returncode == 0


def tidy(build: str, source: str) -> bool:
    # A kernel file is read as plain C++, with the flags of the source file beside it.
    plain = ["-xc++", "-std=c++20", f"-include{ROOT}/scripts/cuda_as_cpp.h"]
    extra = [f"--extra-arg-before={flag}" for flag in plain] if source.endswith(".cu") else []
    return run("clang-tidy", "--quiet", "-p", f"{build}/tidy", *extra, source)


def tidy_for_windows(build: str, source: str) -> bool:
    # Clang does not find Debian's MinGW library by itself.
    library = subprocess.check_output([MINGW, "-print-file-name=include/c++"], text=True).strip()
    folders = [library, f"{library}/x86_64-w64-mingw32", "/usr/x86_64-w64-mingw32/include"]
    flags = ["--target=x86_64-w64-mingw32", *(f"-isystem{folder}" for folder in folders[:2])]
    flags.append(f"-idirafter{folders[2]}")
    extra = [f"--extra-arg-before={flag}" for flag in flags]
    return run("clang-tidy", "--quiet", "-p", f"{build}/windows/tidy", *extra, source)


def write_commands(build: Path) -> None:
    # Clang cannot read GCC's precompiled headers.
    commands = (build / "compile_commands.json").read_text()
    plain = re.sub(r" -fpch-preprocess -include \S+", "", commands)
    # It is quicker where it knows that a header is not ours.
    plain = re.sub(rf" -I(?=/)(?!{re.escape(str(ROOT))})", " -isystem", plain)
    (build / "tidy").mkdir(exist_ok=True)
    (build / "tidy/compile_commands.json").write_text(plain)


def tidy_all(build: str) -> bool:
    write_commands(Path(build))
    sources = files("*.cpp", "*.cu")
    only_windows = files(*WINDOWS_ONLY)
    jobs = [(tidy, source) for source in sources if source not in only_windows]
    if Path(build, "windows/compile_commands.json").exists():
        write_commands(Path(build, "windows"))
        jobs += [
            (tidy_for_windows, source)
            for source in sources
            if source in only_windows or "_WIN32" in (ROOT / source).read_text()
        ]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return all(list(pool.map(lambda job: job[0](build, job[1]), jobs)))


def main() -> None:
    build, fix = sys.argv[1], "--fix" in sys.argv[2:]
    python = files("*.py")
    formatting = ["-i"] if fix else ["--dry-run", "--Werror"]
    passed = {
        "clang-format": run("clang-format", *formatting, *files("*.cpp", "*.h", "*.cu")),
        "ruff format": run("ruff", "format", *([] if fix else ["--diff"]), *python),
        "ruff check": run("ruff", "check", *(["--fix"] if fix else []), *python),
        "mypy": run("mypy", *(name for name in python if not name.startswith("tests/check/"))),
    }
    if not fix:
        passed["clang-tidy"] = tidy_all(build)
    for name, clean in passed.items():
        print(f"{name}: {'clean' if clean else 'FAILED'}")
    sys.exit(0 if all(passed.values()) else 1)


if __name__ == "__main__":
    main()
