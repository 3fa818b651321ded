// All that the command prints.
#pragma once

#include <chrono>
#include <cstdint>
#include <mutex>
#include <string>
#include <vector>

namespace gstgpu::transcode {

// Writes control characters and invalid UTF-8 as \xNN, so that no name can break a line of a log or
// command a terminal.
std::string printable(std::string_view text);

// Prints a line to the standard error.
void complain(const std::string& text);

// Results go to the standard output, and warnings and errors to the standard error. A terminal also
// gets a line of progress. Any thread may call it.
class Reporter {
 public:
  // `sizes` has the bytes of each input, which weigh its share of the progress.
  Reporter(const std::vector<uint64_t>& sizes, bool quiet);
  Reporter(const Reporter&) = delete;
  Reporter& operator=(const Reporter&) = delete;
  ~Reporter();

  void advance(size_t file, double fraction, uint64_t frames);
  void finish(size_t file);
  // The lines stay together.
  void print_result(const std::vector<std::string>& lines);
  void print_problem(const std::string& text);

 private:
  using Clock = std::chrono::steady_clock;
  struct File {
    double weight = 0;
    double fraction = 0;
    uint64_t frames = 0;
  };

  void draw();
  void erase();

  const bool quiet_;
  const bool shows_progress_;
  const Clock::time_point start_ = Clock::now();
  std::mutex mutex_;
  std::vector<File> files_;
  size_t finished_ = 0;
  Clock::time_point drawn_at_ = start_;
  size_t drawn_length_ = 0;
};

}  // namespace gstgpu::transcode
