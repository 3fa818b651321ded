// Programs that were written against a release have to keep working. tests/released.txt has a line
// for each thing that they may rely on, and only ever grows.
#include <dlfcn.h>

#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>

#include "gst/gpu/gstgpuinfo.h"
#include "support/pipeline.h"
#include "support/properties.h"
#include "support/shell.h"

namespace gstgpu::test {
namespace {

using Lines = std::set<std::string>;

std::string range_of(GParamSpec* spec) {
  const auto between = [](const auto* limits) {
    return " from " + std::to_string(limits->minimum) + " to " + std::to_string(limits->maximum);
  };
  if (G_IS_PARAM_SPEC_INT(spec)) return between(G_PARAM_SPEC_INT(spec));
  if (G_IS_PARAM_SPEC_UINT(spec)) return between(G_PARAM_SPEC_UINT(spec));
  return G_IS_PARAM_SPEC_INT64(spec) ? between(G_PARAM_SPEC_INT64(spec)) : "";
}

void add_property(Lines& lines, const std::string& owner, GParamSpec* spec) {
  const std::string type = g_type_name(spec->value_type);
  std::string line = "property " + owner + " " + spec->name + " " + type;
  if ((spec->flags & G_PARAM_WRITABLE) != 0) {
    line += range_of(spec);
    if (spec->value_type != GST_TYPE_ARRAY)
      line += " default " + take_string(gst_value_serialize(g_param_spec_get_default_value(spec)));
    if ((spec->flags & GST_PARAM_MUTABLE_PLAYING) != 0) line += " while playing";
  }
  lines.insert(line);
  const auto add_values = [&](const auto* klass) {
    for (const auto& value : std::span(klass->values, klass->n_values))
      lines.insert("value " + type + " " + value.value_nick + " " + std::to_string(value.value));
  };
  if (G_IS_PARAM_SPEC_ENUM(spec)) add_values(G_PARAM_SPEC_ENUM(spec)->enum_class);
  if (G_IS_PARAM_SPEC_FLAGS(spec)) add_values(G_PARAM_SPEC_FLAGS(spec)->flags_class);
}

void add_class(Lines& lines, GType type) {
  const std::string name = g_type_name(type);
  if (!name.starts_with("GstGpu")) return;
  // The converters' base class is no promise, so its properties count as those of each converter.
  const GType hidden = g_type_from_name("GstGpuConverter");
  const GType parent = g_type_parent(g_type_parent(type) == hidden ? hidden : type);
  lines.insert("class " + name + " " + g_type_name(parent));
  guint count = 0;
  const Owned<GType, g_free> interfaces(g_type_interfaces(type, &count));
  for (const GType one : std::span(interfaces.get(), count))
    lines.insert("interface " + name + " " + g_type_name(one));
  for (GParamSpec* spec : all_properties(type)) {
    if (spec->owner_type == type || spec->owner_type == hidden) add_property(lines, name, spec);
  }
  add_class(lines, parent);
}

void add_element(Lines& lines, GstPluginFeature* feature) {
  const std::string name = GST_OBJECT_NAME(feature);
  const ElementRef element(
      GST_ELEMENT(gst_object_ref_sink(gst_element_factory_make(name.c_str(), nullptr))));
  lines.insert("element " + name + " " + gst_plugin_feature_get_plugin_name(feature) + " " +
               G_OBJECT_TYPE_NAME(element.get()));
  add_class(lines, G_OBJECT_TYPE(element.get()));
  for (const GList* item = gst_element_get_pad_template_list(element.get()); item;
       item = item->next) {
    auto* pad = GST_PAD_TEMPLATE(item->data);
    const std::string start = "caps " + name + " " + pad->name_template + " ";
    if (gst_caps_is_any(pad->caps)) lines.insert(start + "ANY");
    for (guint index = 0; index < gst_caps_get_size(pad->caps); ++index)
      lines.insert(start + to_string(CapsRef(gst_caps_copy_nth(pad->caps, index)).get()));
  }
}

Lines lines_in(std::istream&& text) {
  Lines lines;
  for (std::string line; std::getline(text, line);) lines.insert(line);
  return lines;
}

Lines present_lines() {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(gst_gpu_list_apis), &library);
  Lines lines =
      lines_in(std::istringstream(run_shell("nm -D --defined-only " + in_quotes(library.dli_fname) +
                                            " | sed -n 's/.* [A-Z] /symbol /p'")
                                      .second));
  lines.merge(
      lines_in(std::istringstream(run_shell("gst-gpu-transcode --help | sed -nE 's/^  ((-., "
                                            ")?--[a-z]+).*/option gst-gpu-transcode \\1/p'")
                                      .second)));
  const Owned<GList, gst_plugin_feature_list_free> features(
      gst_registry_get_feature_list(gst_registry_get(), GST_TYPE_ELEMENT_FACTORY));
  for (const GList* item = features.get(); item; item = item->next) {
    auto* feature = GST_PLUGIN_FEATURE(item->data);
    const char* plugin = gst_plugin_feature_get_plugin_name(feature);
    if (plugin && g_str_has_prefix(plugin, "gpu")) add_element(lines, feature);
  }
  return lines;
}

// Caps may grow, so a line of caps counts as present if it is a subset of its pad's caps in
// `lines`.
bool is_in(const Lines& lines, const std::string& line) {
  if (lines.contains(line) || !line.starts_with("caps ")) return lines.contains(line);
  const size_t length = line.find(' ', line.find(' ', 5) + 1) + 1;
  const CapsRef all(gst_caps_new_empty());
  for (const std::string& other : lines) {
    if (other.starts_with(line.substr(0, length)))
      gst_caps_append(all.get(), gst_caps_from_string(other.substr(length).c_str()));
  }
  return gst_caps_is_subset(CapsRef(gst_caps_from_string(line.substr(length).c_str())).get(),
                            all.get());
}

std::string lacking_in(const Lines& lines, const Lines& wanted) {
  std::string text;
  for (const std::string& line : wanted) {
    if (!is_in(lines, line)) text += line + "\n";
  }
  return text;
}

TEST(Released, CapsMayGrowButNotShrink) {
  const Lines narrow = {"caps e src a/b, x=[1,5]"};
  const Lines wide = {"caps e src a/b, x=[1,9]", "caps e sink a/c"};
  EXPECT_EQ(lacking_in(wide, narrow), "");
  EXPECT_EQ(lacking_in(narrow, wide), "caps e sink a/c\ncaps e src a/b, x=[1,9]\n");
}

TEST(Released, NothingIsRemovedOrChangedAndAllIsRecorded) {
  for (const char* device : {"/dev/nvidiactl", "/dev/dri", "/dev/dxg"}) {
    if (std::filesystem::exists(device))
      GTEST_SKIP() << "with a GPU, pad templates have its limits";
  }
  const Lines released = lines_in(std::ifstream(test_file("released.txt")));
  Lines present = present_lines();
  EXPECT_EQ(lacking_in(present, released), "") << "Programs may rely on these.";
  // VulkanImage caps exist only where GStreamer has its Vulkan library.
  std::erase_if(present, [](const std::string& line) {
    return line.find("VulkanImage") != std::string::npos;
  });
  const std::string added = lacking_in(released, present);
  EXPECT_TRUE(added.empty()) << "Add to tests/released.txt:\n" << added;
}

}  // namespace
}  // namespace gstgpu::test
