// Each element under seeded state changes, seeks and new caps, while another thread writes its
// properties. Whatever errors that gives, nothing may crash or hang, and it has to work afterwards.
#include <unistd.h>

#include <future>
#include <random>
#include <thread>

#include "support/clips.h"
#include "support/properties.h"

namespace gstgpu::test {
namespace {

using Random = std::mt19937;

// The element is named "subject".
struct Subject {
  const char* name;
  std::string (*description)();
  // A pipeline that plays beside it.
  std::string (*other_end)() = nullptr;
};

std::string on_pattern(const std::string& elements) {
  return "videotestsrc ! capsfilter name=size ! " + elements + " ! fakesink";
}

std::string sharing(const std::string& element) {
  return element + " channel=stress-" + std::to_string(getpid());
}

constexpr Subject kSubjects[] = {
    {"gpunvdec",
     [] {
       return "filesrc " + location(clip_path("h264.mp4")) +
              " ! qtdemux name=demuxer ! gpunvdec name=subject ! fakesink";
     }},
    {"gpucudaconvert",
     [] { return on_pattern("gpucudaconvert name=subject ! video/x-raw,format=BGRA"); }},
    {"gpucudadeinterlace", [] { return on_pattern("gpucudadeinterlace name=subject"); }},
    {"gpuhostdeinterlace", [] { return on_pattern("gpuhostdeinterlace name=subject"); }},
    {"gpucudabatch",
     [] {
       return on_pattern("gpucudabatch name=subject ! other/tensors,dimensions=32:32:3:3") +
              " videotestsrc ! video/x-raw,width=64,height=48 ! subject.";
     }},
    {"gpucudabatch_live",
     []() -> std::string {
       return "videotestsrc is-live=true ! capsfilter name=size ! gpucudabatch name=subject ! "
              "other/tensors,dimensions=32:32:3:2 ! fakesink"
              " videotestsrc is-live=true ! video/x-raw,width=64,height=48 ! subject.";
     }},
    {"gpucudaenc", [] { return on_pattern("gpucudaenc name=subject"); }},
    {"gpunvenc", [] { return on_pattern("gpunvenc name=subject"); }},
    {"gpuvkenc", [] { return on_pattern("gpuvkenc name=subject"); }},
    {"gpud3d12enc", [] { return on_pattern("gpud3d12enc name=subject"); }},
    {"gpuenc", [] { return on_pattern("gpuenc name=subject"); }},
    {"gpuvaapiprobe", [] { return on_pattern("gpuvaapiprobe name=subject"); }},
    {"gpusharesink",
     [] {
       return "videotestsrc ! capsfilter name=size ! " +
              sharing("gpusharesink name=subject sync=false");
     },
     [] { return sharing("gpusharesrc timeout=0") + " ! fakesink"; }},
    {"gpusharesrc", [] { return sharing("gpusharesrc name=subject") + " ! fakesink"; },
     [] {
       return "videotestsrc is-live=true ! capsfilter name=size ! " + sharing("gpusharesink");
     }},
};

// Returns the element's own properties, without those of its base classes.
std::vector<GParamSpec*> properties_of(GstElement* element) {
  const std::vector<GParamSpec*> all = all_properties(G_OBJECT_TYPE(element));
  std::vector<GParamSpec*> own;
  std::copy_if(all.begin(), all.end(), std::back_inserter(own), [](const GParamSpec* spec) {
    // The writable string properties name a file, or the other end of a channel.
    const bool is_address =
        spec->value_type == G_TYPE_STRING && (spec->flags & G_PARAM_WRITABLE) != 0;
    const GType owner = spec->owner_type;
    return (G_TYPE_IS_INTERFACE(owner) || g_str_has_prefix(g_type_name(owner), "GstGpu")) &&
           !is_address;
  });
  return own;
}

// Most settings are small, so this seldom picks one at which nothing would start.
void write_any_value(GstElement* element, GParamSpec* spec, Random& random) {
  Value value(spec->value_type);
  g_param_value_set_default(spec, value.get());
  const auto number = static_cast<int>(random() % (random() % 4 == 0 ? 3000 : 6));
  if (random() % 2 == 0) {
    if (G_VALUE_HOLDS_BOOLEAN(value.get())) g_value_set_boolean(value.get(), number % 2);
    if (G_VALUE_HOLDS_INT(value.get())) g_value_set_int(value.get(), number);
    if (G_VALUE_HOLDS_UINT(value.get())) g_value_set_uint(value.get(), number);
    if (G_VALUE_HOLDS_ENUM(value.get())) g_value_set_enum(value.get(), number);
    if (G_VALUE_HOLDS_FLAGS(value.get())) g_value_set_flags(value.get(), number);
  }
  g_param_value_validate(spec, value.get());
  g_object_set_property(G_OBJECT(element), spec->name, value.get());
}

void write_defaults(GstElement* element) {
  for (GParamSpec* spec : properties_of(element)) {
    if ((spec->flags & G_PARAM_WRITABLE) != 0)
      g_object_set_property(G_OBJECT(element), spec->name, g_param_spec_get_default_value(spec));
  }
}

void meddle(GstElement* element, unsigned seed, const std::stop_token& stop) {
  Random random(seed);
  const std::vector<GParamSpec*> properties = properties_of(element);
  while (!stop.stop_requested()) {
    GParamSpec* spec = properties.at(random() % properties.size());
    Value value(spec->value_type);
    g_object_get_property(G_OBJECT(element), spec->name, value.get());
    if (random() % 8 == 0) write_defaults(element);
    if ((spec->flags & G_PARAM_WRITABLE) != 0) write_any_value(element, spec, random);
    g_usleep(random() % 10'000);
  }
}

class Stress : public testing::TestWithParam<Subject> {
 protected:
  Stress() {
    const bool is_sink = subject->numsrcpads == 0;
    pipeline.on_buffer("subject", is_sink ? "sink" : "src",
                       [this](GstPad*, GstBuffer*) { ++frames; });
    if (GetParam().other_end) other_end = std::make_unique<Pipeline>(GetParam().other_end());
    // gst_parse_launch() links a dynamic pad only once, so the test links it after each restart.
    if (const ElementRef demuxer = pipeline.element("demuxer")) {
      const auto link =
          +[](GstElement* from, GstPad*, GstElement* to) { gst_element_link(from, to); };
      g_signal_connect(demuxer.get(), "pad-added", G_CALLBACK(link), subject.get());
    }
  }

  void SetUp() override {
    if (!pipeline.set_state(GST_STATE_READY))
      GTEST_SKIP() << "needs a device for " << GetParam().name;
    ASSERT_EQ(play_some(), "");
  }

  void choose_size(unsigned number) {
    ElementRef filter = pipeline.element("size");
    if (!filter && other_end) filter = other_end->element("size");
    if (!filter) return;
    const std::string caps =
        take_string(g_strdup_printf("video/x-raw,format=%s,width=%u,height=144",
                                    number % 2 == 0 ? "NV12" : "I420", 192 + number % 3 * 16));
    gst_util_set_object_arg(G_OBJECT(filter.get()), "caps", caps.c_str());
  }

  // Plays some frames with the element's default settings. Returns the error, or "".
  std::string play_some() {
    pipeline.set_state(GST_STATE_NULL);
    // A start that failed leaves its error on the bus.
    while (const MessageRef stale{gst_bus_pop(GST_ELEMENT_BUS(pipeline.get()))}) continue;
    write_defaults(subject.get());
    choose_size(0);
    frames = 0;
    if (other_end) {
      other_end->set_state(GST_STATE_NULL);
      gst_element_set_state(other_end->get(), GST_STATE_PLAYING);
    }
    gst_element_set_state(pipeline.get(), GST_STATE_PLAYING);
    std::string error;
    for (int round = 0; round < 3000 && frames < 5; ++round) {
      error = pipeline.run(20 * GST_MSECOND);
      if (error != "the pipeline hangs") break;
    }
    return frames >= 5 ? "" : error;
  }

  void shake(Random& random) {
    const unsigned choice = random() % 10;
    if (choice < 2) {
      gst_element_seek_simple(pipeline.get(), GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH,
                              static_cast<gint64>(random() % 2000) * GST_MSECOND);
    } else if (choice < 4) {
      choose_size(random());
    } else {
      gst_element_set_state(
          pipeline.get(), static_cast<GstState>(std::min<unsigned>(choice - 3, GST_STATE_PLAYING)));
    }
    g_usleep(random() % 30'000);
  }

  std::atomic<int> frames = 0;
  Pipeline pipeline{GetParam().description()};
  std::unique_ptr<Pipeline> other_end;
  const ElementRef subject = pipeline.element("subject");
};

TEST_P(Stress, LeavesAnElementThatWorks) {
  // Pass --gtest_random_seed to try other seeds.
  const auto seed = static_cast<unsigned>(GTEST_FLAG_GET(random_seed));
  auto shaking = std::async(std::launch::async, [&] {
    const std::jthread meddler(
        [&](const std::stop_token& stop) { meddle(subject.get(), seed, stop); });
    Random random(seed);
    for (int round = 0; round < 200; ++round) shake(random);
    pipeline.set_state(GST_STATE_NULL);
  });
  if (shaking.wait_for(std::chrono::minutes(5)) != std::future_status::ready)
    g_error("%s hangs with seed %u", GetParam().name, seed);
  EXPECT_EQ(play_some(), "") << "with seed " << seed;
}

TEST_P(Stress, OpensTheDeviceThatWasSetWhenItBegan) {
  const GParamSpec* device =
      g_object_class_find_property(G_OBJECT_GET_CLASS(subject.get()), "device");
  if (!device || device->value_type != G_TYPE_INT) GTEST_SKIP() << "needs a device property";
  pipeline.set_state(GST_STATE_NULL);
  // An element on its own has no context from an earlier start.
  const ElementRef element(GST_ELEMENT(gst_object_ref_sink(
      gst_element_factory_create(gst_element_get_factory(subject.get()), nullptr))));
  const ObjectRef<GstBus> bus(gst_bus_new());
  gst_bus_set_sync_handler(
      bus.get(),
      [](GstBus*, GstMessage* message, gpointer opening) {
        if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_NEED_CONTEXT)
          g_object_set(opening, "device", 5, nullptr);
        return GST_BUS_PASS;
      },
      element.get(), nullptr);
  gst_element_set_bus(element.get(), bus.get());
  EXPECT_EQ(gst_element_set_state(element.get(), GST_STATE_READY), GST_STATE_CHANGE_SUCCESS);
  gst_element_set_state(element.get(), GST_STATE_NULL);
  gst_bus_set_flushing(bus.get(), TRUE);
}

// Upstream stops later than the element, so it may still send an allocation query.
TEST_P(Stress, OffersNoPoolOnceStopped) {
  const CapsRef caps(gst_caps_from_string("video/x-raw,format=NV12,width=192,height=144"));
  for (const GstState state : {GST_STATE_READY, GST_STATE_NULL}) {
    pipeline.set_state(state);
    const PadRef sink(gst_element_get_static_pad(subject.get(), "sink"));
    if (!sink) continue;
    const QueryRef allocation(gst_query_new_allocation(caps.get(), TRUE));
    gst_pad_query(sink.get(), allocation.get());
    gst_pad_query(sink.get(), QueryRef(gst_query_new_drain()).get());
    EXPECT_EQ(gst_query_get_n_allocation_pools(allocation.get()), 0U);
  }
  EXPECT_EQ(play_some(), "");
}

INSTANTIATE_TEST_SUITE_P(Elements, Stress, testing::ValuesIn(kSubjects),
                         [](const auto& info) { return info.param.name; });

}  // namespace
}  // namespace gstgpu::test
