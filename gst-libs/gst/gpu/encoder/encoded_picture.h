// What a session returns to the base class. This header needs no GStreamer.
#pragma once

#include <array>
#include <future>
#include <optional>

#include "gst/gpu/core/bytes.h"
#include "gst/gpu/core/geometry.h"
#include "gst/gpu/gop/planner.h"

namespace gstgpu::encoder {

// Holds one value for each square block of a picture, in raster order.
struct BlockMap {
  int block_size = 0;  // in luma samples
  Size blocks;         // columns and rows
  std::vector<int32_t> values;
};

// The measurements that the `statistics` property asks for. A map that was not measured has no
// values.
struct PictureStatistics {
  BlockMap qp;
  BlockMap satd;
  BlockMap bits;
  // The PSNR of Y, Cb and Cr in dB, for the picture and for each slice or tile.
  std::optional<std::array<double, 3>> psnr;
  std::vector<std::array<double, 3>> slice_psnr{};
};

// Upper bounds on the bytes of metadata that the base class adds to a picture, which rate control
// must count: its captions, and the HDR metadata that only a key frame gets.
struct MetadataSizes {
  unsigned captions = 0;
  unsigned hdr = 0;
};

struct EncodedPicture {
  // The InputPicture::id of this picture.
  uint64_t id = 0;
  PictureType type{};
  // An access unit with start codes, or an AV1 temporal unit whose OBUs have size fields. A key
  // frame must include its parameter sets. The session owns the bytes.
  ByteSpan data;
  // The picture's QP on the codec's own scale, or -1 if it is unknown.
  int qp = -1;
  // The future is not valid if nothing was measured. It may become ready after the picture has gone
  // downstream.
  std::shared_future<PictureStatistics> details{};
  // Whether rate control could not keep the bit rate or the VBV with this picture.
  bool overshoots = false;
};

// Says how far a session's output lags behind its input, in pictures. The base class derives the
// latency, the DTS and the limit on pictures in flight from it.
struct Pacing {
  // The maximum number of later pictures that must be submitted before a picture is ready: B-frames
  // plus lookahead.
  unsigned delay = 0;
  // The maximum number of pictures that precede a picture in coding order and follow it in display
  // order.
  unsigned reorder_depth = 0;
  // The maximum number of pictures that are submitted and not yet collected. It must exceed
  // `delay`.
  unsigned capacity = 1;
  // Whether submit() may follow flush(). If not, the base class starts a new session.
  bool resumes = true;
};

}  // namespace gstgpu::encoder
