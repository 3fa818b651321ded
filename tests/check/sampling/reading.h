// The reader's C API, with results on the host.
#pragma once

#include "gst/gpu/gstgpureader.h"
#include "support/gpu.h"

namespace gstgpu::test {

using Numbers = std::vector<guint64>;
using ReaderPtr = Owned<GstGpuReader, g_object_unref>;

ReaderPtr reader_of(const std::string& path);
ReaderPtr reader_of(const Bytes& file, const char* name);
// An error fails the test.
GstGpuVideoInfo info_of(const ReaderPtr& reader);
// These go by the codec of the file.
bool gpunvdec_takes(const std::string& path);
bool software_takes(const std::string& path);
// Whether gpunvdec or the reader leaves a part of the file to a software decoder that is not there.
bool lacks_software_for(const std::string& path);

// A place for a GError.
class Complaint {
 public:
  Complaint() = default;
  Complaint(const Complaint&) = delete;
  Complaint& operator=(const Complaint&) = delete;
  ~Complaint() { g_clear_error(&error_); }

  GError** out() {
    g_clear_error(&error_);
    return &error_;
  }
  std::string text() const { return error_ ? error_->message : ""; }

 private:
  GError* error_ = nullptr;
};

class TestBatch {
 public:
  explicit TestBatch(Size size = {64, 48}, GstGpuDataType type = GST_GPU_DATA_TYPE_FLOAT16,
                     GstGpuLayout layout = GST_GPU_LAYOUT_PLANAR, bool on_host = false);
  static TestBatch on_host() {
    return TestBatch({64, 48}, GST_GPU_DATA_TYPE_FLOAT16, GST_GPU_LAYOUT_PLANAR, true);
  }

  GstGpuBatch* get() const { return batch_.get(); }
  void set(const char* option, const char* value) const;
  void add(const ReaderPtr& reader, const Numbers& numbers) const;

  // Reads into memory that starts as 0xAB. Returns the error, or nothing.
  std::string read();
  std::string clip_error(guint clip) const;
  Numbers times() const;
  Numbers numbers() const;
  std::vector<std::string> md5s() const;

  std::vector<Bytes> frames;

 private:
  Owned<GstGpuBatch, g_object_unref> batch_;
  bool on_host_;
};

// What a pipeline gives that decodes the whole file into the form of a default TestBatch.
inline constexpr const char* kAsBatch =
    "gpucudaconvert name=converter video-direction=auto add-borders=false antialias=false ! "
    "other/tensors,types=float16,dimensions=64:48:3:1";

}  // namespace gstgpu::test
