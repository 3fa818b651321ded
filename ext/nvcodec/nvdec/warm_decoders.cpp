#include "warm_decoders.h"

namespace gstgpu::nvdec {
namespace {

// A stream may run for days, so it does not take a decoder that is much larger than it needs.
bool is_modest(const Decoder::Shape& offered, const Decoder::Shape& needed) {
  constexpr size_t kSmallDecoder = size_t{128} << 20;
  return offered.memory() <= std::max(kSmallDecoder, 3 * needed.memory());
}

Decoder::Shape covering_both(const Decoder::Shape& first, const Decoder::Shape& second) {
  return {first.capability, componentwise_max(first.max, second.max),
          std::max(first.surfaces, second.surfaces)};
}

// An idle decoder that is too small shows that clips of several shapes take turns. The new one is
// made to suit both, so that soon every decoder suits every clip.
Decoder::Shape shape_to_open(const cuda::ContextRef& context, const Decoder::Shape& needed) {
  const auto too_small =
      cuda::take_spare<Decoder>(context, [&](const Decoder& idle) -> std::optional<size_t> {
        const Decoder::Shape both = covering_both(needed, idle.shape());
        if (idle.shape().capability != needed.capability || !is_modest(both, needed) ||
            !needed.capability->fits_max_macroblocks(both.max.width, both.max.height)) {
          return std::nullopt;
        }
        return SIZE_MAX - both.memory();
      });
  return too_small ? covering_both(needed, too_small->shape()) : needed;
}

}  // namespace

std::unique_ptr<Decoder> acquire_decoder(Decoder::Shape shape, Size coded,
                                         const std::shared_ptr<cuda::Stream>& stream, Log log) {
  const cuda::ContextRef& context = stream->context();
  auto decoder = cuda::take_spare<Decoder>(context, [&](const Decoder& idle) {
    const bool suits = idle.shape().covers(shape) && is_modest(idle.shape(), shape);
    return suits ? std::optional(idle.bytes()) : std::nullopt;
  });
  const auto open = [&](const Decoder::Shape& chosen) {
    GPU_INFO(log, "opening a decoder for up to %s", to_string(chosen.max).c_str());
    return std::make_unique<Decoder>(chosen, coded, stream, log);
  };
  // Reuse must not fail a stream that a decoder of its own would serve.
  try {
    if (decoder) {
      GPU_INFO(log, "reusing an idle decoder for up to %s",
               to_string(decoder->shape().max).c_str());
      decoder->attach(stream, log);
      decoder->start_stream(coded);
      return decoder;
    }
    if (const Decoder::Shape wider = shape_to_open(context, shape); !shape.covers(wider))
      return open(wider);
  } catch (const Error& error) {
    GPU_WARNING(log, "%s", error.what());
    decoder.reset();
  }
  return cuda::with_room(context, [&] { return open(shape); });
}

void release_decoder(std::unique_ptr<Decoder> decoder) {
  // A decoder for VP8 keeps values that would change the pictures of the next stream.
  if (!decoder || decoder->shape().capability->codec == Codec::Vp8) return;
  const cuda::ContextRef context = decoder->detach();
  cuda::keep_spare(context, std::move(decoder));
}

}  // namespace gstgpu::nvdec
