// gpucudabatch, with files and with live sources.
#include <gst/app/gstappsink.h>
#include <gst/check/gsttestclock.h>

#include <future>

#include "convert_harness.h"
#include "gst/gpu/core/elements.h"
#include "gst/gpu/video/batch_meta.h"
#include "support/shell.h"

namespace gstgpu::test {
namespace {

using Batching = GpuTest;

struct Batch {
  Batch(GstCaps* caps, GstBuffer* buffer)
      : dimensions(gst_structure_get_string(gst_caps_get_structure(caps, 0), "dimensions")),
        pts(buffer->pts) {
    std::ranges::copy(MappedBuffer(buffer).bytes(), std::back_inserter(bytes));
    GstGpuBatchSlot slot;
    while (gst_gpu_batch_meta_get_slot(gst_buffer_get_gpu_batch_meta(buffer), slots.size(), &slot))
      slots.push_back(slot);
  }

  // As in "0:3 1:2" for frame 3 of sink_0 and frame 2 of sink_1.
  std::string contents() const {
    std::string text;
    for (const GstGpuBatchSlot& slot : slots)
      text += (text.empty() ? "" : " ") + std::to_string(slot.source) + ":" +
              std::to_string(slot.frame);
    return text;
  }

  std::string dimensions;
  GstClockTime pts;
  Bytes bytes;
  std::vector<GstGpuBatchSlot> slots;
};

// `description` has an element named "sink".
std::vector<Batch> batches_of(const std::string& description) {
  std::vector<Batch> batches;
  Pipeline pipeline(description);
  give_context(pipeline.get());
  pipeline.on_buffer("sink", "sink", [&](GstPad* pad, GstBuffer* buffer) {
    batches.emplace_back(CapsRef(gst_pad_get_current_caps(pad)).get(), buffer);
  });
  EXPECT_EQ(pipeline.run(), "");
  return batches;
}

std::vector<std::string> contents_of(const std::vector<Batch>& batches) {
  std::vector<std::string> all;
  std::ranges::transform(batches, std::back_inserter(all), &Batch::contents);
  return all;
}

std::string moving(int frames, const std::string& caps) {
  return " videotestsrc horizontal-speed=3 num-buffers=" + std::to_string(frames) +
         " ! video/x-raw," + caps;
}

TEST_F(Batching, FillsEachSlotAsTheConverterWould) {
  const std::vector<std::string> sources = {
      moving(5, "format=NV12,width=160,height=90") + " ! gpucudaconvert ! " + kCuda,
      moving(3, "format=RGB,width=31,height=57,pixel-aspect-ratio=2/1"),
      moving(4, "format=P010_10LE,width=64,height=64,colorimetry=bt2100-hlg,framerate=10/1"),
      " filesrc " + location(clip_path("h264.mp4")) +
          " ! parsebin ! gpunvdec ! identity eos-after=6"};
  const std::string settings =
      " mean=<0.4,0.5,0.6> deviation=<0.25> border-color=0xFF727272 video-direction=90r ";
  for (const auto& [type, shape] : {std::pair{"float16", "48:40:3:"}, {"float32", "3:45:33:"}}) {
    const std::string caps =
        std::string("! other/tensors(memory:CUDAMemory),types=") + type + ",dimensions=" + shape;
    std::string description =
        "gpucudabatch name=batch" + settings + caps + "4 ! fakesink name=sink";
    std::vector<std::vector<Bytes>> expected;
    for (const std::string& source : sources) {
      description += source + " ! batch.sink_" + std::to_string(expected.size());
      Pipeline alone(source + " ! gpucudaconvert" + settings + caps + "1 ! fakesink name=sink");
      give_context(alone.get());
      expected.emplace_back();
      alone.on_buffer("sink", "sink", [&](GstPad*, GstBuffer* buffer) {
        std::ranges::copy(MappedBuffer(buffer).bytes(),
                          std::back_inserter(expected.back().emplace_back()));
      });
      ASSERT_EQ(alone.run(), "");
    }
    std::vector<size_t> counts(sources.size());
    const auto batches = batches_of(description);
    for (const Batch& batch : batches) {
      Bytes all;
      for (const GstGpuBatchSlot& slot : batch.slots) {
        EXPECT_EQ(slot.frame, counts.at(slot.source)++);
        std::ranges::copy(expected.at(slot.source).at(slot.frame), std::back_inserter(all));
      }
      all.resize(4 * expected[0][0].size());
      EXPECT_TRUE(batch.bytes == all) << batch.contents();
      EXPECT_EQ(batch.slots.size(), &batch == &batches.back() ? 1U : 4U);
    }
    for (size_t source = 0; source < sources.size(); ++source)
      EXPECT_EQ(counts[source], expected[source].size());
  }
}

TEST_F(Batching, TakesFilesInTheOrderOfTime) {
  const auto batches =
      batches_of("gpucudabatch name=batch height=8 ! fakesink name=sink" +
                 moving(4, "width=32,height=16,framerate=20/1") + " ! batch.sink_0" +
                 moving(3, "width=32,height=16,framerate=10/1") + " ! batch.sink_7");
  EXPECT_EQ(contents_of(batches),
            (std::vector<std::string>{"0:0 7:0", "0:1 0:2", "7:1 0:3", "7:2"}));
  EXPECT_EQ(batches.at(2).dimensions, "16:8:3:2");
  EXPECT_EQ(batches.at(2).pts, 100 * GST_MSECOND);
  EXPECT_EQ(batches.at(2).slots.at(1).running_time, 150 * GST_MSECOND);
}

TEST_F(Batching, BatchesOneStreamOverTime) {
  const auto batches = batches_of(moving(7, "width=32,height=16") +
                                  " ! gpucudabatch batch-size=3 ! fakesink name=sink");
  EXPECT_EQ(contents_of(batches), (std::vector<std::string>{"0:0 0:1 0:2", "0:3 0:4 0:5", "0:6"}));
  EXPECT_EQ(batches.at(0).dimensions, "32:16:3:3");
}

TEST_F(Batching, WaitsForADecodebinThatLinksLate) {
  for (const std::string bin : {"decodebin", "decodebin3"}) {
    const auto batches =
        batches_of("gpucudabatch name=batch width=8 height=8 ! fakesink name=sink" +
                   moving(1, "width=32,height=16") + " ! batch. filesrc " +
                   location(clip_path("h264.mp4")) + " ! " + bin + " ! batch.");
    ASSERT_GT(batches.size(), 1U);
    EXPECT_EQ(batches[0].contents(), "0:0 1:0") << bin;
  }
}

TEST_F(Batching, MapsWhatAModelFindsBackToThePicture) {
  const TemporaryFile file;
  for (int y = 0; y < 100; ++y) {
    Bytes row(200);
    if (y >= 20 && y < 40) std::fill(&row[60], &row[90], 255);
    file.append(row);
  }
  for (const std::string direction :
       {"identity", "90r", "180", "90l", "horiz", "vert", "ul-lr", "ur-ll"}) {
    const Batch batch =
        batches_of(
            "gpucudabatch name=batch width=80 height=80 sink_0::crop-left=40 sink_0::crop-top=12 "
            "method=nearest video-direction=" +
            direction + " ! fakesink name=sink filesrc blocksize=20000 " + location(file.path) +
            " ! video/x-raw,format=GRAY8,width=200,height=100,framerate=1/1 ! batch.sink_0")
            .at(0);
    std::array<double, 4> box = {80, 80, 0, 0};
    for (int y = 0; y < 80; ++y) {
      for (int x = 0; x < 80; ++x) {
        if (reinterpret_cast<const float*>(batch.bytes.data())[y * 80 + x] < 0.5F) continue;
        box = {std::min<double>(box[0], x), std::min<double>(box[1], y),
               std::max<double>(box[2], x + 1), std::max<double>(box[3], y + 1)};
      }
    }
    auto& [left, top, right, bottom] = box;
    gst_gpu_batch_slot_map_box(batch.slots.data(), &left, &top, &right, &bottom);
    EXPECT_EQ(box, (std::array<double, 4>{60, 20, 90, 40})) << direction;
    box = {0, 0, 80, 80};
    gst_gpu_batch_slot_map_box(batch.slots.data(), &left, &top, &right, &bottom);
    EXPECT_EQ(box, (std::array<double, 4>{40, 12, 200, 100})) << direction;
  }
}

// Cameras whose frames arrive when the test says, on a clock that it moves.
class Cameras {
 public:
  explicit Cameras(int count, const std::string& properties = "")
      : pipeline_("gpucudabatch name=batch width=16 height=16 " + properties +
                  " ! appsink name=sink sync=false async=false") {
    give_context(pipeline_.get());
    gst_pipeline_use_clock(GST_PIPELINE(pipeline_.get()), clock_.get());
    while (std::ssize(pads_) < count) join();
    pipeline_.set_state(GST_STATE_PLAYING);
  }
  Cameras(const Cameras&) = delete;
  Cameras& operator=(const Cameras&) = delete;
  ~Cameras() { pipeline_.set_state(GST_STATE_NULL); }

