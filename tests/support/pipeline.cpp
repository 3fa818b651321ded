#include "support/pipeline.h"

#include <stdexcept>

namespace gstgpu::test {

Pipeline::Pipeline(const std::string& description) {
  GError* error = nullptr;
  GstElement* parsed =
      gst_parse_launch_full(description.c_str(), nullptr, GST_PARSE_FLAG_FATAL_ERRORS, &error);
  const Owned<GError, g_error_free> owned(error);
  if (!parsed) throw std::runtime_error(description + ": " + error->message);
  pipeline_ = ElementRef(GST_ELEMENT(gst_object_ref_sink(parsed)));
}

ElementRef Pipeline::element(const char* name) const {
  return ElementRef(gst_bin_get_by_name(GST_BIN(get()), name));
}

std::vector<std::string> Pipeline::factories() const {
  std::vector<std::string> names;
  const Owned<GstIterator, gst_iterator_free> elements(gst_bin_iterate_recurse(GST_BIN(get())));
  gst_iterator_foreach(
      elements.get(),
      [](const GValue* item, gpointer list) {
        if (auto* factory = gst_element_get_factory(GST_ELEMENT(g_value_get_object(item)))) {
          static_cast<std::vector<std::string>*>(list)->emplace_back(GST_OBJECT_NAME(factory));
        }
      },
      &names);
  return names;
}

void Pipeline::on_buffer(const char* name, const char* pad,
                         std::function<void(GstPad*, GstBuffer*)> handler) {
  using Handler = decltype(handler);
  gst_pad_add_probe(
      PadRef(gst_element_get_static_pad(element(name).get(), pad)).get(), GST_PAD_PROBE_TYPE_BUFFER,
      [](GstPad* probed, GstPadProbeInfo* info, gpointer call) {
        (*static_cast<Handler*>(call))(probed, GST_PAD_PROBE_INFO_BUFFER(info));
        return GST_PAD_PROBE_OK;
      },
      new Handler(std::move(handler)), [](gpointer call) { delete static_cast<Handler*>(call); });
}

bool Pipeline::set_state(GstState state) {
  return gst_element_set_state(get(), state) != GST_STATE_CHANGE_FAILURE &&
         gst_element_get_state(get(), nullptr, nullptr, 60 * GST_SECOND) !=
             GST_STATE_CHANGE_FAILURE;
}

std::string Pipeline::run(GstClockTime patience) {
  gst_element_set_state(get(), GST_STATE_PLAYING);
  while (GstMessage* message = gst_bus_timed_pop(GST_ELEMENT_BUS(get()), patience)) {
    messages_.emplace_back(message);
    if (message->type == GST_MESSAGE_EOS) return "";
    if (message->type == GST_MESSAGE_ERROR) {
      GError* error = nullptr;
      gchar* debug = nullptr;
      gst_message_parse_error(message, &error, &debug);
      return Owned<GError, g_error_free>(error)->message + (" " + take_string(debug));
    }
  }
  return "the pipeline hangs";
}

std::string location(const std::string& path) {
  std::string quoted = "location=\"";
  for (const char letter : path) {
    if (letter == '"' || letter == '\\') quoted += '\\';
    quoted += letter;
  }
  return quoted + "\"";
}

std::string test_file(const std::string& name) {
  const char* folder = g_getenv("GST_GPU_TEST_FOLDER");
  if (!folder)
    throw std::runtime_error("Start this program with ./dev run, or a bundle's launcher.");
  return folder + ("/" + name);
}

}  // namespace gstgpu::test
