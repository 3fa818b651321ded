// How frames reach NVENC: in place or through a copy, on which stream and on which context.
#include <set>

#include "gst/gpu/cuda/frame_pools.h"
#include "gst/gpu/cuda/frame_view.h"
#include "gst/gpu/video/mapped_frame.h"
#include "nvenc.h"
#include "support/gpu.h"

namespace gstgpu::test {
namespace {

// Writes the pattern on a stream of its own, and does not wait for that.
class Producer {
 public:
  Producer(const cuda::ContextRef& context, const GstVideoInfo& info)
      : info_(info),
        stream_(cuda::Stream::create_shared(context)),
        pinned_(context, info),
        frames_(stream_, info) {}
  Producer(const Producer&) = delete;
  Producer& operator=(const Producer&) = delete;
  ~Producer() { stream_->finish(); }

  BufferRef frame(EncoderRun& run) {
    const int number = run.next_number++;
    const BufferRef& drawn = drawn_.emplace_back(pinned_.acquire());
    run.pattern.draw(info_, drawn.get(), number);
    BufferRef buffer = cuda::buffer_of(frames_.acquire(*stream_));
    cuda::copy_frame(cuda::FrameView::of(*MappedFrame(info_, drawn.get(), GST_MAP_READ).get()),
                     cuda::FrameView::of(gst_buffer_peek_memory(buffer.get(), 0), GST_MAP_WRITE),
                     *stream_);
    GST_BUFFER_PTS(buffer.get()) = number * GST_SECOND / 30;
    return buffer;
  }