  // A camera that has sent nothing answers no query, like one that has not connected.
  void join() {
    GstPad* pad =
        pads_.emplace_back(GST_PAD(gst_object_ref_sink(gst_pad_new(nullptr, GST_PAD_SRC)))).get();
    gst_pad_set_query_function(pad, [](GstPad* own, GstObject*, GstQuery* query) -> gboolean {
      if (GST_QUERY_TYPE(query) != GST_QUERY_LATENCY)
        return gst_pad_query_default(own, nullptr, query);
      gst_query_set_latency(query, TRUE, 0, GST_CLOCK_TIME_NONE);
      return gst_pad_has_current_caps(own);
    });
    gst_pad_set_active(pad, TRUE);
    gst_pad_link(pad, PadRef(gst_element_request_pad_simple(batcher_.get(), "sink_%u")).get());
  }
  void leave(int camera) {
    gst_element_release_request_pad(batcher_.get(),
                                    PadRef(gst_pad_get_peer(pads_.at(camera).get())).get());
  }

  // Returns once the element has taken the frame. `bytes` can make the buffer too small.
  void send(int camera, int side = 32, gssize bytes = -1) {
    GstPad* pad = pads_.at(camera).get();
    const CapsRef caps =
        caps_of("video/x-raw,format=NV12,framerate=25/1,height=32,width=" + std::to_string(side));
    const bool is_new = !gst_pad_has_current_caps(pad);
    if (is_new) gst_pad_push_event(pad, gst_event_new_stream_start("camera"));
    gst_pad_push_event(pad, gst_event_new_caps(caps.get()));
    GstSegment segment;
    gst_segment_init(&segment, GST_FORMAT_TIME);
    if (is_new) gst_pad_push_event(pad, gst_event_new_segment(&segment));
    BufferRef frame(
        gst_buffer_new_allocate(nullptr, bytes < 0 ? info_of(caps).size : bytes, nullptr));
    gst_buffer_memset(frame.get(), 0, 128, G_MAXSIZE);
    frame->pts = gst_element_get_current_running_time(pipeline_.get());
    EXPECT_EQ(gst_pad_push(pad, frame.release()), GST_FLOW_OK);
    settle(pad);
  }

