#include "jobs.h"

#include <sys/stat.h>

#include <filesystem>
#include <map>
#include <variant>

#include "gst/gpu/core/error.h"
#include "status.h"

namespace gstgpu::transcode {
namespace {

namespace fs = std::filesystem;

// A file that exists is known by its device and inode, and any other by the place where it would
// be.
using FileIdentity = std::variant<std::pair<dev_t, ino_t>, fs::path>;

FileIdentity identity_of(fs::path path) {
  if (struct stat status{}; stat(path.c_str(), &status) == 0)
    return std::pair{status.st_dev, status.st_ino};
  constexpr int kMaxLinks = 40;
  std::error_code code;
  for (int links = 0; links < kMaxLinks && fs::is_symlink(path, code); ++links)
    path = path.parent_path() / fs::read_symlink(path, code);
  const fs::path resolved = fs::weakly_canonical(fs::absolute(path, code), code);
  // "new/../in.mp4" does not exist yet, but it is in.mp4 once the folder "new" does.
  if (struct stat status{}; !code && stat(resolved.c_str(), &status) == 0)
    return std::pair{status.st_dev, status.st_ino};
  return code ? path : resolved;
}

void refuse_clashes(const std::vector<Job>& jobs) {
  std::map<FileIdentity, const Job*> inputs;
  std::map<FileIdentity, const Job*> outputs;
  for (const Job& job : jobs) inputs.emplace(identity_of(job.input), &job);
  for (const Job& job : jobs) {
    const FileIdentity output = identity_of(job.output);
    if (const auto input = inputs.find(output); input != inputs.end()) {
      throw Failure(Status::Usage, "The output " + job.output + " would replace the input " +
                                       input->second->input + ". Name another output.");
    }
    if (const auto [other, is_new] = outputs.emplace(output, &job); !is_new) {
      throw Failure(Status::Usage, other->second->input + " and " + job.input +
                                       " would both be written to " + job.output + ".");
    }
  }
}

const mux::Container& choose_container(const Options& options, bool is_folder) {
  const std::string& output = options.paths.back();
  const mux::Container* container =
      is_folder ? &mux::all_containers().front() : mux::container_for_file(output);
  try {
    if (!options.format.empty()) container = &mux::container_named(options.format);
    if (container && !options.codec.empty()) container->video_caps(mux::codec_named(options.codec));
  } catch (const Error& error) {
    throw Failure(Status::Usage, error.what());
  }
  if (container) return *container;
  throw Failure(Status::Usage, "The name " + output +
                                   " does not say which container to write. End it with .mp4 or "
                                   ".mkv, give --format, or end a folder's name with a slash.");
}

}  // namespace

std::vector<Job> plan_jobs(const Options& options) {
  const std::string& last = options.paths.back();
  std::error_code code;
  const bool is_folder = last.ends_with('/') || fs::is_directory(last, code);
  if (!is_folder && options.paths.size() > 2) {
    throw Failure(Status::Usage, "Several inputs need a folder for their outputs, and " + last +
                                     " is none. To have it made, end its name with a slash.");
  }
  const mux::Container& container = choose_container(options, is_folder);
  std::vector<Job> jobs;
  for (const std::string& input : std::span(options.paths).first(options.paths.size() - 1)) {
    const std::string name = fs::path(input).stem().string() + container.extensions.front();
    jobs.push_back({input, is_folder ? (fs::path(last) / name).string() : last, &container});
  }
  refuse_clashes(jobs);
  if (is_folder && !fs::create_directories(last, code) && code)
    throw Failure(Status::BadOutput, last + ": Cannot make the folder: " + code.message() + ".");
  return jobs;
}

}  // namespace gstgpu::transcode