 private:
  GstVideoInfo info_;
  std::shared_ptr<cuda::Stream> stream_;
  cuda::PinnedPool pinned_;
  cuda::DevicePool frames_;
  std::vector<BufferRef> drawn_;
};

TEST_F(Nvenc, ReadsCudaMemoryInPlaceAfterTheStreamThatWritesIt) {
  for (const std::string format : {"NV12", "P010_10LE", "Y444", "Y444_16LE", "I420"}) {
    SCOPED_TRACE(format);
    EncoderRun run("gpunvenc name=encoder b-frames=2");
    run.start("width=250,height=146,framerate=30/1,format=" + format, kCuda);
    if (!gst_pad_peer_query_accept_caps(run.feeder(),
                                        CapsRef(gst_video_info_to_caps(&run.info)).get())) {
      ASSERT_FALSE(on_full_simulated_nvenc());
      continue;
    }
    Producer producer(shared_context(), run.info);
    for (int i = 0; i < 20; ++i) ASSERT_EQ(run.push(producer.frame(run)), GST_FLOW_OK);
    ASSERT_EQ(run.finish(), "");
    EXPECT_TRUE(play(run.output()).show(run.pattern, frames_from(0, 20)));
    const bool converted = format == "I420" || says(run.warnings(), "bits is coded with");
    EXPECT_EQ(run.statistic("copied-frames"), converted ? 20 : 0);
  }
}

TEST_F(Nvenc, ProposesPoolsAndReadsWhatACpuWroteToThem) {
  for (const char* memory : {kCuda, "video/x-raw"}) {
    SCOPED_TRACE(memory);
    EncoderRun run("gpunvenc name=encoder b-frames=2");
    ASSERT_TRUE(run.start(kUsualInput, memory));
    guint min_buffers = 0;
    const auto pool = run.proposed_pool(&min_buffers);
    gst_buffer_pool_set_active(pool.get(), TRUE);
    EXPECT_STREQ(G_OBJECT_TYPE_NAME(pool.get()),
                 memory == kCuda ? "GstCudaBufferPool" : "GstGpuHostBufferPool");
    for (int i = 0; i < 30; ++i) {
      BufferRef buffer;
      ASSERT_EQ(gst_buffer_pool_acquire_buffer(pool.get(), buffer.out(), nullptr), GST_FLOW_OK);
      run.pattern.draw(run.info, buffer.get(), i);
      ASSERT_EQ(run.push(std::move(buffer)), GST_FLOW_OK);
    }
    ASSERT_EQ(run.finish(), "");
    EXPECT_TRUE(play(run.output()).show(run.pattern, frames_from(0, 30)));
    EXPECT_EQ(run.statistic("copied-frames"), memory == kCuda ? 0 : 30);
    EXPECT_GE(min_buffers, run.statistic("peak-frames-in-flight"));
    gst_buffer_pool_set_active(pool.get(), FALSE);
  }
}

TEST_F(Nvenc, TakesOneFrameSeveralTimesAtOnce) {
  EncoderRun run("gpunvenc name=encoder b-frames=3");
  ASSERT_TRUE(run.start(kUsualInput, kCuda));
  Producer producer(shared_context(), run.info);
  const BufferRef still = producer.frame(run);
  for (int i = 0; i < 9; ++i) {
    BufferRef again(gst_buffer_copy(still.get()));
    GST_BUFFER_PTS(again.get()) = i * GST_SECOND;
    ASSERT_EQ(run.push(std::move(again)), GST_FLOW_OK);
  }
  ASSERT_EQ(run.finish(), "");
  EXPECT_TRUE(play(run.output()).show(run.pattern, std::vector<int>(9, 0)));
}

TEST_F(Nvenc, CopiesAFrameWhosePlanesLieApart) {
  EncoderRun run("gpunvenc name=encoder");
  ASSERT_TRUE(run.start("format=NV12,width=256,height=160,framerate=30/1", kCuda));
  Producer taller(shared_context(), run.info);
  ASSERT_TRUE(run.set_input(kUsualInput, kCuda));
  ASSERT_EQ(run.push(taller.frame(run)), GST_FLOW_OK);
  ASSERT_EQ(run.finish(), "");
  EXPECT_TRUE(play(run.output()).show(run.pattern, {0}));
  EXPECT_EQ(run.statistic("copied-frames"), 1);
}

TEST_F(Nvenc, FollowsMemoryToItsContext) {
  const cuda::ContextRef other(gst_cuda_context_new(cuda::device_count() - 1));
  for (const std::string device : {"-1", "0"}) {
    EncoderRun run("gpunvenc name=encoder b-frames=1 device=" + device);
    ASSERT_TRUE(run.start(kUsualInput, kCuda));
    for (const cuda::ContextRef& context : {other, shared_context()}) {
      Producer producer(context, run.info);
      for (int i = 0; i < 5; ++i) ASSERT_EQ(run.push(producer.frame(run)), GST_FLOW_OK);
    }
    ASSERT_EQ(run.finish(), "");
    EXPECT_TRUE(play(run.output()).show(run.pattern, frames_from(0, 10)));
    // A device that was asked for is kept.
    const bool stays = device == "0" && cuda::device_of(other) != 0;
    EXPECT_EQ(run.statistic("copied-frames"), stays ? 5 : 0);
    EXPECT_EQ(run.statistic("sessions"), stays ? 1 : 2);
  }
}

TEST_F(Nvenc, TranscodesWithoutAFrameLeavingTheGpu) {
  if (!Pipeline("gpunvdec ! fakesink").set_state(GST_STATE_READY)) GTEST_SKIP() << "needs NVDEC";
  const Played original = play(collect(parsed_clip("h264.mp4")));
  const std::string cuda = std::string(" ! ") + kCuda;
  for (const std::string& conversion :
       {std::string(), cuda + ",format=P010_10LE", cuda + ",format=RGBA"}) {
    SCOPED_TRACE(conversion);
    CodedStream stream;
    Pipeline pipeline(parsed_clip("h264.mp4") + " ! gpunvdec ! gpucudaconvert" + conversion +
                      " ! gpunvenc name=encoder quality=16 ! fakesink name=sink");
    std::vector<MemoryRef> inputs;
    pipeline.on_buffer("encoder", "sink", [&](GstPad*, GstBuffer* buffer) {
      if (inputs.size() < 20) inputs.emplace_back(gst_buffer_get_memory(buffer, 0));
    });
    pipeline.on_buffer("sink", "sink", [&](GstPad* pad, GstBuffer* buffer) {
      stream.caps.emplace_back(gst_pad_get_current_caps(pad));
      stream.buffers.push_back(BufferRef::share(buffer));
    });
    ASSERT_EQ(pipeline.run(), "");
    // A download would have cleared the flag.
    for (const MemoryRef& memory : inputs) {
      ASSERT_TRUE(gst_is_cuda_memory(memory.get()));
      EXPECT_TRUE(GST_MEMORY_FLAG_IS_SET(memory.get(), GST_CUDA_MEMORY_TRANSFER_NEED_DOWNLOAD));
    }
    const Played played = play(stream);
    ASSERT_EQ(played.frames.size(), original.frames.size());
    for (size_t i = 0; i < played.frames.size(); ++i) {
      const int shift =
          av_pix_fmt_desc_get(static_cast<AVPixelFormat>(played.frames[i]->format))->comp[0].depth -
          8;
      Bytes ours;
      for (const uint16_t sample : samples_of(*played.frames[i], 0))
        ours.push_back(sample >> shift);
      const std::vector<uint16_t> theirs = samples_of(*original.frames[i], 0);
      // RGB cannot hold all of the clip's colours.
      ASSERT_GT(psnr(ours, Bytes(theirs.begin(), theirs.end())),
                conversion.ends_with("RGBA") ? 32 : 40)
          << i;
    }
  }
}

TEST_F(SimulatedNvenc, RegistersEachFrameOfAPoolOnce) {
  EncoderRun run("gpunvenc name=encoder");
  ASSERT_TRUE(run.start(kUsualInput, kCuda));
  Producer producer(shared_context(), run.info);
  std::set<std::string> addresses;
  for (int i = 0; i < 40; ++i) {
    BufferRef buffer = producer.frame(run);
    const MappedFrame mapped(run.info, buffer.get(), GST_MAP_READ | GST_MAP_CUDA);
    addresses.insert(std::to_string(reinterpret_cast<uintptr_t>(mapped->data[0])));
    ASSERT_EQ(run.push(buffer), GST_FLOW_OK);
  }
  ASSERT_EQ(run.finish(), "");
  EXPECT_LT(addresses.size(), 10U);
  EXPECT_EQ(traced("register").size(), addresses.size());
  for (const Call& call : traced("register")) EXPECT_TRUE(addresses.contains(call.at("address")));
}

// The simulator aborts at the 65th registration.
TEST_F(SimulatedNvenc, CopiesTheFramesOfAPoolThatAreTooManyToRegister) {
  EncoderRun run("gpunvenc name=encoder");
  ASSERT_TRUE(run.start(kUsualInput, kCuda));
  Producer producer(shared_context(), run.info);
  std::vector<BufferRef> held;
  for (int i = 0; i < 70; ++i)
    ASSERT_EQ(run.push(held.emplace_back(producer.frame(run))), GST_FLOW_OK);
  ASSERT_EQ(run.finish(), "");
  EXPECT_TRUE(play(run.output()).show(run.pattern, frames_from(0, 70)));
  EXPECT_EQ(run.statistic("copied-frames"), 10);
}

// The simulator aborts if a frame is freed while it is registered.
TEST_F(SimulatedNvenc, ForgetsFramesThatAreFreed) {
  EncoderRun run("gpunvenc name=encoder");
  ASSERT_TRUE(run.start(kUsualInput, kCuda));
  for (int i = 0; i < 12; ++i)
    ASSERT_EQ(run.push(Producer(shared_context(), run.info).frame(run)), GST_FLOW_OK);
  ASSERT_EQ(run.finish(), "");
  EXPECT_TRUE(play(run.output()).show(run.pattern, frames_from(0, 12)));
  EXPECT_EQ(traced("register").size(), 12U);
}

TEST_F(SimulatedNvenc, CopiesAFrameThatCannotBeRegistered) {
  EncoderRun run("gpunvenc name=encoder");
  simulate("fail=nvEncRegisterResource:1");
  ASSERT_TRUE(run.start(kUsualInput, kCuda));
  Producer producer(shared_context(), run.info);
  for (int i = 0; i < 2; ++i) ASSERT_EQ(run.push(producer.frame(run)), GST_FLOW_OK);
  ASSERT_EQ(run.finish(), "");
  EXPECT_TRUE(play(run.output()).show(run.pattern, {0, 1}));
  EXPECT_GE(run.statistic("copied-frames"), 1);
}

}  // namespace
}  // namespace gstgpu::test
