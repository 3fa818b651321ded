#include "event.h"

#ifndef _WIN32
#include <sys/eventfd.h>
#include <unistd.h>
#endif

#include "object.h"

namespace simulator::d3d12 {

#ifdef _WIN32

Event::Event(void* handle) {
  DuplicateHandle(GetCurrentProcess(), handle, GetCurrentProcess(), &handle_, 0, FALSE,
                  DUPLICATE_SAME_ACCESS);
}

Event::~Event() {
  CloseHandle(handle_);
}

bool Event::set() const {
  return SetEvent(handle_) != FALSE;
}

#else

Event::Event(void* handle) : file_(dup(static_cast<int>(reinterpret_cast<intptr_t>(handle)))) {}

Event::~Event() {
  close(file_);
}

bool Event::set() const {
  return eventfd_write(file_, 1) == 0;
}

#endif

}  // namespace simulator::d3d12
