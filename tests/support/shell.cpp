#include "support/shell.h"

#include <filesystem>
#include <fstream>

#include "gst/gpu/core/handles.h"

namespace gstgpu::test {

std::string in_quotes(const std::string& word) {
  return take_string(g_shell_quote(word.c_str()));
}

std::pair<bool, std::string> run_shell(const std::string& command) {
  gchar* output = nullptr;
  int status = -1;
  g_spawn_command_line_sync(("sh -c " + in_quotes("exec 2>&1; " + command)).c_str(), &output,
                            nullptr, &status, nullptr);
  return {status == 0, take_string(output)};
}

testing::AssertionResult says(const std::string& text, const std::string& phrase) {
  if (text.find(phrase) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << '"' << phrase << "\" is not in: " << text;
}

TemporaryFile::TemporaryFile()
    : path(testing::TempDir() + "gst-gpu-" + take_string(g_uuid_string_random())) {}

void TemporaryFile::append(ByteSpan bytes) const {
  std::ofstream(path, std::ios::binary | std::ios::app)
      .write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
}

TemporaryFile::~TemporaryFile() {
  std::error_code ignored;
  std::filesystem::remove(path, ignored);
}

}  // namespace gstgpu::test
