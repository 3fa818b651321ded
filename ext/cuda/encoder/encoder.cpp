#include "encoder.h"

#include <cinttypes>

#include "access_unit.h"
#include "immediate_coder.h"
#include "rate_settings.h"
#include "source_filter.h"
#include "window_coder.h"

namespace gstgpu::cudaenc {
namespace {

// A frame is needed until its picture is collected, which may be later than those of the next few
// frames, and until the temporal filter has read it.
size_t held_frames_of(const StreamSetup& setup) {
  return setup.pacing.capacity + (setup.looks_ahead() ? kMaxFilterDistance : 0);
}

std::unique_ptr<Coder> coder_for(CoderContext& context) {
  if (context.setup.looks_ahead()) return std::make_unique<WindowCoder>(context);
  return std::make_unique<ImmediateCoder>(context);
}

std::string to_string(const Effort& effort, bool is_h265) {
  const Tools& tools = effort.tools;
  const auto number = [](const char* name, int value) {
    return name + (" " + std::to_string(value));
  };
  const std::string search = number("search rounds", tools.search_rounds) +
                             number(", refinement passes", effort.refine_passes);
  if (is_h265) {
    return search + number(", searched motions", tools.tree.searched_motions) +
           number(", explorations", tools.tree.explorations) +
           number(", region width", tools.tree.region_width) +
           number(", smallest inter CU", 1 << tools.tree.min_log2_cu) +
           (effort.intra ? ", intra" : "");
  }
  return search + number(", sweeps", effort.sweeps) +
         number(", mode decision passes", effort.decision_passes) +
         number(", explorations", tools.explorations) +
         (tools.min_bits_to_split > 0 ? ", partitions" : "") +
         (tools.transform_decision ? ", transform decision" : "") +
         (tools.i4x4 ? ", Intra 4x4" : "");
}

}  // namespace

Encoder::Encoder(Queues& queues, const StreamSetup& setup, unsigned session, Log log)
    : log_(log),
      context_(queues, setup, session, held_frames_of(setup)),
      coder_(coder_for(context_)) {
  const Arenas sizes = lay_out(nullptr, nullptr);
  device_bytes_ = sizes.device.size();
  host_bytes_ = sizes.host.size();
  log_setup();
  log_rate();
}

Arenas Encoder::lay_out(uint8_t* device, uint8_t* host) {
  const StreamSetup& setup = context_.setup;
  const GopStructure& gop = setup.sequence.gop;
  const size_t b_frames = gop.b_frames;
  const bool filters = setup.propagates() && !setup.plan.settings.intra_refresh;
  Arenas memory{Arena(device), Arena(host)};
  context_.frames.allocate(memory, setup.looks_ahead(), setup.seq.bit_depth);
  context_.buffers.allocate(
      memory, setup.seq,
      {.slots = setup.pacing.capacity,
       .anchors = Dpb::anchors_needed(gop),
       .b_pictures =
           kBQueues * (context_.measures() ? b_frames : (size_t{1} << gop.pyramid_levels) - 1),
       .b_batch = kBQueues * std::min<size_t>(b_frames, Batch::kMaxPictures),
       .filtered_neighbours = filters ? static_cast<size_t>(setup.preset.filtered_neighbours) : 0,
       .shares_entropy = setup.looks_ahead()});
  return memory;
}

void Encoder::use_memory(uint8_t* device, uint8_t* host) {
  lay_out(device, host);
}

void Encoder::log_setup() const {
  const StreamSetup& setup = context_.setup;
  const Preset& preset = setup.preset;
  GPU_INFO(
      log_, "Preset p%d: %s; %s", setup.plan.settings.preset,
      std::visit([](const auto& own) { return gstgpu::to_string(own); }, setup.headers).c_str(),
      gstgpu::to_string(setup.sequence.gop).c_str());
  GPU_DEBUG(
      log_, "I- and P-pictures: %s",
      to_string(setup.looks_ahead() ? preset.anchor : preset.immediate, setup.seq.is_h265).c_str());
  if (setup.sequence.gop.b_frames > 0)
    GPU_DEBUG(log_, "B-pictures: %s", to_string(preset.b_picture, setup.seq.is_h265).c_str());
  GPU_INFO(log_,
           "Memory for %dx%d macroblocks and %u pictures in flight: %zu KiB on the device, %zu KiB "
           "page-locked",
           setup.seq.mb_width, setup.seq.mb_height, setup.pacing.capacity, device_bytes_ / 1024,
           host_bytes_ / 1024);
}

void Encoder::log_rate() const {
  const RateLimits limits = rate_limits_of(context_.setup, false);
  GPU_DEBUG(log_,
            "Rate control: quality %d, QP limits %d to %d, target %" PRId64 " and peak %" PRId64
            " bits a frame, VBV %" PRId64 " bits (0 = no limit), filler %s",
            limits.quality, limits.qp_min, limits.qp_max, limits.target, limits.peak,
            limits.vbv_size, limits.cbr ? "on" : "off");
}

void Encoder::set_rate(const encoder::Rate& rate) {
  context_.setup.plan.settings.rate = rate;
  log_rate();
}

unsigned Encoder::take(Coder::Progress progress) {
  const std::scoped_lock lock(mutex_);
  std::ranges::move(progress.launched, std::back_inserter(launched_));
  return progress.ready;
}

unsigned Encoder::submit(const InputFrame& input, bool force_idr,
                         std::span<const int8_t> roi_offsets) {
  context_.frames.import(submitted_, input, roi_offsets, context_.setup.macroblocks_per_side());
  return take(coder_->push(submitted_++, force_idr));
}

unsigned Encoder::flush() {
  return take(coder_->flush());
}

void Encoder::code_entropy_alone(LaunchedPicture& launched) {
  GPU_DEBUG(log_, "Picture %" PRIu64 " is too large for a batch, and is entropy coded again",
            uint64_t{launched.planned.id});
  launched.picture.entropy = context_.buffers.full_entropy;
  launched.picture.slot.host.words = context_.buffers.full_words;
  {
    const std::scoped_lock lock(context_.entropy_mutex);
    BatchLauncher(context_.queues, Queue::Entropy, launched.common, {&launched.picture, 1})
        .code_entropy();
    launched.done = context_.queues.signal(Queue::Entropy);
  }
  launched.done.wait();
}

encoder::EncodedPicture Encoder::collect() {
  std::unique_lock lock(mutex_);
  LaunchedPicture launched = std::move(launched_.at(0));
  launched_.pop_front();
  lock.unlock();
  launched.done.wait();

  const Job job = job_of(launched.common, launched.picture);
  if (job.pic.is_planned && !had_room(job)) code_entropy_alone(launched);
  const PlannedPicture& planned = launched.planned;
  write_access_unit(context_.setup, planned, job, units_);
  const PictureResult& result = *job.slot.host.result;
  const bool scene_change = result.intra && planned.type != PictureType::Idr;
  if (scene_change)
    GPU_DEBUG(log_, "Picture %" PRIu64 " is a scene change, coded as an I-picture",
              uint64_t{planned.id});
  encoder::EncodedPicture coded{planned.id, scene_change ? PictureType::I : planned.type, units_,
                                result.qp};
  coded.overshoots = coder_->account(launched, 8 * std::ssize(units_));
  if (context_.measures()) {
    std::promise<encoder::PictureStatistics> details;
    details.set_value(details_of(job, context_.setup.plan.settings.statistics));
    coded.details = details.get_future();
  }
  return coded;
}

}  // namespace gstgpu::cudaenc
