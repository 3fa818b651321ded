// What a picture leaves in its region of the opaque buffer, and its resolved forms.
#pragma once

#include "codec.h"
#include "cpu_resolve.h"

namespace simulator::d3d12 {

struct Metadata {
  // Fills `outputs`. The sums of SATD are those of the luma samples, and bits and PSNR are made up
  // from sizes and places.
  void measure(const Picture& source, const Coded& coded, int qp,
               const std::vector<int>& qp_offsets, int qp_unit);
  // With `pitch` for a map.
  void write(int output, uint8_t* to, size_t pitch) const;
  // Of an output that is no map.
  size_t size_of(int output) const { return outputs.at(output).size(); }

  // As recorded.
  const Object* encoder;
  D3D12_VIDEO_ENCODER_CODEC codec;
  Size resolution;
  UINT optional;
  bool from_newer_call;

  // As in CpuResolveOutput. Maps have no padding.
  std::array<Bytes, 6> outputs{};
  // These need the world's mutex: the list that wrote it, and the calls that are reading it.
  Clock written{};
  int readers = 0;
};

// Leading bytes of each slice or tile that are not part of it.
inline size_t padding_of(size_t part) {
  return 5 + part;
}

}  // namespace simulator::d3d12
