// A collection of real streams with a manifest.tsv, in the folder that GST_GPU_TEST_STREAMS names.
#pragma once

#include <glib.h>

#include <fstream>
#include <map>
#include <sstream>
#include <vector>

namespace gstgpu::test {

using Row = std::map<std::string, std::string>;

inline std::string streams_folder() {
  const char* folder = g_getenv("GST_GPU_TEST_STREAMS");
  return folder ? folder : "";
}

inline std::vector<Row> manifest_in(const std::string& folder) {
  std::ifstream file(folder + "/manifest.tsv");
  std::vector<std::string> names;
  std::vector<Row> rows;
  for (std::string line; std::getline(file, line);) {
    std::istringstream cells(line);
    const bool header = names.empty();
    if (!header) rows.emplace_back();
    for (std::string cell; std::getline(cells, cell, '\t');) {
      if (header) {
        names.push_back(cell);
      } else {
        rows.back()[names.at(rows.back().size())] = cell;
      }
    }
  }
  return rows;
}

// One empty row stands for a missing collection.
inline std::vector<Row> manifest() {
  const std::vector<Row> rows = manifest_in(streams_folder());
  return rows.empty() ? std::vector<Row>{{{"file", "none"}}} : rows;
}

}  // namespace gstgpu::test
