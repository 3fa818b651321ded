#include "host_encoder.h"

#include "ext/cuda/encoder/kernel/layout.h"
#include "ext/cuda/encoder/offer.h"

namespace gstgpu::test {
namespace {

encoder::Configuration configuration_of(Size size, encoder::Settings settings,
                                        const std::string& profile, const HostOptions& options) {
  if (options.measures) settings.statistics |= encoder::kPsnr;
  encoder::Warnings warnings;
  return encoder::negotiate(
      cudaenc::constant_offer(), settings,
      CapsRef(gst_caps_from_string(("video/x-raw," + nv12_fields(size, options.fps)).c_str()))
          .get(),
      CapsRef(gst_caps_from_string(caps_of_profile(profile).c_str())).get(), std::nullopt,
      warnings);
}

cudaenc::StreamSetup setup_of(const encoder::Configuration& configuration) {
  encoder::Warnings warnings;
  return {configuration.plan, configuration.device, configuration.plan.size, warnings};
}

Bytes reconstruction_of(const cudaenc::Job& job) {
  const cudaenc::PictureLayout& layout = job.seq.layout;
  Bytes bytes;
  for (int plane = 0; plane < 3; ++plane) {
    const int shift = plane == 0 ? 0 : 1;
    for (int y = 0; y < job.seq.height >> shift; ++y) {
      for (int x = 0; x < job.seq.width >> shift; ++x) {
        const int sample =
            job.seq.is_h265
                ? job.recon.wide[job.seq.wide.origin_of(plane) + y * job.seq.wide.pitch() + x]
                : job.recon.samples[layout.origin_of(plane) + y * layout.luma.pitch + x];
        bytes.push_back(sample);
        if (job.seq.bit_depth > 8) bytes.push_back(sample >> 8);
      }
    }
  }
  return bytes;
}

}  // namespace

std::string caps_of_profile(const std::string& profile) {
  return profile.starts_with("video/") ? profile : "video/x-h264,profile=" + profile;
}

std::string nv12_fields(Size size, int fps) {
  return "format=NV12,framerate=" + std::to_string(fps) + "/1,width=" + std::to_string(size.width) +
         ",height=" + std::to_string(size.height);
}

encoder::Settings constant_qp(unsigned qp) {
  return {.rate = {.mode = encoder::RateControl::ConstantQp, .quality = qp}};
}

encoder::Settings with_delay(encoder::Settings settings) {
  settings.b_frames = settings.lookahead = encoder::kAutomatic;
  return settings;
}

HostEncoder::HostEncoder(Size size, const encoder::Settings& settings, const std::string& profile,
                         const HostOptions& options)
    : options_(options),
      configuration_(configuration_of(size, settings, profile, options)),
      queues_([this](const cudaenc::Launch& launch) { observe(launch); }),
      encoder_(queues_, setup_of(configuration_)) {
  Page page{};
  std::ranges::fill(page.bytes, options.fill);
  device_.assign(encoder_.device_bytes() / sizeof(page), page);
  host_.assign(encoder_.host_bytes() / sizeof(page), page);
  encoder_.use_memory(reinterpret_cast<uint8_t*>(device_.data()),
                      reinterpret_cast<uint8_t*>(host_.data()));
  if (!encoder::has_cbr_buffer(configuration_.plan, configuration_.device)) return;
  hrd_clock_.emplace(configuration_.plan, setup().pacing.reorder_depth);
  cbr_buffer_.emplace(configuration_.plan);
}

void HostEncoder::observe(const cudaenc::Launch& launch) {
  using enum cudaenc::Kernel;
  if (launch.kernel == import_frame)
    ids_[static_cast<const cudaenc::ImportTasks*>(launch.argument)->tasks[0].frame.samples] =
        imported_++;
  const bool encodes = launch.kernel == encode_inter || launch.kernel == encode_inter_cus;
  const bool reconstructs = launch.kernel == deblock || launch.kernel == store_picture;
  if (!encodes && !reconstructs && launch.kernel != derive_info && launch.kernel != derive_qps &&
      launch.kernel != export_slices)
    return;
  for (int row = 0; row < launch.rows; ++row) {
    const cudaenc::Job job = static_cast<const cudaenc::Batch*>(launch.argument)->job(row);
    HostFrame& frame = frames.at(ids_[job.frame.samples]);
    const int macroblocks = job.seq.macroblocks();
    if (encodes) {
      frame.encodes += job.slot.state->needs_coding && job.pass.trials_left == 0 ? 1 : 0;
    } else if (launch.kernel == derive_info) {
      frame.has_fade = job.refs.has_fade;
      frame.macroblocks.assign(job.slot.macroblocks, job.slot.macroblocks + macroblocks);
      const cudaenc::MbMotion* motion = job.motion(cudaenc::kFinalField);
      frame.motion.assign(motion, motion + macroblocks);
    } else if (launch.kernel == derive_qps) {
      frame.has_fade = job.refs.has_fade;
      frame.ctus.assign(job.slot.ctus, job.slot.ctus + cudaenc::ctu_grid_of(job.seq).size());
    } else if (reconstructs) {
      frame.reconstruction = reconstruction_of(job);
    } else {
      ++frame.entropy_codings;
      frame.first_slice = job.slot.host.slices[0];
    }
  }
}

void HostEncoder::collect() {
  ASSERT_GT(ready_, units.size()) << "the pictures in flight are at their limit, and none is ready";
  const encoder::EncodedPicture picture = encoder_.collect();
  units.emplace_back(picture.data.begin(), picture.data.end());
  frames.at(picture.id).qp = picture.qp;
  frames.at(picture.id).overshoots = picture.overshoots;
  types.at(picture.id) = "KIPB"[static_cast<int>(picture.type)];

  const size_t aud_size = setup().seq.is_h265 ? 7 : 6;
  size_t bytes = picture.data.size() + (setup().plan.settings.aud ? aud_size : 0);
  if (hrd_clock_ && cbr_buffer_) {
    const encoder::CbrBuffer::Additions added = cbr_buffer_->prepare(
        hrd_clock_->take(in_flight_.at(picture.id).output_time), picture.type == PictureType::Idr);
    bytes = std::max(bytes + added.timing_sei.size(), added.min_size);
    cbr_underflows_ += cbr_buffer_->remove(bytes) ? 0 : 1;
  }
  kbits.push_back(0.008 * static_cast<double>(bytes));
  in_flight_.erase(picture.id);
}

void HostEncoder::encode(ByteSpan nv12, std::span<const int8_t> qp_offsets, bool force_idr) {
  if (in_flight_.size() == setup().pacing.capacity) collect();
  Input& input = in_flight_[frames.size()];
  const bool is_deep = setup().seq.bit_depth > 8;
  input = {is_deep ? deepened(nv12) : Bytes(nv12.begin(), nv12.end()),
           hrd_clock_ ? hrd_clock_->add_input(rate()) : 0};
  frames.emplace_back();
  types += '?';
  const auto [width, height] = configuration_.plan.size;
  const uint8_t* luma = input.samples.data();
  const int pitch = is_deep ? 2 * width : width;
  ready_ += encoder_.submit(
      {{luma, luma + ptrdiff_t{pitch} * height}, {pitch, pitch}, width, height, nullptr}, force_idr,
      qp_offsets);
  while (!options_.collects_late && units.size() < ready_) collect();
}

void HostEncoder::flush() {
  ready_ += encoder_.flush();
  while (units.size() < ready_) collect();
}

void HostEncoder::encode(const Scene& scene, int count) {
  for (int number = 0; number < count; ++number) encode(scene.frame(number));
}

testing::AssertionResult HostEncoder::never_underflows() const {
  const double size = rate().buffer_size();
  double fullness = size;
  for (size_t i = 0; i < kbits.size(); ++i) {
    fullness -= kbits[i];
    if (fullness < 0)
      return testing::AssertionFailure() << -fullness << " kbit are missing at picture " << i;
    fullness = std::min(fullness + 1.0 * rate().max_bitrate / options_.fps, size);
  }
  if (cbr_underflows_ == 0) return testing::AssertionSuccess();
  return testing::AssertionFailure() << cbr_underflows_ << " pictures underflow the HRD's buffer";
}

CodedStream HostEncoder::stream() const {
  CodedStream stream;
  for (const Bytes& unit : units) {
    stream.caps.emplace_back(gst_caps_new_empty_simple(media_type_of(setup().plan.codec)));
    stream.buffers.emplace_back(gst_buffer_new_memdup(unit.data(), unit.size()));
  }
  return stream;
}

testing::AssertionResult HostEncoder::is_exact(const char* decoder, size_t first) const {
  const Played played = play(stream(), decoder);
  if (played.frames.size() != frames.size())
    return testing::AssertionFailure() << played.frames.size() << " frames of " << frames.size();
  for (size_t i = first; i < units.size(); ++i) {
    if (planar_bytes(*played.frames[i]) != frames[i].reconstruction)
      return testing::AssertionFailure() << "the decoder differs in frame " << i;
  }
  return testing::AssertionSuccess();
}

void encode_eventful(HostEncoder& encoder, Scene scene, int frames) {
  for (int number = 0; number < frames; ++number) {
    scene.seed += number == frames - 3 ? 1 : 0;
    encoder.encode(faded(scene.frame(number), std::min(0.5 + number / 12.0, 1.0)));
  }
  encoder.flush();
}

}  // namespace gstgpu::test
