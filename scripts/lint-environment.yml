# Pinned, because each release of these tools judges the same code differently.
name: gst-plugins-gpu-lint
channels: [conda-forge, nodefaults]
dependencies:
  - clang-tools=22.1
  - clangxx=22.1
  # libFuzzer.
  - compiler-rt=22.1
  - ruff=0.16
  - mypy=2.3
