// Writing and reading structures that hold lists.
#pragma once

#include <algorithm>
#include <vector>

#include "gst/gpu/core/handles.h"

namespace gstgpu::info {

using Words = std::vector<std::string>;

void add_once(auto& list, const auto& item) {
  if (std::ranges::find(list, item) == list.end()) list.push_back(item);
}
std::string joined(const Words& words, const char* between = ", ");

class Fields {
 public:
  explicit Fields(const char* name) : structure_(gst_structure_new_empty(name)) {}

  template <typename Item>
  Fields& set(const char* field, const Item& item) {
    GValue value = value_of(item);
    gst_structure_take_value(structure_.get(), field, &value);
    return *this;
  }
  StructurePtr take() { return std::move(structure_); }

 private:
  static GValue value_of(bool yes);
  static GValue value_of(int number);
  static GValue value_of(double number);
  // Bytes that are no UTF-8 are replaced, as drivers and paths may have any.
  static GValue value_of(const char* text);
  static GValue value_of(const std::string& text) { return value_of(text.c_str()); }
  static GValue value_of(const StructurePtr& structure);
  template <typename Item>
  static GValue value_of(const std::vector<Item>& items) {
    GValue array = G_VALUE_INIT;
    g_value_init(&array, GST_TYPE_ARRAY);
    for (const Item& item : items) {
      GValue value = value_of(item);
      gst_value_array_append_and_take_value(&array, &value);
    }
    return array;
  }

  StructurePtr structure_;
};

// A missing field is empty, or zero.
std::string text_in(const GstStructure* structure, const char* field);
int number_in(const GstStructure* structure, const char* field);
// A list of strings or of numbers.
Words words_in(const GstStructure* structure, const char* field);
std::vector<const GstStructure*> items_in(const GstStructure* structure, const char* field);

}  // namespace gstgpu::info
