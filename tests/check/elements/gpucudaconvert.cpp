#include <gst/check/gstharness.h>

#include "gst/gpu/core/mapped_frame.h"
#include "gst/gpu/cuda/frame_pools.h"
#include "support/colour_reference.h"
#include "support/gpu.h"

namespace gstgpu::test {
namespace {

using Converts = GpuTest;
using HarnessPtr = Owned<GstHarness, gst_harness_teardown>;

HarnessPtr make_harness(const CapsRef& from, const CapsRef& to) {
  const ElementRef element(
      GST_ELEMENT(gst_object_ref_sink(gst_element_factory_make("gpucudaconvert", nullptr))));
  give_context(element.get());
  HarnessPtr harness(gst_harness_new_with_element(element.get(), "sink", "src"));
  gst_harness_set_caps(harness.get(), from.copy(), to.copy());
  return harness;
}

CapsRef caps_of(const std::string& text) {
  return CapsRef(gst_caps_from_string(text.c_str()));
}

BufferRef to_cuda(const GstVideoInfo& info, GstBuffer* buffer, GstCudaContext* context,
                  GstCudaStream* stream) {
  BufferRef device =
      cuda::buffer_of(MemoryRef(gst_cuda_allocator_alloc(nullptr, context, stream, &info)));
  gst_video_frame_copy(
      const_cast<GstVideoFrame*>(MappedFrame(info, device.get(), GST_MAP_WRITE).get()),
      MappedFrame(info, buffer, GST_MAP_READ).get());
  return device;
}

TEST_F(Converts, WithinOneCodeInEitherMemory) {
  std::mt19937 random(7);
  const auto other_stream = cuda::Stream::create_shared(shared_context());
  for (int round = 0; round < 400; ++round) {
    auto [from, to, padding] = random_conversion(random);
    const GstVideoInfo in = info_of(from);
    BufferRef input = random_frame(in, padding, random);
    if (round & 1) {
      from = cuda::in_cuda_memory(from);
      input = to_cuda(in, input.get(), shared_context().get(),
                      round & 4 ? other_stream->shared() : nullptr);
    }
    if (round & 2) to = cuda::in_cuda_memory(to);
    SCOPED_TRACE(to_string(from.get()) + " to " + to_string(to.get()));

    const HarnessPtr harness = make_harness(from, to);
    ASSERT_EQ(gst_harness_push(harness.get(), input.copy()), GST_FLOW_OK);
    const BufferRef output(gst_harness_pull(harness.get()));
    EXPECT_EQ(gst_is_cuda_memory(gst_buffer_peek_memory(output.get(), 0)) != 0, (round & 2) != 0);
    // Rounding alone accounts for half a code.
    ASSERT_LE(conversion_error(in, input.get(), info_of(to), output.get()), 0.51);
  }
}

TEST_F(Converts, AFrameOfAnotherContext) {
  std::mt19937 random(1);
  const cuda::ContextRef other(gst_cuda_context_new(0));
  const CapsRef from =
      caps_of(kCuda + std::string(",format=NV12,width=64,height=48,framerate=0/1"));
  const CapsRef to = caps_of(kCuda + std::string(",format=RGBA,width=64,height=48,framerate=0/1"));
  const BufferRef input =
      to_cuda(info_of(from), random_frame(info_of(from), 0, random).get(), other.get(), nullptr);
  const HarnessPtr harness = make_harness(from, to);
  const BufferRef output(gst_harness_push_and_pull(harness.get(), input.copy()));
  EXPECT_LE(conversion_error(info_of(from), input.get(), info_of(to), output.get()), 0.51);
}

TEST_F(Converts, NothingWhenNothingChanges) {
  std::mt19937 random(1);
  const CapsRef caps = caps_of("video/x-raw,format=NV12,width=64,height=48,framerate=30/1");
  const BufferRef input = random_frame(info_of(caps), 0, random);
  const HarnessPtr harness = make_harness(caps, CapsRef(gst_caps_new_any()));
  EXPECT_EQ(BufferRef(gst_harness_push_and_pull(harness.get(), input.copy())).get(), input.get());
}

TEST_F(Converts, AndKeepsMetasAndColourTags) {
  std::mt19937 random(1);
  const CapsRef from = caps_of(
      "video/x-raw,format=P010_10LE,width=64,height=48,framerate=30/1,colorimetry=bt2100-pq");
  const HarnessPtr harness = make_harness(from, caps_of("video/x-raw,format={NV12,RGBA}"));
  BufferRef input = random_frame(info_of(from), 0, random);
  gst_buffer_add_video_region_of_interest_meta(input.get(), "face", 1, 2, 3, 4);
  const BufferRef output(gst_harness_push_and_pull(harness.get(), input.release()));
  EXPECT_NE(gst_buffer_get_video_region_of_interest_meta(output.get()), nullptr);
  const GstVideoInfo to = info_of(CapsRef(gst_pad_get_current_caps(harness->sinkpad)));
  EXPECT_EQ(GST_VIDEO_INFO_FORMAT(&to), GST_VIDEO_FORMAT_NV12);
  EXPECT_EQ(take_string(gst_video_colorimetry_to_string(&to.colorimetry)), "bt2100-pq");
}

// videotestsrc writes to our pinned pool, whose frames are reused while uploads are queued.
TEST_F(Converts, FramesThatUpstreamReuses) {
  const std::string source =
      "videotestsrc num-buffers=40 pattern=ball ! video/x-raw,format=NV12,width=160,height=120";
  Recording recording(source + " ! gpucudaconvert ! " + kCuda +
                      ",format=I420 ! queue min-threshold-buffers=8");
  ASSERT_EQ(recording.run(), "");
  EXPECT_TRUE(same_frames(md5s_of(recording.frames), md5s_of(record(source))));
}

TEST_F(Converts, ADecodersFramesThroughChangesOfSize) {
  EXPECT_TRUE(
      same_frames(md5s_of(record("filesrc " + location(clip_path("h264_changing.h264")) +
                                 " ! decodebin ! gpucudaconvert ! video/x-raw,format=I420")),
                  reference_md5s("h264_changing.h264")));
}

TEST_F(Converts, NoMatrixBetweenYuvFormatsAndSaysSo) {
  Recording recording(
      "videotestsrc num-buffers=1 ! video/x-raw,format=NV12,colorimetry=bt601 ! gpucudaconvert "
      "! video/x-raw,format=I420,colorimetry=bt709");
  EXPECT_TRUE(recording.run().starts_with("A conversion from YUV to YUV keeps the matrix"));
}

TEST_F(Converts, NoBufferThatIsTooSmall) {
  Recording recording(
      "fakesrc num-buffers=1 sizetype=fixed sizemax=100 ! "
      "video/x-raw,format=NV12,width=64,height=48,framerate=1/1 ! gpucudaconvert ! "
      "video/x-raw,format=RGBA");
  EXPECT_TRUE(
      recording.run().starts_with("A buffer of 100 bytes does not hold the 64x48 NV12 frame"));
}

}  // namespace
}  // namespace gstgpu::test
