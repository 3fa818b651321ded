// Runs shell commands, searches their output, and names files for them.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <utility>

#include "gst/gpu/core/bytes.h"

namespace gstgpu::test {

// Whether a shell command succeeds, and both its output streams.
std::pair<bool, std::string> run_shell(const std::string& command);
std::string in_quotes(const std::string& word);

testing::AssertionResult says(const std::string& text, const std::string& phrase);

// A file that is removed with this object.
class TemporaryFile {
 public:
  TemporaryFile();
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile();

  void append(ByteSpan bytes) const;

  const std::string path;
};

}  // namespace gstgpu::test
