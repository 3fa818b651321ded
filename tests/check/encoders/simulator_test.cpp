#include "simulator_test.h"

#include <fstream>
#include <sstream>

namespace gstgpu::test {

SimulatorTest::SimulatorTest(const char* variable)
    : variable_(variable), options_before_(take_string(g_strdup(g_getenv(variable)))) {}

SimulatorTest::~SimulatorTest() {
  g_setenv(variable_, options_before_.c_str(), TRUE);
}

void SimulatorTest::simulate(const std::string& options) const {
  const std::ofstream emptied(trace_.path);
  g_setenv(variable_, (options_before_ + "," + options + ",trace=" + trace_.path).c_str(), TRUE);
}

std::vector<SimulatorTest::Call> SimulatorTest::traced(const std::string& kind) const {
  std::vector<Call> calls;
  std::ifstream file(trace_.path);
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with(kind + " ")) continue;
    Call& call = calls.emplace_back();
    std::istringstream words(line.substr(kind.size()));
    for (std::string word; words >> word;) {
      call[word.substr(0, word.find('='))] = word.substr(word.find('=') + 1);
    }
  }
  return calls;
}

Words SimulatorTest::column(const std::vector<Call>& calls, const std::string& name) {
  Words values;
  values.reserve(calls.size());
  for (const Call& call : calls) values.push_back(call.contains(name) ? call.at(name) : "");
  return values;
}

std::string SimulatorTest::trace() const {
  std::ifstream file(trace_.path);
  return {std::istreambuf_iterator<char>(file), {}};
}

}  // namespace gstgpu::test
