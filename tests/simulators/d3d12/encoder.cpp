#include "encoder.h"

#include <csignal>

#include "command_list.h"
#include "device.h"

namespace simulator::d3d12 {
namespace {

void crash() {
#ifdef _WIN32
  RaiseException(EXCEPTION_ACCESS_VIOLATION, 0, 0, nullptr);
#else
  std::raise(SIGSEGV);
#endif
}

}  // namespace

EncoderHeap::EncoderHeap(Device* device, const D3D12_VIDEO_ENCODER_HEAP_DESC& desc, bool newer)
    : Object(device, methods()),
      codec(desc.EncodeCodec),
      resolution(size_of(*desc.pResolutionList)),
      newer(newer) {
  const D3D12_VIDEO_ENCODER_LEVEL_SETTING& level = desc.EncodeLevel;
  const int ordinal = codec == kH264   ? sized(level.DataSize, level.pH264LevelSetting)
                      : codec == kH265 ? +sized(level.DataSize, level.pHEVCLevelSetting).Level
                                       : +sized(level.DataSize, level.pAV1LevelSetting).Level;
  options().trace("heap level=" + std::to_string(ordinal) + " size=" + to_string(resolution));
}

const void* EncoderHeap::methods() {
  static const auto table = basic_methods<ID3D12VideoEncoderHeap1Vtbl>();
  return &table;
}

void* EncoderHeap::interface_for(REFIID wanted) {
  return newer ? face_if<ID3D12VideoEncoderHeap, ID3D12VideoEncoderHeap1>(wanted)
               : face_if<ID3D12VideoEncoderHeap>(wanted);
}

Encoder::Encoder(Device* device, const D3D12_VIDEO_ENCODER_DESC& desc)
    : Object(device, methods()),
      gpu_(device->hardware()),
      codec_(desc.EncodeCodec),
      format_(desc.InputFormat),
      state_((codec_ == kH264   ? make_h264
              : codec_ == kH265 ? make_h265
                                : make_av1)(gpu_, desc)) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(desc.CodecConfiguration.pH264Config);
  configuration_.assign(bytes, bytes + desc.CodecConfiguration.DataSize);
}

const void* Encoder::methods() {
  static const auto table = [] {
    auto methods = basic_methods<VideoEncoder1Methods>();
    METHOD(Encoder, ResolveEncoderOutputMetadataCPU, resolve_on_cpu);
    return methods;
  }();
  return &table;
}

void* Encoder::interface_for(REFIID wanted) {
  const bool newer =
      wanted == kVideoEncoder1 && gpu_.knows_cpu_resolve && !options().has("no-interface");
  return face_if<ID3D12VideoEncoder>(newer ? uuidof<ID3D12VideoEncoder>() : wanted);
}

bool Encoder::has_configuration(const D3D12_VIDEO_ENCODER_CODEC_CONFIGURATION& given) const {
  // H.265's structure ends in two bytes of padding, which are not compared.
  return given.DataSize == configuration_.size() && given.pH264Config &&
         std::memcmp(given.pH264Config, configuration_.data(),
                     given.DataSize - (codec_ == kH265 ? 2 : 0)) == 0;
}

