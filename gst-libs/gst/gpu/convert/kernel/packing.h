// Runs of samples, moved between registers and a frame with one access where that can be.
#pragma once

#include "gst/gpu/convert/kernel/direct_job.h"
#include "gst/gpu/convert/kernel/read.h"

namespace gstgpu::convert {

template <Packing kPackingOf, Kind kKindOf>
struct Storage {
  static constexpr Packing kPacking = kPackingOf;
  static constexpr Kind kKind = kKindOf;
  static constexpr int kBytes = sizeof(Stored<kKind>);
  static constexpr bool kIsSwizzled = kPacking == Packing::Pairs || kPacking == Packing::Quads;
};

// Calls `work` with the side's Storage, which is among those that can have halved chroma, or full.
template <bool kHalved, bool kFull, typename Work>
GST_GPU_DEVICE void with_storage(const Side& side, Work work) {
  const bool bytes = side.kind == Kind::Byte;
  if (side.packing == Packing::SemiPlanar) {
    if (bytes || !kHalved) return work(Storage<Packing::SemiPlanar, Kind::Byte>());
    if constexpr (kHalved) return work(Storage<Packing::SemiPlanar, Kind::Short>());
  }
  if constexpr (kFull) {
    if (side.packing == Packing::Bits) return work(Storage<Packing::Bits, Kind::Word>());
    if (side.packing == Packing::Quads)
      return bytes ? work(Storage<Packing::Quads, Kind::Byte>())
                   : work(Storage<Packing::Quads, Kind::Short>());
    if (side.packing == Packing::Triples) return work(Storage<Packing::Triples, Kind::Byte>());
    if (side.kind == Kind::Float) return work(Storage<Packing::Planar, Kind::Float>());
    if (side.kind == Kind::Half) return work(Storage<Packing::Planar, Kind::Half>());
  }
  if constexpr (kHalved) {
    if (side.packing == Packing::Pairs)
      return bytes ? work(Storage<Packing::Pairs, Kind::Byte>())
                   : work(Storage<Packing::Pairs, Kind::Short>());
  }
  return bytes ? work(Storage<Packing::Planar, Kind::Byte>())
               : work(Storage<Packing::Planar, Kind::Short>());
}

// The bits of `kCount` samples.
template <typename S, int kCount>
struct Run {
  static constexpr int kBytes = kCount * S::kBytes;
  static constexpr int kWords = (kBytes + 3) / 4;
  using Whole = std::conditional_t<kBytes == 1, uint8_t,
                                   std::conditional_t<kBytes == 2, uint16_t, Words<kWords>>>;

  static GST_GPU_DEVICE uint8_t* address(const Side& side, int channel, int index, int row) {
    return advance(side.channels[channel].data + static_cast<uint32_t>(index * S::kBytes), row,
                   side.channels[channel].stride);
  }

  GST_GPU_DEVICE void swizzle(const Side& side) {
    GST_GPU_UNROLL
    for (int i = 0; S::kIsSwizzled && i < kWords; i += S::kBytes) {
      const uint32_t low = words.at[i];
      const uint32_t high = words.at[(i + S::kBytes - 1) % kWords];
      GST_GPU_UNROLL
      for (int half = 0; half < S::kBytes; ++half)
        words.at[(i + half) % kWords] = permute(low, high, side.swizzle[half]);
    }
  }

  Words<kWords> words;
};

// From sample `index` of a row on, where every component counts. Integers stay in their place
// within a short.
template <typename S, int kCount>
GST_GPU_DEVICE void load_run(const Reader& input, int channel, int index, int row,
                             float (&samples)[kCount]) {
  using Bits = Run<S, kCount>;
  const uint8_t* from = Bits::address(input, channel, index, row);
  Bits run;
  if constexpr (Bits::kBytes < 4) {
    run.words.at[0] = read<typename Bits::Whole>(from);
  } else {
    run.words = read<typename Bits::Whole>(from);
  }
  run.swizzle(input);
  GST_GPU_UNROLL
  for (int i = 0; i < kCount; ++i) {
    const uint32_t word = run.words.at[i * S::kBytes / 4];
    // As the fraction of 2^23, which is quicker than a conversion.
    constexpr float kShelf = 0x1p23F;
    if constexpr (S::kKind == Kind::Byte) {
      samples[i] = from_bits(permute(word, bits_of(kShelf), 0x7650 + i % 4)) - kShelf;
    } else if constexpr (S::kKind == Kind::Short) {
      const uint32_t both = word & input.fields[0].mask * 0x10001;
      samples[i] = from_bits(permute(both, bits_of(kShelf), i % 2 == 0 ? 0x7610 : 0x7632)) - kShelf;
    } else {
      samples[i] = sample_of<S::kKind>(word >> 8 * (i * S::kBytes % 4), input.fields[channel]);
    }
  }
}

// Of what quantise() gives.
template <typename S, int kCount>
GST_GPU_DEVICE void store_run(const Writer& output, int channel, int index, int row,
                              const uint32_t (&codes)[kCount]) {
  using Bits = Run<S, kCount>;
  Bits run;
  GST_GPU_UNROLL
  for (int i = 0; i < Bits::kWords; ++i) {
    const auto code = [&](int k) { return codes[(4 / S::kBytes * i + k) % kCount]; };
    if constexpr (S::kKind == Kind::Byte) {
      run.words.at[i] =
          permute(permute(code(0), code(1), 0x40), permute(code(2), code(3), 0x40), 0x5410);
    } else if constexpr (S::kKind == Kind::Short) {
      run.words.at[i] = permute(code(0), code(1), 0x5410) * output.targets[0].multiplier;
    } else if constexpr (S::kKind == Kind::Half) {
      run.words.at[i] = permute(to_half(from_bits(code(0))), to_half(from_bits(code(1))), 0x5410);
    } else {
      run.words.at[i] = code(0);
    }
  }
  run.swizzle(output);
  uint8_t* to = Bits::address(output, channel, index, row);
  if constexpr (Bits::kBytes < 4) {
    write(to, static_cast<typename Bits::Whole>(run.words.at[0]));
  } else {
    write(to, run.words);
  }
}

}  // namespace gstgpu::convert
