// Runs what the APIs advertise, each test in a process of its own.
#pragma once

#include "gst/gpu/info/fields.h"

namespace gstgpu::tool {

// Makes this program run one test and print its outcome.
inline constexpr const char* kTrialOption = "trial";
void print_trial(const char* trial);

// For each device, task and codec: 4:2:0 at 8 and at 10 bits, where it has them.
std::vector<StructurePtr> plan_tests(const std::vector<StructurePtr>& apis);
// Adds the outcome's fields to `test`. `program` is this one.
void run_test(GstStructure* test, const std::string& program, int seconds);

// Lines of a table that grows as the tests end.
std::string heading_of_tests();
std::string line_of(const GstStructure* test);

}  // namespace gstgpu::tool
