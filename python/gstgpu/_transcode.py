"""The command gst-gpu-transcode, which pip installs as a script."""

import ctypes
import os
import signal
import sys
from importlib import import_module


def main() -> int:
    # Python would only note an interrupt, and act on it after the command had returned.
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    arguments = [os.fsencode(argument) for argument in sys.argv]
    argv = (ctypes.c_char_p * (len(arguments) + 1))(*arguments)
    native = ctypes.CDLL(import_module("gstgpu._native").__file__)
    return int(native.gstgpu_transcode_main(len(arguments), argv))
