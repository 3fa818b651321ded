// The exit statuses, and the exception that carries one.
#pragma once

#include <stdexcept>
#include <string>

namespace gstgpu::transcode {

// Scripts rely on these numbers.
enum class Status { Done = 0, Failed = 1, Usage = 2, BadInput = 3, Damaged = 4, BadOutput = 5 };

class Failure : public std::runtime_error {
 public:
  Failure(Status status, const std::string& message)
      : std::runtime_error(message), status_(status) {}
  Status status() const { return status_; }

 private:
  Status status_;
};

inline Status status_of(const std::exception& error) {
  const auto* failure = dynamic_cast<const Failure*>(&error);
  return failure ? failure->status() : Status::Failed;
}

}  // namespace gstgpu::transcode
