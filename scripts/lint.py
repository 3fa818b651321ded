#!/usr/bin/env python3
"""Runs every linter over the files that git knows.

usage: lint.py BUILD WINDOWS_BUILD CACHE [--fix]
"""

import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import tidy_cache
import tidy_commands
from tidy_commands import Command

ROOT = Path(__file__).resolve().parent.parent
WINDOWS_ONLY = [
    "tests/windows/*.cpp",
    "*/d3d12/dxgi.cpp",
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


def tidy(commands: list[Command], cache: Path) -> bool:
    """Runs clang-tidy on the sources that it has not yet found clean as they are now."""
    clang = find("clang++")
    version = tidy_cache.digest_of(find("clang-tidy")) + tidy_commands.output_of(
        str(clang), "-dumpversion"
    )
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor(os.cpu_count()) as pool:
        scratch = Path(name)
        database = tidy_commands.write_database(commands, clang, scratch)
        stamps = {
            commands[index].source: tidy_cache.stamp_for(commands[index], read, version, cache)
            for index, read in tidy_cache.files_read(find("clang-scan-deps"), database).items()
        }
        clean = {source for source, stamp in stamps.items() if stamp.exists()}
        stale = [one for one in commands if one.source not in clean]
        print(f"clang-tidy reads {len(stale)} of {len(commands)} sources", flush=True)
        stale = tidy_commands.with_precompiled_preludes(stale, clang, scratch)
        tidy_commands.write_database(stale, clang, scratch)

        def check(command: Command) -> bool:
            passed = run("clang-tidy", "--quiet", "-p", name, str(command.source))
            if passed and command.source in stamps:
                stamps[command.source].touch()
            return passed

        return all(list(pool.map(check, stale)))


def tidy_all(build: Path, windows_build: Path, cache: Path) -> bool:
    cache.mkdir(parents=True, exist_ok=True)
    sources = [ROOT / name for name in files("*.cpp", "*.cu")]
    only_windows = [ROOT / name for name in files(*WINDOWS_ONLY)]
    linux = [source for source in sources if source not in only_windows]
    passed = tidy(tidy_commands.for_linux(build, linux), cache)
    if (windows_build / "compile_commands.json").exists():
        windows = only_windows + [source for source in linux if "_WIN32" in source.read_text()]
        passed &= tidy(tidy_commands.for_windows(windows_build, windows), cache)
    return passed


def main() -> None:
    folders, fix = map(Path, sys.argv[1:4]), "--fix" in sys.argv[4:]
    python = files("*.py")
    formatting = ["-i"] if fix else ["--dry-run", "--Werror"]
    passed = {
        "clang-format": run("clang-format", *formatting, *files("*.cpp", "*.h", "*.cu")),
        "ruff format": run("ruff", "format", *([] if fix else ["--diff"]), *python),
        "ruff check": run("ruff", "check", *(["--fix"] if fix else []), *python),
        "mypy": run("mypy", *(name for name in python if not name.startswith("tests/check/"))),
    }
    if not fix:
        passed["clang-tidy"] = tidy_all(*folders)
    for name, clean in passed.items():
        print(f"{name}: {'clean' if clean else 'FAILED'}")
    sys.exit(0 if all(passed.values()) else 1)


if __name__ == "__main__":
    main()
