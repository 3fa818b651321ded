#include "gst/gpu/mux/output_file.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <unistd.h>

#include "gst/gpu/core/error.h"
#include "gst/gpu/core/handles.h"

namespace gstgpu::mux {
namespace {

namespace fs = std::filesystem;

#ifdef G_OS_WIN32
constexpr int kOpenFlags = O_RDWR | O_BINARY | O_NOINHERIT;
#else
constexpr int kOpenFlags = O_RDWR | O_CLOEXEC;
#endif

// Windows counts the bytes of one call in an int.
constexpr size_t kMaxTransfer = 1 << 30;

// GLib's file names are UTF-8 on Windows, and any bytes elsewhere.
fs::path path_of(const std::string& name) {
  return std::u8string(name.begin(), name.end());
}

std::string name_of(const fs::path& path) {
  const std::u8string name = path.u8string();
  return {name.begin(), name.end()};
}

Cause cause_of(std::error_code code) {
  using enum std::errc;
  if (code == permission_denied || code == operation_not_permitted || code == read_only_file_system)
    return Cause::Permission;
  if (code == no_such_file_or_directory || code == not_a_directory) return Cause::MissingFile;
#ifdef EDQUOT
  if (code.value() == EDQUOT) return Cause::OutOfMemory;
#endif
  return code == no_space_on_device || code == file_too_large ? Cause::OutOfMemory : Cause::Driver;
}

}  // namespace

OutputFile::OutputFile(const std::string& path)
    : name_(take_string(g_filename_display_name(path.c_str()))) {
  if (path.empty()) throw Error(Cause::Settings, "The name of the output file is empty.");
  std::error_code code;
  target_ = fs::absolute(path_of(path), code);
  if (code) fail(code);
  const fs::file_status status = fs::status(target_, code);
  if (status.type() == fs::file_type::none) fail(code);
  // A rename would put the file in the place of a device or a pipe.
  if (!target_.has_filename() || (fs::exists(status) && !fs::is_regular_file(status)))
    throw Error(Cause::Settings, name_ + ": Cannot write the file: it is not a regular file.");
  if (fs::exists(status) && g_access(path.c_str(), W_OK) != 0) fail_with_errno();
  // status() has refused a loop of links.
  while (fs::is_symlink(target_, code)) target_ = target_.parent_path() / fs::read_symlink(target_);

  temporary_ = name_of(target_.parent_path() / ".gst-gpu-XXXXXX.part");
  // An earlier file may be private, so its replacement is that until it is complete.
  descriptor_ = g_mkstemp_full(temporary_.data(), kOpenFlags, fs::exists(status) ? 0600 : 0666);
  if (descriptor_ < 0) fail_with_errno();
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_.empty()) g_unlink(temporary_.c_str());
}

std::string OutputFile::path() const {
  return name_of(target_);
}

void OutputFile::fail(std::error_code code) const {
  throw Error(cause_of(code), name_ + ": Cannot write the file: " + code.message() + ".");
}

void OutputFile::fail_with_errno() const {
  fail({errno, std::generic_category()});
}

void OutputFile::seek(uint64_t offset) const {
  if (lseek64(descriptor_, static_cast<int64_t>(offset), SEEK_SET) < 0) fail_with_errno();
}

void OutputFile::read(uint64_t offset, std::span<uint8_t> bytes) {
  seek(offset);
  while (!bytes.empty()) {
    const auto count = ::read(descriptor_, bytes.data(), std::min(bytes.size(), kMaxTransfer));
    if (count == 0) fail(std::make_error_code(std::errc::io_error));
    if (count < 0 && errno != EINTR) fail_with_errno();
    if (count > 0) bytes = bytes.subspan(count);
  }
}

void OutputFile::write(uint64_t offset, ByteSpan bytes) {
  seek(offset);
  const uint64_t end = offset + bytes.size();
  while (!bytes.empty()) {
    const auto count = ::write(descriptor_, bytes.data(), std::min(bytes.size(), kMaxTransfer));
    if (count < 0 && errno != EINTR) fail_with_errno();
    if (count > 0) bytes = bytes.subspan(count);
  }
  size_ = std::max(size_, end);
}

void OutputFile::commit() {
  // Some file systems report a full disk only now. Others cannot flush, and say EINVAL.
  if (g_fsync(descriptor_) != 0 && errno != EINVAL) fail_with_errno();
  if (close(std::exchange(descriptor_, -1)) != 0 && errno != EINTR) fail_with_errno();
  std::error_code code;
  if (const fs::file_status earlier = fs::status(target_, code); !code)
    fs::permissions(path_of(temporary_), earlier.permissions() & fs::perms::all, code);
  fs::rename(path_of(temporary_), target_, code);
  if (code) fail(code);
  temporary_.clear();
}

void OutputFile::make_anonymous() {
  if (g_unlink(temporary_.c_str()) == 0) temporary_.clear();
}

}  // namespace gstgpu::mux
