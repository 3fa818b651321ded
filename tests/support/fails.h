#pragma once

#include <gtest/gtest.h>

#include "gst/gpu/core/error.h"

namespace gstgpu::test {

testing::AssertionResult fails(Cause cause, const char* words, auto action) {
  try {
    action();
  } catch (const Error& error) {
    const bool right =
        error.cause() == cause && std::string(error.what()).find(words) != std::string::npos;
    return testing::AssertionResult(right) << "the error is: " << error.what();
  }
  return testing::AssertionFailure() << "there is no error";
}

}  // namespace gstgpu::test
