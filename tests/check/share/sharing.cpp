#include "sharing.h"

namespace gstgpu::test {

Folder::~Folder() {
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
}

End::End(const std::string& description) : Pipeline(description) {
  give_context(get());
  stamp_frames(*this);
  count.watch(*this);
}

End& End::start() {
  gst_element_set_state(get(), GST_STATE_PLAYING);
  return *this;
}

uint64_t End::number(const char* property) const {
  Value value(G_TYPE_UINT64);
  g_object_get_property(G_OBJECT(element("end").get()), property, value.get());
  return g_value_get_uint64(value.get());
}

std::string End::warnings() {
  std::vector<MessageRef> all = messages();
  while (GstMessage* message = gst_bus_pop(GST_ELEMENT_BUS(get()))) all.emplace_back(message);
  std::string text;
  for (const MessageRef& message : all) {
    if (message->type != GST_MESSAGE_WARNING) continue;
    GError* error = nullptr;
    gst_message_parse_warning(message.get(), &error, nullptr);
    text += Owned<GError, g_error_free>(error)->message;
  }
  return text;
}

testing::AssertionResult eventually(const std::function<bool()>& holds) {
  for (int round = 0; round < 30'000; ++round) {
    if (holds()) return testing::AssertionSuccess();
    g_usleep(2000);
  }
  return testing::AssertionFailure() << "it never came to that";
}

// A busy machine must not look like a peer that hangs.
std::string Sharing::sink(const std::string& options) const {
  return "gpusharesink name=end sync=false timeout=60000 directory=" + folder.path + " " + options;
}

std::string Sharing::source(const std::string& options) const {
  return "gpusharesrc name=end timeout=60000 directory=" + folder.path + " " + options;
}

std::string Sharing::sender(long frames, const std::string& options,
                            const std::string& source_options) const {
  return stamped_source(frames, simulated() ? 64 : 640, simulated() ? 36 : 360, source_options) +
         " ! gpucudaconvert ! " + kCuda + " ! " + sink(options);
}

std::string Sharing::receiver(const std::string& options, const std::string& between) const {
  return source(options) + " ! " + kCuda + " ! " + between + " ! gpucudaconvert ! " + kCuda +
         ",format=BGRA ! queue max-size-buffers=2 ! gpucudaconvert ! video/x-raw,format=RGBA ! "
         "fakesink name=check";
}

Child Sharing::process(const std::string& description, const std::vector<std::string>& variables) {
  return Child({test_file("share-peer"), description}, variables);
}

std::string Sharing::all_of(long frames) {
  return std::to_string(frames) + " frames, 0 wrong, 0 out of order, 0 gaps";
}

}  // namespace gstgpu::test
