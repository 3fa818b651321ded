#include "video_encoder.h"

#include <algorithm>
#include <utility>

#include "gst/gpu/core/error.h"
#include "gst/gpu/d3d/adapter.h"
#include "gst/gpu/headers/units.h"

namespace gstgpu::d3d12 {
namespace {

Com<ID3D12VideoDevice3> video_device_of(const Device& device) {
  Com<ID3D12VideoDevice3> video;
  device.check(device->QueryInterface(IID_PPV_ARGS(&video)), "find D3D12's video encoding");
  return video;
}

}  // namespace

VideoEncoder::VideoEncoder(const Device& device, const encoder::Plan& plan,
                           const encoder::CodecCapabilities& capabilities, Resolve resolve,
                           unsigned slots, encoder::Warnings& warnings, Log log)
    : device_(device),
      block_size_(capabilities.block_size),
      setup_(video_device_of(device), plan, capabilities, warnings, log),
      parameter_sets_(setup_.syntax->parameter_sets()),
      reconfiguration_(find_reconfiguration()) {
  log_choices();
  const D3D12_VIDEO_ENCODER_DESC desc{.EncodeCodec = setup_.profile.api_codec,
                                      .EncodeProfile = setup_.profile.desc(),
                                      .InputFormat = setup_.profile.format,
                                      .CodecConfiguration = setup_.syntax->configuration};
  device_.check(setup_.video->CreateVideoEncoder(&desc, IID_PPV_ARGS(&encoder_)),
                "create a D3D12 encoder; the GPU may be at its limit of sessions");
  resolver_ = Resolver::create(device_, setup_, encoder_.Get(), resolve, slots, warnings);
  create_heap();
  create_dpb();
}

// Intel's driver follows a new rate without reporting that it can. The flag that announces a change
// is allowed only where that is reported.
VideoEncoder::Reconfiguration VideoEncoder::find_reconfiguration() const {
  if (setup_.offers(D3D12_VIDEO_ENCODER_SUPPORT_FLAG_RATE_CONTROL_RECONFIGURATION_AVAILABLE))
    return Reconfiguration::Announced;
  constexpr uint32_t kIntel = 0x8086;
  const bool is_intel = std::ranges::any_of(d3d::all_adapters(), [&](const d3d::Adapter& adapter) {
    return adapter.luid == device_.luid() && adapter.vendor == kIntel;
  });
  return is_intel ? Reconfiguration::Unannounced : Reconfiguration::None;
}

void VideoEncoder::log_choices() const {
  const Log log = setup_.log;
  GPU_INFO(log, "Sequence: %s", to_string(setup_.sequence).c_str());
  GPU_INFO(log, "Textures %s, %u slices in subregion layout %d, intra refresh cycle %u, QP maps %s",
           to_string(setup_.size).c_str(), setup_.plan.settings.slices, setup_.syntax->layout_mode,
           setup_.intra_refresh.IntraRefreshDuration,
           setup_.takes_qp_maps() ? "available" : "unavailable");
  GPU_INFO(log, "Rate control: %s", setup_.rate->text().c_str());
  for (const char* quirk : setup_.limits.quirks) GPU_INFO(log, "Quirk: %s", quirk);
  if (reconfiguration_ == Reconfiguration::Unannounced)
    GPU_INFO(log, "Quirk: Intel's driver takes a new rate although it does not report that");
}

void VideoEncoder::create_heap() {
  const Resolution size = resolution_of(setup_.size);
  const VideoProfile& profile = setup_.profile;
  VideoLevel level(profile.codec, setup_.sequence.level, setup_.sequence.high_tier);
  const char* action = "create a D3D12 encoder's heap";
  GPU_INFO(setup_.log, "Encoding with %s",
           resolver_->needs_encode_frame1() ? "EncodeFrame1" : "EncodeFrame");
  if (!resolver_->needs_encode_frame1()) {
    const D3D12_VIDEO_ENCODER_HEAP_DESC desc{
        0, {}, profile.api_codec, profile.desc(), level.desc(), 1, &size};
    return device_.check(setup_.video->CreateVideoEncoderHeap(&desc, IID_PPV_ARGS(&heap_)), action);
  }
  const D3D12_VIDEO_ENCODER_HEAP_DESC1 desc{
      0, {}, profile.api_codec, profile.desc(), level.desc(), 1, &size};
  const auto device4 = as<ID3D12VideoDevice4>(device_.get());
  device_.check(
      device4 ? device4->CreateVideoEncoderHeap1(&desc, IID_PPV_ARGS(&heap1_)) : E_NOINTERFACE,
      action);
}

void VideoEncoder::create_dpb() {
  if (setup_.syntax->max_dpb_size == 0) return;
  const unsigned count = setup_.syntax->max_dpb_size + 1;
  const bool in_array =
      setup_.offers(D3D12_VIDEO_ENCODER_SUPPORT_FLAG_RECONSTRUCTED_FRAMES_REQUIRE_TEXTURE_ARRAYS);
  GPU_DEBUG(setup_.log, "The DPB is %u %s", count,
            in_array ? "slices of a texture array" : "separate textures");
  Com<ID3D12Resource> resource;
  for (unsigned index = 0; index < count; ++index) {
    if (!in_array || index == 0) {
      resource = device_.create_texture(setup_.profile.format, setup_.size,
                                        D3D12_RESOURCE_FLAG_VIDEO_ENCODE_REFERENCE_ONLY |
                                            D3D12_RESOURCE_FLAG_DENY_SHADER_RESOURCE,
                                        in_array ? count : 1);
    }
    dpb_.emplace_back(d3d::Texture{resource, in_array ? index : 0}, -1);
  }
}

bool VideoEncoder::change_rate(const encoder::Rate& rate, encoder::Warnings& warnings) {
  if (reconfiguration_ == Reconfiguration::None) {
    GPU_INFO(setup_.log,
             "The new rate needs a new session: the driver cannot reconfigure its rate control");
    return false;
  }
  if (!setup_.change_rate(rate, warnings)) return false;
  rate_has_changed_ = has_started_;
  return true;
}

std::vector<int16_t> VideoEncoder::qp_map_of(const std::vector<int8_t>& offsets) const {
  if (!sends_qp_maps_) return {};
  const int unit = static_cast<int>(setup_.resolution_limits.QPMapRegionPixelsSize);
  const size_t columns = divide_up(setup_.size.width, unit);
  std::vector<int16_t> map(columns * divide_up(setup_.size.height, unit));
  if (offsets.empty()) return map;
  const Size picture = setup_.sequence.size;
  const int scale = encoder::qp_scale_of(setup_.profile.codec);
  // A region takes the strongest offset of the blocks that it touches.
  const int step = std::min(unit, block_size_);
  for (int y = 0; y < picture.height; y += step) {
    for (int x = 0; x < picture.width; x += step) {
      const int offset =
          scale *
          offsets.at(y / block_size_ * divide_up(picture.width, block_size_) + x / block_size_);
      int16_t& value = map[y / unit * columns + x / unit];
      if (std::abs(offset) > std::abs(value)) value = static_cast<int16_t>(offset);
    }
  }
  if (setup_.profile.codec == Codec::H265) {
    // This is the range of CuQpDeltaVal (7.4.9.14).
    const int limit = 26 + 3 * (setup_.sequence.depth - 8);
    for (int16_t& value : map)
      value = static_cast<int16_t>(std::clamp<int>(value, -limit, limit - 1));
  }
  return map;
}

D3D12_VIDEO_ENCODER_SEQUENCE_CONTROL_DESC VideoEncoder::sequence_control(
    const PlannedPicture& picture) {
  const Syntax& syntax = *setup_.syntax;
  D3D12_VIDEO_ENCODER_SEQUENCE_CONTROL_DESC control{{},
                                                    setup_.intra_refresh,
                                                    setup_.rate->desc(),
                                                    resolution_of(setup_.size),
                                                    syntax.layout_mode,
                                                    syntax.layout,
                                                    syntax.gop};
  has_started_ = true;
  if (!sends_qp_maps_)
    control.RateControl.Flags &= ~D3D12_VIDEO_ENCODER_RATE_CONTROL_FLAG_ENABLE_DELTA_QP;
  if (std::exchange(rate_has_changed_, false) && reconfiguration_ == Reconfiguration::Announced)
    control.Flags |= D3D12_VIDEO_ENCODER_SEQUENCE_CONTROL_FLAG_RATE_CONTROL_CHANGE;
  if (setup_.refresh_schedule().index_in_cycle(picture))
    control.Flags |= D3D12_VIDEO_ENCODER_SEQUENCE_CONTROL_FLAG_REQUEST_INTRA_REFRESH;
  return control;
}

// Returns CurrentFrameBitstreamMetadataSize, which rate control takes out of the picture's budget.
UINT VideoEncoder::header_size_of(const Job& job, const PictureSyntax& syntax) const {
  const Codec codec = setup_.profile.codec;
  const IntraRefresh refresh = setup_.refresh_schedule();
  const bool starts_refresh = refresh.index_in_cycle(job.planned) == 0;
  size_t size = job.added.always + syntax.header_size;
  if (job.planned.type == PictureType::Idr || starts_refresh)
    size += job.added.at_gop_start + (job.added.parameter_sets ? parameter_sets_.size() : 0);
  if (starts_refresh && codec != Codec::Av1)
    size += recovery_point_sei(codec, refresh.frames - 1).size();
  return static_cast<UINT>(size);
}

const d3d::Texture& VideoEncoder::texture_of(const DpbPicture& picture) const {
  return std::ranges::find(dpb_, picture.poc, [](const auto& one) { return one.second; })->first;
}

const d3d::Texture& VideoEncoder::assign_texture(const PlannedPicture& picture,
                                                 const DpbPictures& references) {
  for (auto& [texture, poc] : dpb_) {
    if (std::ranges::count(references, poc, &DpbPicture::poc) == 0) poc = -1;
  }
  auto& free = *std::ranges::find(dpb_, -1, [](const auto& one) { return one.second; });
  free.second = picture.poc;
  return free.first;
}

std::unique_ptr<PictureSyntax> VideoEncoder::record(ID3D12VideoEncodeCommandList2* list,
                                                    const Job& job) {
  const PlannedPicture& planned = job.planned;
  // Few streams have QP maps, so the others stay off that path of the driver.
  if (!has_started_) sends_qp_maps_ = !job.qp_offsets.empty() && setup_.takes_qp_maps();
  auto syntax = setup_.syntax->describe(
      planned, {static_cast<int>(setup_.rate->qp_of(planned.type)), qp_map_of(job.qp_offsets)});

  d3d::Transitions transitions;
  std::vector<ID3D12Resource*> textures;
  std::vector<UINT> subresources;
  for (const DpbPicture& reference : syntax->dpb) {
    const d3d::Texture& texture = texture_of(reference);
    textures.push_back(texture.resource.Get());
    subresources.push_back(texture.subresource());
    transitions.add(texture, D3D12_RESOURCE_STATE_VIDEO_ENCODE_READ);
  }
  const bool in_array =
      setup_.offers(D3D12_VIDEO_ENCODER_SUPPORT_FLAG_RECONSTRUCTED_FRAMES_REQUIRE_TEXTURE_ARRAYS);
  const D3D12_VIDEO_ENCODE_REFERENCE_FRAMES references{static_cast<UINT>(textures.size()),
                                                       textures.data(),
                                                       in_array ? subresources.data() : nullptr};

  D3D12_VIDEO_ENCODER_PICTURE_CONTROL_FLAGS flags{};
  D3D12_VIDEO_ENCODER_RECONSTRUCTED_PICTURE reconstructed{};
  if (planned.is_reference && !dpb_.empty()) {
    const d3d::Texture& texture = assign_texture(planned, syntax->dpb);
    flags = D3D12_VIDEO_ENCODER_PICTURE_CONTROL_FLAG_USED_AS_REFERENCE_PICTURE;
    reconstructed = {texture.resource.Get(), texture.subresource()};
    transitions.add(texture, D3D12_RESOURCE_STATE_VIDEO_ENCODE_WRITE);
  }
  const auto metadata = resolver_->region_of(job.slot);
  transitions.add(job.input, D3D12_RESOURCE_STATE_VIDEO_ENCODE_READ);
  transitions.add(job.bitstream, D3D12_RESOURCE_STATE_VIDEO_ENCODE_WRITE);
  transitions.add(metadata.pBuffer, D3D12_RESOURCE_STATE_VIDEO_ENCODE_WRITE);

  const auto sequence = sequence_control(planned);
  const UINT refresh_index = setup_.refresh_schedule().index_in_cycle(planned).value_or(0);
  const UINT header_bytes = header_size_of(job, *syntax);
  ID3D12Resource* input = job.input.resource.Get();
  transitions.around(list, [&] {
    if (heap1_) {
      const D3D12_VIDEO_ENCODER_ENCODEFRAME_INPUT_ARGUMENTS1 in{
          sequence,     {refresh_index, flags, syntax->data1, references},
          input,        job.input.subresource(),
          header_bytes, resolver_->needs().optional};
      const D3D12_VIDEO_ENCODER_ENCODEFRAME_OUTPUT_ARGUMENTS1 out{
          {.FrameOutputBuffer = {job.bitstream}}, reconstructed, metadata};
      list4_of(list)->EncodeFrame1(encoder_.Get(), heap1_.Get(), &in, &out);
    } else {
      const D3D12_VIDEO_ENCODER_ENCODEFRAME_INPUT_ARGUMENTS in{
          sequence,
          {refresh_index, flags, syntax->data, references},
          input,
          job.input.subresource(),
          header_bytes};
      const D3D12_VIDEO_ENCODER_ENCODEFRAME_OUTPUT_ARGUMENTS out{
          {job.bitstream}, reconstructed, metadata};
      list->EncodeFrame(encoder_.Get(), heap_.Get(), &in, &out);
    }
  });
  resolver_->record(list, job.slot);
  return syntax;
}

}  // namespace gstgpu::d3d12
