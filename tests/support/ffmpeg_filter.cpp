#include "support/ffmpeg_filter.h"

#include <unistd.h>

#include <filesystem>

#include "support/clips.h"
#include "support/shell.h"

namespace gstgpu::test {

bool has_ffmpeg() {
  return !take_string(g_find_program_in_path("ffmpeg")).empty();
}

Bytes ffmpeg_frames(const std::string& arguments, int count, ByteSpan input) {
  const std::string base = testing::TempDir() + "gst-gpu-ffmpeg-" + std::to_string(getpid());
  g_file_set_contents((base + ".in").c_str(), reinterpret_cast<const char*>(input.data()),
                      std::ssize(input), nullptr);
  const auto [succeeds, output] =
      run_shell("VK_DRIVER_FILES=$(ls \"$(cat " + in_quotes(test_file("simulators/vulkan/prefix")) +
                ")\"/share/vulkan/icd.d/lvp_icd*.json | head -n 1) ffmpeg -v error -y " +
                arguments + " -frames:v " + std::to_string(count) + " -f rawvideo " +
                in_quotes(base + ".out") + " <" + in_quotes(base + ".in"));
  Bytes frame = succeeds ? read_file(base + ".out") : Bytes();
  for (const char* ending : {".in", ".out"}) std::filesystem::remove(base + ending);
  if (!succeeds) throw std::runtime_error(output);
  return frame;
}

}  // namespace gstgpu::test
