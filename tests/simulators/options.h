// A simulator's settings: an environment variable with a list such as "gpu=t4,sessions=2".
// docs/simulators.md has the names.
#pragma once

#include <cstdlib>
#include <fstream>
#include <map>
#include <sstream>
#include <string>

namespace simulator {

class Options {
 public:
  static Options from_environment(const char* name) {
    Options options;
    const char* variable = std::getenv(name);
    std::istringstream list(variable ? variable : "");
    for (std::string item; std::getline(list, item, ',');) {
      const size_t equals = item.find('=');
      options.values_[item.substr(0, equals)] =
          equals == std::string::npos ? "" : item.substr(equals + 1);
    }
    return options;
  }

  bool operator==(const Options&) const = default;
  bool has(const std::string& name) const { return values_.contains(name); }
  std::string text(const std::string& name, const std::string& otherwise = "") const {
    return has(name) ? values_.at(name) : otherwise;
  }
  int number(const std::string& name, int otherwise = 0) const {
    return has(name) ? static_cast<int>(std::strtol(values_.at(name).c_str(), nullptr, 10))
                     : otherwise;
  }

  // Appends a line to the file that "trace" names.
  void trace(const std::string& line) const {
    if (has("trace")) std::ofstream(text("trace"), std::ios::app) << line + "\n";
  }

 private:
  std::map<std::string, std::string> values_;
};

}  // namespace simulator