  void advance(int milliseconds) {
    gst_test_clock_advance_time(test_clock(), milliseconds * GST_MSECOND);
  }

  // Returns the contents of the next batch, or "" if none comes within that much real time.
  std::string next(GstClockTime patience = 20 * GST_SECOND) {
    for (GstClockTime waited = 0; waited < patience; waited += GST_MSECOND) {
      fire_timers();
      const MiniRef<GstSample> sample(
          gst_app_sink_try_pull_sample(GST_APP_SINK(sink_.get()), GST_MSECOND));
      if (!sample) continue;
      last = std::make_unique<Batch>(gst_sample_get_caps(sample.get()),
                                     gst_sample_get_buffer(sample.get()));
      return last->contents();
    }
    return "";
  }
  bool is_quiet() { return next(50 * GST_MSECOND).empty(); }

  GstClockTime latency() const {
    const QueryRef query(gst_query_new_latency());
    GstClockTime min = GST_CLOCK_TIME_NONE;
    if (gst_element_query(batcher_.get(), query.get()))
      gst_query_parse_latency(query.get(), nullptr, &min, nullptr);
    return min;
  }
  MessageRef message(GstMessageType type) const {
    return MessageRef(gst_bus_pop_filtered(GST_ELEMENT_BUS(pipeline_.get()), type));
  }

  std::unique_ptr<Batch> last;

 private:
  GstTestClock* test_clock() const { return GST_TEST_CLOCK(clock_.get()); }
  void fire_timers() const {
    if (GstClockID id = gst_test_clock_process_next_clock_id(test_clock())) gst_clock_id_unref(id);
  }
  // The element answers a serialized query after the frames before it.
  void settle(GstPad* pad) const {
    auto answered = std::async(std::launch::async, [&] {
      gst_pad_peer_query(pad, QueryRef(gst_query_new_drain()).get());
    });
    while (answered.wait_for(std::chrono::milliseconds(1)) != std::future_status::ready)
      fire_timers();
  }

