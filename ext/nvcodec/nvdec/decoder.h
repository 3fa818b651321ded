// An NVDEC decoder and its surfaces. The context must be current for every call.
#pragma once

#include "capabilities.h"
#include "gst/gpu/cuda/spares.h"
#include "gst/gpu/cuda/stream.h"

namespace gstgpu::nvdec {

// The decoder always outputs the whole coded picture. Cropping is left to the copy that follows,
// since the driver scales when a crop is odd.
class Decoder final : public cuda::Spare {
 public:
  // What a decoder is created for.
  struct Shape {
    const Capability* capability;
    // The largest coded size.
    Size max;
    int surfaces;

    bool covers(const Shape& other) const {
      return capability == other.capability && max.contains(other.max) &&
             surfaces >= other.surfaces;
    }
    // Estimates the bytes of GPU memory that such a decoder holds.
    size_t memory() const;
  };

  // A decoded picture in linear memory. Work that reads it must be queued on the decoder's stream
  // before the Mapping is destroyed.
  class Mapping {
   public:
    Mapping(const Decoder& decoder, int surface, CUVIDPROCPARAMS params);
    Mapping(const Mapping&) = delete;
    Mapping& operator=(const Mapping&) = delete;
    ~Mapping();

    uint8_t* plane(int index) const;
    int pitch() const { return static_cast<int>(pitch_); }

   private:
    const Decoder& decoder_;
    unsigned long long address_ = 0;
    unsigned pitch_ = 0;
  };

  Decoder(Shape shape, Size coded, std::shared_ptr<cuda::Stream> stream, Log log);
  ~Decoder() override;

  const Shape& shape() const { return shape_; }
  Size coded_size() const { return coded_; }
  Size output_size() const { return {GST_ROUND_UP_2(coded_.width), GST_ROUND_UP_2(coded_.height)}; }
  size_t bytes() const override { return shape_.memory(); }

  // Between these two calls the decoder is idle. It then refers to no stream, context or element.
  cuda::ContextRef detach();
  void attach(std::shared_ptr<cuda::Stream> stream, Log log);

  // Call before the decoder serves another stream. Damage in that would otherwise be concealed with
  // what the surfaces hold of the last one.
  void start_stream(Size coded);
  // These two reconfigure the decoder if they change anything. The surfaces keep their pictures.
  void resize(Size coded);
  void ensure_surfaces(int surfaces);

  // Gathers CodedFrame::sticky_values of all that it has decoded. The driver keeps those values
  // across key frames and reconfiguring.
  unsigned sticky_values() const { return sticky_values_; }
  void add_sticky_values(unsigned values) { sticky_values_ |= values; }

  // Queues a picture without waiting for it. Returns false if the driver rejects it.
  bool decode(CUVIDPICPARAMS& picture);
  // Sleeps until the picture is decoded. Throws Cause::Damaged if there is none.
  Mapping map(int surface, const CUVIDPARSERDISPINFO& display) const;
  // Whether the driver reports errors in the picture on `surface`, concealed or not. It sleeps
  // until the picture is decoded.
  bool has_errors(int surface) const;

 private:
  void reconfigure(int surfaces);

  Shape shape_;
  Size coded_;
  std::shared_ptr<cuda::Stream> stream_;
  Log log_;
  unsigned sticky_values_ = 0;
  CUvideodecoder handle_ = nullptr;
};

}  // namespace gstgpu::nvdec
