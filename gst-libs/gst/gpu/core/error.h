// The one exception type of the library, and its way out to the bus.
#pragma once

#include <gst/gst.h>

#include <stdexcept>
#include <string>
#include <utility>

namespace gstgpu {

enum class Cause {
  MissingDriver,  // a driver library is absent or too old
  MissingDevice,
  OutOfMemory,
  Unsupported,  // valid input that the device or element cannot handle
  Damaged,      // invalid input; later input may be fine
  Driver,       // any other failed driver call
};

// what() is written for the user: the cause and, where there is one, the cure.
class Error : public std::runtime_error {
 public:
  Error(Cause cause, const std::string& message) : std::runtime_error(message), cause_(cause) {}
  Cause cause() const { return cause_; }

 private:
  Cause cause_;
};

void post_error(GstElement* element, const std::exception& error);

// Runs `body` on behalf of a C callback. An exception becomes a bus error and the result `failure`.
template <typename Result, typename Body>
Result guarded(gpointer element, Result failure, Body&& body) noexcept {
  try {
    return std::forward<Body>(body)();
  } catch (const std::exception& error) {
    post_error(GST_ELEMENT(element), error);
    return failure;
  }
}

}  // namespace gstgpu