Rate Encoder::check_sequence(const CodecState::Arguments& input) {
  const D3D12_VIDEO_ENCODER_SEQUENCE_CONTROL_DESC& sequence = input.SequenceControlDesc;
  const D3D12_FEATURE_DATA_VIDEO_ENCODER_SUPPORT1 wanted{
      .Codec = codec_,
      .CodecConfiguration = {static_cast<UINT>(configuration_.size()),
                             {reinterpret_cast<D3D12_VIDEO_ENCODER_CODEC_CONFIGURATION_H264*>(
                                 configuration_.data())}},
      .CodecGopSequence = sequence.CodecGopSequence,
      .RateControl = sequence.RateControl,
      .IntraRefresh = sequence.IntraRefreshConfig.Mode,
      .SubregionFrameEncoding = sequence.SelectedLayoutMode,
      .pResolutionList = &sequence.PictureTargetResolution};
  require(objections(gpu_, wanted) == 0, "a frame has a configuration that the driver supports");

  const Rate rate(sequence.RateControl, codec_ == kAv1 ? 255 : 51, qp_bd_offset(codec_, format_));
  const bool announced =
      has(sequence.Flags, D3D12_VIDEO_ENCODER_SEQUENCE_CONTROL_FLAG_RATE_CONTROL_CHANGE);
  const bool reported =
      has(gpu_.support_flags(),
          D3D12_VIDEO_ENCODER_SUPPORT_FLAG_RATE_CONTROL_RECONFIGURATION_AVAILABLE);
  require(!announced || (rate_ && reported),
          "a change of rate is announced after the first frame, and where the driver reports it");
  const bool had_qp_maps = std::exchange(
      has_qp_maps_,
      has(sequence.RateControl.Flags, D3D12_VIDEO_ENCODER_RATE_CONTROL_FLAG_ENABLE_DELTA_QP));
  require(!rate_ || has_qp_maps_ == had_qp_maps, "QP maps are on or off for the whole stream");
  require(!rate_ || rate == rate_ ||
              (gpu_.follows_new_rates() && announced == reported && rate.mode == rate_->mode),
          "the rate changes where the driver can, with its flag if the driver reports that");
  if (rate != rate_) options().trace("rate changed=" + std::to_string(announced) + rate.describe());
  rate_ = rate;

  const UINT duration = sequence.IntraRefreshConfig.IntraRefreshDuration;
  if (!has(sequence.Flags, D3D12_VIDEO_ENCODER_SEQUENCE_CONTROL_FLAG_REQUEST_INTRA_REFRESH)) {
    next_refresh_index_ = 0;
    return rate;
  }
  require(wanted.IntraRefresh != 0 && duration >= 1 && duration <= 6 &&
              input.PictureControlDesc.IntraRefreshFrameIndex == next_refresh_index_,
          "an intra refresh cycle is within the limit, and counts its frames");
  options().trace("refresh index=" + std::to_string(next_refresh_index_));
  next_refresh_index_ = (next_refresh_index_ + 1) % duration;
  return rate;
}

Encoder::Place Encoder::use_reference(CommandList& list, ID3D12Resource* face, UINT subresource,
                                      D3D12_RESOURCE_STATES state, Size size) const {
  Resource& texture = list.use(face, subresource, state);
  const bool arrays =
      has(gpu_.support_flags(),
          D3D12_VIDEO_ENCODER_SUPPORT_FLAG_RECONSTRUCTED_FRAMES_REQUIRE_TEXTURE_ARRAYS);
  require(texture.is_reference_only() && texture.desc.Format == format_ &&
              texture.size().contains(size) && (!arrays || texture.desc.DepthOrArraySize > 1),
          "a reference has its flag, the format and size, and an array where that is required");
  return {&texture, subresource};
}

PictureRef Encoder::read_picture(const Place& input, Size resolution) const {
  const auto& [texture, first] = input;
  const bool deep = format_ == DXGI_FORMAT_P010;
  auto picture =
      std::make_shared<Picture>(Picture{state_->coded_size(resolution), deep ? 10 : 8, {}});
  for (int component = 0; component < 3; ++component) {
    const int shift = component > 0 ? 1 : 0;
    const Bytes& plane = texture->contents[texture->planes_from(first)[shift]];
    for (int y = 0; y < picture->size.height >> shift; ++y) {
      const size_t row =
          size_t{1} * std::min(y, (resolution.height >> shift) - 1) * texture->desc.Width;
      for (int x = 0; x < picture->size.width >> shift; ++x) {
        const size_t index =
            row + (std::min(x, (resolution.width >> shift) - 1) << shift) + component / 2;
        picture->planes[component].push_back(
            deep ? (plane[2 * index] | plane[2 * index + 1] << 8) >> 6 : plane[index]);
      }
    }
  }
  if (is_due("garble")) std::ranges::reverse(picture->planes[1]);
  return picture;
}

