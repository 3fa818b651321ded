// Lets the command clean up before a signal ends it.
#pragma once

namespace gstgpu::transcode {

// This is thrown to unwind a job. It is no std::exception, because it is not reported as an error.
struct Interrupted {};

// Catches SIGINT, SIGTERM and SIGHUP from now on. A write to a closed pipe or beyond the limit on
// file size then fails, and does not end the process.
void catch_signals();

bool is_interrupted();
void throw_if_interrupted();

// Ends the process by the signal that was caught, if any. That also stops a shell's loop.
void die_if_interrupted();

}  // namespace gstgpu::transcode
