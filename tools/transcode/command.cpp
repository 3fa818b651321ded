#include "command.h"

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <iostream>
#include <set>
#include <thread>

#include "interruption.h"
#include "reporter.h"
#include "status.h"
#include "transcoding.h"

namespace gstgpu::transcode {
namespace {

std::vector<uint64_t> input_sizes(const std::vector<Job>& jobs) {
  std::vector<uint64_t> sizes;
  for (const Job& job : jobs) {
    std::error_code code;
    const uint64_t size = std::filesystem::file_size(job.input, code);
    sizes.push_back(code ? 0 : size);
  }
  return sizes;
}

Status run_job(const Job& job, size_t index, const Options& options, Reporter& reporter) {
  const Listener listener = {
      .on_warning =
          [&](const std::string& text) {
            reporter.print_problem(job.input + ": warning: " + text);
          },
      .on_progress = [&](double done, uint64_t frames) { reporter.advance(index, done, frames); }};
  try {
    const Summary summary = transcode_file(job, options, listener);
    std::vector<std::string> lines = {job.input + " -> " + job.output + ": " + summary.result};
    if (options.verbose) {
      for (const std::string& line : summary.details) lines.push_back("  " + line);
    }
    reporter.print_result(lines);
    return Status::Done;
  } catch (const Interrupted&) {
    return Status::Failed;
  } catch (const std::exception& error) {
    reporter.print_problem(job.input + ": error: " + error.what());
    return status_of(error);
  }
}

// All files share one process, so each finds the decoders and kernels of those before it warm.
Status run_jobs(const std::vector<Job>& jobs, const Options& options) {
  Reporter reporter(input_sizes(jobs), options.quiet);
  std::vector<Status> statuses(jobs.size(), Status::Failed);
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t index = next++; index < jobs.size() && !is_interrupted(); index = next++) {
      statuses[index] = run_job(jobs[index], index, options, reporter);
      reporter.finish(index);
    }
  };
  {
    std::vector<std::jthread> workers(std::min<size_t>(options.jobs, jobs.size()));
    for (std::jthread& worker : workers) worker = std::jthread(work);
  }

  const size_t failed = statuses.size() - std::ranges::count(statuses, Status::Done);
  if (failed > 0 && jobs.size() > 1) {
    reporter.print_problem(std::to_string(failed) + " of " + std::to_string(jobs.size()) +
                           " files were not written.");
  }
  std::set<Status> failures(statuses.begin(), statuses.end());
  failures.erase(Status::Done);
  if (failures.empty()) return Status::Done;
  return failures.size() == 1 ? *failures.begin() : Status::Failed;
}

Status run_command(int argc, char** argv) {
  const Options options = parse_options(argc, argv);
  if (options.help || options.version) {
    std::cout << (options.help ? help_text() : "gst-gpu-transcode " VERSION "\n") << std::flush;
    return Status::Done;
  }
  const std::vector<Job> jobs = plan_jobs(options);
  catch_signals();
  const Status status = run_jobs(jobs, options);
  die_if_interrupted();
  return status;
}

}  // namespace

int run(int argc, char** argv) {
  try {
    return static_cast<int>(run_command(argc, argv));
  } catch (const std::exception& error) {
    complain(error.what());
    if (status_of(error) == Status::Usage) complain("--help shows how to use the command.");
    return static_cast<int>(status_of(error));
  }
}

}  // namespace gstgpu::transcode