void Encoder::record(CommandList& list, const EncoderHeap& heap, const CodecState::Arguments& input,
                     const D3D12_VIDEO_ENCODER_ENCODEFRAME_OUTPUT_ARGUMENTS& output, bool newer) {
  constexpr auto kRead = D3D12_RESOURCE_STATE_VIDEO_ENCODE_READ;
  constexpr auto kWrite = D3D12_RESOURCE_STATE_VIDEO_ENCODE_WRITE;
  const Size size = size_of(input.SequenceControlDesc.PictureTargetResolution);
  require(heap.codec == codec_ && heap.resolution == size && (heap.newer || !newer),
          "the heap suits the frame and the call");
  const std::optional<Rate> rate_before = rate_;
  const Rate rate = check_sequence(input);
  PictureJob job = state_->describe(input, newer);
  const int qp_unit = codec_ == kAv1 ? 64 : kQpMapUnit;
  require(std::ssize(job.qp_offsets) ==
              (has_qp_maps_ ? divide_up(size.width, qp_unit) * divide_up(size.height, qp_unit) : 0),
          "a QP map comes with its flag, and has a value for each region");

  const Place source{&list.use(input.pInputFrame, input.InputFrameSubresource, kRead),
                     input.InputFrameSubresource};
  require(source.first->desc.Format == format_ && source.first->size() == size &&
              !source.first->is_reference_only(),
          "the input has the format and size, and is no reference");
  std::vector<Place> references;
  const D3D12_VIDEO_ENCODE_REFERENCE_FRAMES& given = input.PictureControlDesc.ReferenceFrames;
  references.reserve(given.NumTexture2Ds);
  for (UINT index = 0; index < given.NumTexture2Ds; ++index) {
    references.push_back(use_reference(list, given.ppTexture2Ds[index],
                                       given.pSubresources ? given.pSubresources[index] : 0, kRead,
                                       size));
  }
  Place reconstructed{};
  if (has(input.PictureControlDesc.Flags,
          D3D12_VIDEO_ENCODER_PICTURE_CONTROL_FLAG_USED_AS_REFERENCE_PICTURE)) {
    reconstructed =
        use_reference(list, output.ReconstructedPicture.pReconstructedPicture,
                      output.ReconstructedPicture.ReconstructedPictureSubresource, kWrite, size);
  }
  Resource& bits = list.use(output.Bitstream.pBuffer, 0, kWrite);
  Resource& opaque = list.use(output.EncoderOutputMetadata.pBuffer, 0, kWrite);
  const UINT64 start = output.Bitstream.FrameStartOffset;
  const UINT64 region = output.EncoderOutputMetadata.Offset;
  require(start % kOutputAlignment == 0 && region % kMetadataAlignment == 0 &&
              region + kMetadataSize <= opaque.desc.Width,
          "offsets are aligned, and the metadata has room");

  const auto metadata =
      std::make_shared<Metadata>(Metadata{this, codec_, size, input.OptionalMetadata, newer});
  if (rate_before && !rate.is_promised_after(*rate_before))
    metadata->errors = D3D12_VIDEO_ENCODER_ENCODE_ERROR_FLAG_RECONFIGURATION_REQUEST_NOT_SUPPORTED;
  list.record([=, this, &bits, &opaque] {
    if (is_due("remove")) return device->remove();
    if (is_due("crash")) crash();
    const PictureRef picture = read_picture(source, size);
    std::vector<Resource::Reference> held;
    for (const auto& [texture, subresource] : references) {
      require(texture->references.contains(subresource), "a reference has been written");
      held.push_back(texture->references[subresource]);
    }
    const int qp = rate.next_qp(steering_, job.type);
    const Coded coded = job.code(picture, held, qp);
    if (reconstructed.first)
      reconstructed.first->references[reconstructed.second] = {picture, job.poc, job.number};
    size_t end = start;
    size_t written = 0;
    for (size_t part = 0; part < coded.parts.size(); ++part) {
      Bytes padded(padding_of(part), 0xEE);
      append(padded, coded.parts[part]);
      written += coded.parts[part].size();
      require(end + padded.size() <= bits.desc.Width, "the output has room");
      end = std::ranges::copy(padded, bits.contents[0].data() + end).out - bits.contents[0].data();
    }
    steering_.spent(end - start);
    metadata->measure(*picture, coded, qp, job.qp_offsets, qp_unit);
    options().trace("encode newer=" + std::to_string(newer) + " qp=" + std::to_string(qp) +
                    " flags=" + std::to_string(input.SequenceControlDesc.Flags) + " map=" +
                    (job.qp_offsets.empty() ? "none" : std::to_string(job.qp_offsets[0])) +
                    " headers=" + std::to_string(input.CurrentFrameBitstreamMetadataSize) +
                    " bytes=" + std::to_string(written) + " region=" + std::to_string(region) +
                    " input=" + std::to_string(reinterpret_cast<uintptr_t>(input.pInputFrame)));

    const std::scoped_lock lock(world().mutex);
    std::erase_if(opaque.metadata, [&](const auto& other) {
      const bool overlaps =
          other.first < region + kMetadataSize && region < other.first + kMetadataSize;
      require(!overlaps || other.second->readers == 0,
              "a region is not written while it is resolved");
      return overlaps;
    });
    metadata->written = opaque.writes;
    opaque.metadata[region] = metadata;
  });
}

}  // namespace simulator::d3d12
