#!/usr/bin/env python3
"""Runs every linter over the files that git knows. usage: lint.py BUILD [--fix]"""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import tidy_commands

ROOT = Path(__file__).resolve().parent.parent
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


def find(tool: str) -> Path:
    program = shutil.which(tool, path=os.environ.get("GST_GPU_LINT_TOOLS"))
    if not program:
        sys.exit(f"Install {tool}, or install micromamba, mamba or conda and ./dev fetches it.")
    return Path(program)


def run(tool: str, *arguments: str) -> bool:
    result = subprocess.run([find(tool), *arguments], cwd=ROOT, capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout + result.stderr, flush=True)
    return result.returncode == 0


def tidy(database: Path, source: str) -> bool:
    # A kernel file is read as plain C++, with the flags of the source file beside it.
    plain = ["-xc++", "-std=c++20", f"-include{ROOT}/scripts/cuda_as_cpp.h"]
    extra = [f"--extra-arg-before={flag}" for flag in plain] if source.endswith(".cu") else []
    return run("clang-tidy", "--quiet", "-p", str(database), *extra, source)


def tidy_all(build: Path) -> bool:
    sources = files("*.cpp", "*.cu")
    only_windows = files(*WINDOWS_ONLY)
    database = tidy_commands.for_linux(build, find("clang++"))
    jobs = [(database, source) for source in sources if source not in only_windows]
    if (build / "windows/compile_commands.json").exists():
        database = tidy_commands.for_windows(build / "windows")
        jobs += [
            (database, source)
            for source in sources
            if source in only_windows or "_WIN32" in (ROOT / source).read_text()
        ]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return all(list(pool.map(lambda job: tidy(*job), jobs)))


def main() -> None:
    build, fix = Path(sys.argv[1]), "--fix" in sys.argv[2:]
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
