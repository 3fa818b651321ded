# This replaces the build of GStreamer's d3d12 plugin, which needs d2d1_3.h. MinGW-w64 10 lacks it.
