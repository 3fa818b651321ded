#include "reading.h"

#include "gst/gpu/core/software_decoders.h"
#include "gst/gpu/cuda/surface.h"

namespace gstgpu::test {

ReaderPtr reader_of(const std::string& path) {
  return ReaderPtr(gst_gpu_reader_new(path.c_str()));
}

ReaderPtr reader_of(const Bytes& file, const char* name) {
  const Owned<GBytes, g_bytes_unref> bytes(g_bytes_new(file.data(), file.size()));
  return ReaderPtr(gst_gpu_reader_new_from_bytes(bytes.get(), name));
}

GstGpuVideoInfo info_of(const ReaderPtr& reader) {
  GstGpuVideoInfo info;
  Complaint error;
  EXPECT_TRUE(gst_gpu_reader_get_info(reader.get(), &info, error.out())) << error.text();
  return info;
}

bool gpunvdec_takes(const std::string& path) {
  const CapsRef caps(gst_gpu_reader_get_caps(reader_of(path).get(), nullptr));
  const CapsRef codec(
      gst_caps_new_empty_simple(gst_structure_get_name(gst_caps_get_structure(caps.get(), 0))));
  const ObjectRef<GstElementFactory> factory(gst_element_factory_find("gpunvdec"));
  return gst_element_factory_can_sink_any_caps(factory.get(), codec.get());
}

bool software_takes(const std::string& path) {
  const CapsRef caps(gst_gpu_reader_get_caps(reader_of(path).get(), nullptr));
  return gst_structure_has_name(gst_caps_get_structure(caps.get(), 0), "video/x-raw") ||
         !software_decoders_for(caps.get()).empty();
}

bool lacks_software_for(const std::string& path) {
  if (software_takes(path)) return false;
  TestBatch batch;
  batch.add(reader_of(path), {0});
  Pipeline whole(parsed_file(path) + " ! gpunvdec ! fakesink");
  return (batch.read() + whole.run()).find("nstall gst-libav") != std::string::npos;
}

TestBatch::TestBatch(Size size, GstGpuDataType type, GstGpuLayout layout, bool on_host)
    : on_host_(on_host) {
  const MiniRef<GstContext> context(on_host ? nullptr
                                            : gst_context_new_cuda_context(shared_context().get()));
  Complaint error;
  batch_.reset(
      gst_gpu_batch_new(context.get(), size.width, size.height, type, layout, error.out()));
  if (!batch_) throw std::runtime_error(error.text());
  // The simulator runs the kernels on the CPU, where wide filters are slow.
  set("antialias", "false");
}

void TestBatch::set(const char* option, const char* value) const {
  Complaint error;
  EXPECT_TRUE(gst_gpu_batch_set_option(get(), option, value, error.out())) << error.text();
}

void TestBatch::add(const ReaderPtr& reader, const Numbers& numbers) const {
  gst_gpu_batch_add_frames(get(), reader.get(), numbers.data(), numbers.size());
}

std::string TestBatch::read() {
  constexpr uint8_t kUnwritten = 0xAB;
  const size_t size = gst_gpu_batch_get_size(get());
  // The last byte shows that nothing is written past the end.
  Bytes bytes(size + 1, kUnwritten);
  Complaint error;
  const auto read_into = [&](const uint8_t* memory, CUstream stream) {
    const gboolean succeeded = gst_gpu_batch_read(get(), reinterpret_cast<guintptr>(memory), size,
                                                  reinterpret_cast<guintptr>(stream), error.out());
    EXPECT_EQ(succeeded != FALSE, error.text().empty());
  };
  if (on_host_) {
    read_into(bytes.data(), nullptr);
  } else {
    GstVideoInfo row{};
    row.finfo = gst_video_format_get_info(GST_VIDEO_FORMAT_GRAY8);
    row.width = static_cast<int>(bytes.size());
    row.height = 1;
    const cuda::Surface device(shared_context(), row);
    const cuda::FrameView host{row.finfo, row.width, 1, {bytes.data()}, {row.width}};
    const auto stream = cuda::Stream::create_private(shared_context());
    cuda::copy_frame(host, device.view(), *stream);
    read_into(device.view().planes[0], stream->handle());
    cuda::copy_frame(device.view(), host, *stream);
    stream->finish();
  }
  EXPECT_EQ(bytes.back(), kUnwritten);
  frames.clear();
  const size_t count = times().size();
  for (size_t slot = 0; slot < count; ++slot)
    frames.emplace_back(&bytes[slot * (size / count)], &bytes[(slot + 1) * (size / count)]);
  return error.text();
}

std::string TestBatch::clip_error(guint clip) const {
  Complaint error;
  *error.out() = gst_gpu_batch_get_clip_error(get(), clip);
  return error.text();
}

Numbers TestBatch::times() const {
  guint count = 0;
  const GstClockTime* first = gst_gpu_batch_get_times(get(), &count);
  return {first, first + count};
}

Numbers TestBatch::numbers() const {
  guint count = 0;
  const guint64* first = gst_gpu_batch_get_numbers(get(), &count);
  return {first, first + count};
}

std::vector<std::string> TestBatch::md5s() const {
  std::vector<std::string> sums;
  sums.reserve(frames.size());
  for (const Bytes& frame : frames) sums.push_back(md5_of(frame));
  return sums;
}

}  // namespace gstgpu::test