  ObjectRef<GstClock> clock_{gst_test_clock_new()};
  Pipeline pipeline_;
  ElementRef batcher_ = pipeline_.element("batch");
  ElementRef sink_ = pipeline_.element("sink");
  std::vector<PadRef> pads_;
};

TEST_F(Batching, SendsALiveBatchAsSoonAsItIsFull) {
  Cameras cameras(3);
  cameras.advance(1000);
  cameras.send(2);
  cameras.send(0);
  EXPECT_TRUE(cameras.is_quiet());
  cameras.send(1);
  EXPECT_EQ(cameras.next(), "2:0 0:0 1:0");
}

TEST_F(Batching, WaitsForADeadCameraNoLongerThanTheLatency) {
  for (const auto& [properties, wait] : {std::pair{"latency=15000000", 15}, {"", 40}}) {
    Cameras cameras(2, std::string("batch-size=2 ") + properties);
    cameras.advance(1000);
    cameras.send(0);
    cameras.advance(wait - 4);
    EXPECT_TRUE(cameras.is_quiet());
    cameras.advance(4);
    EXPECT_EQ(cameras.next(), "0:0");
    EXPECT_NEAR(static_cast<double>(cameras.latency()) / GST_MSECOND, wait - 2, 2.01);
    EXPECT_EQ(cameras.last->bytes.back(), 0);
  }
}

TEST_F(Batching, DoesNotLetALostFrameShiftLaterBatches) {
  Cameras cameras(2);
  cameras.advance(1000);
  cameras.send(0);
  cameras.send(0);
  cameras.send(1);
  EXPECT_EQ(cameras.next(), "0:0");
  EXPECT_EQ(cameras.next(), "0:1 1:0");
}

TEST_F(Batching, GoesOnWhileCamerasJoinChangeFailAndLeave) {
  Cameras cameras(1);
  cameras.advance(1000);
  cameras.send(0);
  EXPECT_EQ(cameras.next(), "0:0");
  cameras.join();
  cameras.send(1, 64);
  cameras.send(0, 16);
  EXPECT_EQ(cameras.next(), "1:0 0:1");
  EXPECT_EQ(cameras.last->dimensions, "16:16:3:2");
  EXPECT_EQ(cameras.last->slots[1].source_width, 16);
  EXPECT_EQ(cameras.last->slots[1].x, 4);

  cameras.send(1, 64, 100);
  cameras.send(1, 64, 100);
  const MessageRef warning = cameras.message(GST_MESSAGE_WARNING);
  ASSERT_TRUE(warning);
  EXPECT_TRUE(says(error_in(warning.get()).what(), "sink_1: A buffer of 100 bytes"));
  EXPECT_FALSE(
      cameras.message(static_cast<GstMessageType>(GST_MESSAGE_WARNING | GST_MESSAGE_ERROR)));
  cameras.send(0);
  cameras.send(1);
  EXPECT_EQ(cameras.next(), "0:2 1:3");

  cameras.send(0);
  cameras.leave(0);
  cameras.send(1);
  EXPECT_EQ(cameras.next(), "0:3 1:4");
  cameras.send(1);
  EXPECT_EQ(cameras.next(), "1:5");
  EXPECT_EQ(cameras.last->dimensions, "16:16:3:1");
}

TEST_F(Batching, NamesWhatIsWrong) {
  const auto error_of = [](const std::string& element) {
    Pipeline pipeline(moving(2, "width=32,height=16") + " ! " + element + " ! fakesink");
    give_context(pipeline.get());
    return pipeline.run();
  };
  EXPECT_TRUE(says(error_of("gpucudabatch width=4096 height=4096 batch-size=64"), "over 2 GiB"));
  EXPECT_TRUE(says(error_of("gpucudabatch mean=<0.1,0.2>"), "The property mean takes"));
  EXPECT_TRUE(says(error_of("gpucudabatch ! other/tensors,dimensions=8:8:3:5000"), "at most 4096"));
  EXPECT_TRUE(says(error_of("gpucudabatch batch-size=2 ! gpucudaconvert ! video/x-raw"),
                   "tensor of 2 frames"));
  EXPECT_TRUE(
      says(error_of("batch.sink_0 gpucudabatch name=batch width=8 height=8 sink_0::crop-left=32"),
           "sink_0: The crop"));
}

}  // namespace
}  // namespace gstgpu::test
