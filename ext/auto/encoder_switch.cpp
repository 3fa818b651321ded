#include "encoder_switch.h"

#include <algorithm>

#include "findings.h"
#include "gst/gpu/core/bus.h"

namespace gstgpu {
namespace {

InputFormat typical_input() {
  return InputFormat(
      CapsRef(gst_caps_from_string("video/x-raw,format=NV12,width=1920,height=1080")));
}

bool is_lossless(const EncoderProperties& properties) {
  return properties.settings.tune == encoder::Tune::Lossless;
}

// An encoder that meets one of these refuses a frame before it codes it, so no frame is lost when
// another takes over.
bool allows_takeover(Cause cause) {
  return cause == Cause::OutOfMemory || cause == Cause::Busy || cause == Cause::Settings;
}

}  // namespace

EncoderSwitch::EncoderSwitch(GstElement* bin, GstPad* sink, GstPad* source)
    : bin_(bin),
      sink_(sink),
      source_(source),
      log_(bin),
      input_(typical_input()),
      usable_input_(input_template_caps()) {}

bool EncoderSwitch::start() {
  close();
  choice_ = std::make_unique<EncoderChoice>();
  totals_.reset();
  trial_.set_flushing(false);

  // The real choice needs the input's caps. Until they come, the likely encoder decides which kind
  // of memory upstream is asked for.
  const CapsRef downstream(gst_pad_peer_query_caps(source_, nullptr));
  const EncoderProperties wanted = properties();
  const auto attempts = [&] {
    return choice_->attempts(input_, downstream.get(), is_lossless(wanted), std::nullopt);
  };
  std::vector<Attempt> left = attempts();
  const auto likely = std::ranges::find_if(
      left, [](const Attempt& attempt) { return attempt.candidate->seems_usable(); });
  if (likely != left.end() && wanted.device < 0) {
    left.erase(left.begin(), likely);
  } else {
    // An open encoder shares the context of its device, which a decoder that starts later adopts.
    // One that does not open says why.
    for (; !left.empty(); left = attempts()) {
      const std::optional<Rejection> rejection = open_chain(left.front(), downstream.get());
      set_chain(nullptr);
      if (!rejection) break;
      reject(left.front(), *rejection);
    }
  }
  if (left.empty()) {
    post_failure(downstream.get());
    return false;
  }
  const EncoderCandidate& expected = *left.front().candidate;
  GPU_INFO(log_, "expecting to use %s", expected.factory.c_str());
  CapsRef usable = usable_input(choice_->candidates(), expected);
  const std::scoped_lock lock(mutex_);
  usable_input_ = std::move(usable);
  name_ = expected.factory;
  return true;
}

void EncoderSwitch::stop() {
  if (chain_) gst_element_set_state(chain_->bin(), GST_STATE_READY);
}

void EncoderSwitch::close() {
  // The chain points into the choice, so no other thread may be using it when that goes.
  const std::scoped_lock updating(update_mutex_);
  set_chain(nullptr);
  times_ = {};
  format_so_far_.reset();
  const std::scoped_lock lock(mutex_);
  input_ = typical_input();
  usable_input_ = input_template_caps();
  name_.clear();
  announced_name_.clear();
  posted_warnings_.clear();
}

void EncoderSwitch::set_chain(std::shared_ptr<const EncoderChain> chain) {
  std::unique_lock lock(mutex_);
  const auto old = std::exchange(chain_, std::move(chain));
  selection_.reset();
  lock.unlock();
  if (chain_) {
    // The streaming thread starts and stops the chain, and must not race with the bin for that.
    gst_element_set_locked_state(chain_->bin(), TRUE);
    gst_bin_add(GST_BIN(bin_), chain_->bin());
  }
  for (GstPad* ghost : {sink_, source_}) {
    const PadRef target(chain_ ? gst_element_get_static_pad(chain_->bin(), GST_PAD_NAME(ghost))
                               : nullptr);
    gst_ghost_pad_set_target(GST_GHOST_PAD(ghost), target.get());
  }
  if (!old) return;
  gst_element_set_state(old->bin(), GST_STATE_NULL);
  gst_bin_remove(GST_BIN(bin_), old->bin());
}

void EncoderSwitch::finish_chain() {
  if (chain_ && !trial_.is_running()) {
    format_so_far_ = chain_->attempt().format;
    chain_->finish();
  }
  set_chain(nullptr);
}

std::optional<Rejection> EncoderSwitch::take_rejection() {
  const MessageRef error = trial_.take_error();
  if (!error) return std::nullopt;
  return rejection_for(error.get(), chain_->encoder());
}

void EncoderSwitch::reject(const Attempt& attempt, Rejection rejection) {
  GPU_INFO(log_, "passing over %s for %s: %s", attempt.candidate->factory.c_str(),
           attempt.format.name().c_str(), rejection.reason.c_str());
  choice_->reject(attempt, std::move(rejection));
}

// An encoder that the registry already doubts gets one try, as starting its driver can take longer
// than encoding a clip.
std::optional<Rejection> EncoderSwitch::open_chain(const Attempt& attempt,
                                                   const GstCaps* downstream) {
  static Findings<Rejection> absent;
  const EncoderCandidate& candidate = *attempt.candidate;
  if (candidate.seems_usable()) return try_to_open_chain(attempt, downstream);
  const std::string key = candidate.factory + " " + std::to_string(properties().device);
  if (auto known = absent.find(key)) return known;
  auto rejection = try_to_open_chain(attempt, downstream);
  if (rejection && rejection->scope == Rejection::Scope::Encoder &&
      (rejection->cause == Cause::MissingDevice || rejection->cause == Cause::MissingDriver)) {
    absent.remember(key, *rejection);
  }
  return rejection;
}

// The chain opens within the bin, so that it finds the pipeline's device and context.
std::optional<Rejection> EncoderSwitch::try_to_open_chain(const Attempt& attempt,
                                                          const GstCaps* downstream) {
  trial_.begin();
  try {
    set_chain(std::make_shared<EncoderChain>(log_, attempt, input_, downstream,
                                             format_so_far_.has_value(), totals_));
    starting_properties_ = properties();
    chain_->set_device(starting_properties_.device);
    chain_->configure(starting_properties_.settings, input_.info);
  } catch (const Error& error) {
    const bool lacks_converter = error.cause() == Cause::MissingPlugin;
    return Rejection{lacks_converter ? Rejection::Scope::Conversion : Rejection::Scope::Encoder,
                     error.cause(), error.what()};
  }
  // The encoder opens first, because the converter has to be on its device.
  for (GstElement* element : {chain_->encoder(), chain_->bin()}) {
    if (gst_element_set_state(element, GST_STATE_READY) == GST_STATE_CHANGE_FAILURE) {
      return take_rejection().value_or(
          Rejection{Rejection::Scope::Encoder, Cause::Driver, "It does not open."});
    }
  }
  return std::nullopt;
}

std::optional<Rejection> EncoderSwitch::start_chain(const Attempt& attempt,
                                                    const GstCaps* downstream) {
  if (auto rejection = open_chain(attempt, downstream)) return rejection;
  if (auto rejection = chain_->prepare(input_)) return rejection;
  if (gst_element_set_state(chain_->bin(), GST_STATE_PLAYING) == GST_STATE_CHANGE_FAILURE) {
    return take_rejection().value_or(
        Rejection{Rejection::Scope::Encoder, Cause::Driver, "It does not start."});
  }
  const EncoderCandidate& candidate = *attempt.candidate;
  StructurePtr selection(gst_structure_new(
      "gpuenc-selected", "encoder", G_TYPE_STRING, candidate.factory.c_str(), "hardware",
      G_TYPE_BOOLEAN, static_cast<gboolean>(candidate.kind != EncoderKind::Software), "skipped",
      GST_TYPE_STRUCTURE, choice_->skipped(&candidate).get(), nullptr));
  {
    const std::scoped_lock lock(mutex_);
    name_ = candidate.factory;
    selection_ = std::move(selection);
  }
  send_caps();
  return take_rejection();
}

CapsRef EncoderSwitch::allowed_output() const {
  CapsRef downstream(gst_pad_peer_query_caps(source_, nullptr));
  // Muxers that take codec_data cannot change a track's bit depth, though their caps do not say so.
  const CapsRef current(gst_pad_get_current_caps(source_));
  if (!format_so_far_ || !current ||
      !gst_structure_has_field(gst_caps_get_structure(current.get(), 0), "codec_data")) {
    return downstream;
  }
  CapsRef same(gst_caps_intersect_full(downstream.get(), format_so_far_->caps().get(),
                                       GST_CAPS_INTERSECT_FIRST));
  return gst_caps_is_empty(same.get()) ? downstream : same;
}

bool EncoderSwitch::start_best_chain() {
  finish_chain();
  const CapsRef downstream = allowed_output();
  const auto codec = format_so_far_ ? std::optional(format_so_far_->codec) : std::nullopt;
  GPU_INFO(log_, "choosing an encoder from %" GST_PTR_FORMAT " to %" GST_PTR_FORMAT,
           input_.caps.get(), downstream.get());
  // Downstream may accept nothing while it is being linked or flushed, which is not an error.
  if (gst_caps_is_empty(downstream.get())) return false;
  for (const Attempt& attempt :
       choice_->attempts(input_, downstream.get(), is_lossless(properties()), codec)) {
    if (choice_->is_ruled_out(attempt)) continue;
    std::optional<Rejection> rejection = start_chain(attempt, downstream.get());
    if (!rejection) {
      constexpr const char* kPlaces[] = {"without a converter", "after gpucudaconvert",
                                         "after videoconvert"};
      GPU_INFO(log_, "trying %s for %s, %s", attempt.candidate->factory.c_str(),
               attempt.format.name().c_str(), kPlaces[static_cast<int>(attempt.conversion)]);
      return true;
    }
    set_chain(nullptr);
    reject(attempt, std::move(*rejection));
  }
  post_failure(downstream.get());
  return false;
}

bool EncoderSwitch::move_on(Rejection rejection) {
  reject(chain_->attempt(), std::move(rejection));
  return start_best_chain();
}

void EncoderSwitch::post_failure(const GstCaps* downstream) {
  const Error failure = choice_->failure(downstream);
  const StructurePtr skipped = choice_->skipped(nullptr);
  std::string reasons;
  for (int index = 0; index < gst_structure_n_fields(skipped.get()); ++index) {
    const std::string name = gst_structure_nth_field_name(skipped.get(), index);
    reasons += (index > 0 ? "\n" : "") + name + ": " +
               gst_structure_get_string(skipped.get(), name.c_str());
  }
  GPU_WARNING(log_, "error: %s", failure.what());
  GError* error = nullptr;
  set_error(&error, failure);
  const Owned<GError, g_error_free> owned(error);
  gst_element_post_message(bin_, gst_message_new_error(GST_OBJECT(bin_), error, reasons.c_str()));
}

bool EncoderSwitch::send_caps() {
  const CapsRef caps = chain_->maps_gpu_memory(input_) ? input_.in_system_memory() : input_.caps;
  has_sent_caps_ = gst_pad_event_default(sink_, GST_OBJECT(bin_), gst_event_new_caps(caps.get()));
  return has_sent_caps_;
}

bool EncoderSwitch::set_input(InputFormat given) {
  if (chain_ && gst_caps_is_equal(input_.caps.get(), given.caps.get())) return send_caps();
  {
    const std::scoped_lock lock(mutex_);
    input_ = std::move(given);
  }
  choice_->forget_rejections();
  if (!chain_ || trial_.is_running() || !chain_->suits(input_) || chain_->prepare(input_))
    return start_best_chain() && has_sent_caps_;
  // A foreign encoder's default bit rate depends on the caps.
  update_encoder();
  {
    const Trial::ErrorTrap trap(trial_);
    send_caps();
  }
  std::optional<Rejection> rejection = take_rejection();
  return (!rejection || move_on(std::move(*rejection))) && has_sent_caps_;
}

bool EncoderSwitch::handle_serialized_event(MiniRef<GstEvent> event) {
  const GstEventType type = GST_EVENT_TYPE(event.get());
  if (type == GST_EVENT_CAPS) {
    GstCaps* caps = nullptr;
    gst_event_parse_caps(event.get(), &caps);
    return set_input(InputFormat(CapsRef::share(caps)));
  }
  if (type == GST_EVENT_SEGMENT) event = times_.start_segment(std::move(event));
  if (type == GST_EVENT_FLUSH_STOP) trial_.set_flushing(false);
  if (type == GST_EVENT_EOS && chain_) accept_chain();
  // Without a chain, the ghost pad keeps sticky events for the one to come. Those that may precede
  // caps also go straight on.
  const bool goes_straight_on =
      !chain_ && (!GST_EVENT_IS_STICKY(event.get()) || type == GST_EVENT_STREAM_START ||
                  type == GST_EVENT_EOS);
  const bool passed = gst_pad_event_default(sink_, GST_OBJECT(bin_), event.copy());
  return goes_straight_on ? gst_pad_push_event(source_, event.release()) : passed;
}

bool EncoderSwitch::answer_allocation(GstQuery* query) {
  while (chain_) {
    if (chain_->maps_gpu_memory(input_)) {
      gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, nullptr);
      return true;
    }
    bool answered = false;
    {
      const Trial::ErrorTrap trap(trial_);
      answered = gst_pad_query_default(sink_, GST_OBJECT(bin_), query);
    }
    if (std::optional<Rejection> rejection = take_rejection()) {
      move_on(std::move(*rejection));
      continue;
    }
    // A chain that takes over may not understand crop metas.
    if (guint index = 0;
        gst_query_find_allocation_meta(query, GST_VIDEO_CROP_META_API_TYPE, &index))
      gst_query_remove_nth_allocation_meta(query, index);
    return answered;
  }
  return false;
}

GstFlowReturn EncoderSwitch::push_to_chain(const BufferRef& frame) {
  const Trial::ErrorTrap trap(trial_);
  if (!has_sent_caps_) send_caps();
  const bool is_on_trial = trial_.is_running();
  const GstFlowReturn flow = gst_proxy_pad_chain_default(sink_, GST_OBJECT(bin_), frame.copy());
  // Our encoders finish a frame on another thread. One that first waits for more frames passes by
  // taking this one.
  if (flow == GST_FLOW_OK && is_on_trial &&
      (chain_->holds_first_frame() || trial_.wait_for_result()))
    accept_chain();
  return flow;
}

GstFlowReturn EncoderSwitch::push(BufferRef frame) {
  if (!chain_) return GST_FLOW_NOT_NEGOTIATED;
  const FrameTime time = times_.next(*frame.get(), input_.info);
  for (bool may_choose_again = true;;) {
    if (trial_.is_running()) {
      if (!times_.is_in_segment(time)) return GST_FLOW_OK;
      // Software has started on the caps. Most of its properties are fixed from the first frame on,
      // so the application gets a last chance to set them.
      if (chain_->attempt().candidate->kind == EncoderKind::Software) announce();
      if (may_choose_again && properties() != starting_properties_) {
        GPU_INFO(log_, "choosing again, because a property has changed before the first frame");
        may_choose_again = false;
        choice_->forget_rejections();
        if (!start_best_chain()) return GST_FLOW_NOT_NEGOTIATED;
        continue;
      }
    }
    // Our encoders mend times themselves, but one that takes over would count from zero again.
    if (chain_->attempt().candidate->is_foreign() || !GST_BUFFER_PTS_IS_VALID(frame.get()))
      frame = time.apply_to(std::move(frame));
    const GstFlowReturn flow = push_to_chain(frame);
    const bool is_on_trial = trial_.is_running();
    MessageRef error = trial_.take_error();
    if (!error && !(is_on_trial && flow == GST_FLOW_NOT_NEGOTIATED)) return flow;
    Rejection rejection = error
                              ? rejection_for(error.get(), chain_->encoder())
                              : Rejection{Rejection::Scope::Conversion, Cause::Unsupported,
                                          "It does not take " + to_string(input_.caps.get()) + "."};
    if (is_on_trial ? rejection.cause == Cause::Damaged : !allows_takeover(rejection.cause)) {
      gst_element_post_message(bin_, error.release());
      return GST_FLOW_ERROR;
    }
    if (!move_on(std::move(rejection))) return GST_FLOW_ERROR;
  }
}

void EncoderSwitch::announce() {
  std::unique_lock lock(mutex_);
  StructurePtr selection = std::move(selection_);
  if (!selection || std::exchange(announced_name_, name_) == name_) return;
  lock.unlock();
  gst_element_post_message(bin_, gst_message_new_element(GST_OBJECT(bin_), selection.release()));
}

void EncoderSwitch::accept_chain() {
  trial_.pass([&](std::vector<MessageRef> warnings) {
    GPU_INFO(log_, "%s works", encoder_name().c_str());
    announce();
    for (MessageRef& warning : warnings) gst_element_post_message(bin_, warning.release());
    update_encoder();
  });
}

// During a trial the properties are only stored. They reach the encoder when it passes.
void EncoderSwitch::update_encoder() {
  const encoder::Warnings warnings = guarded(bin_, encoder::Warnings(), [&] {
    const std::scoped_lock updating(update_mutex_);
    std::unique_lock lock(mutex_);
    const auto chain = chain_;
    const InputFormat current = input_;
    const EncoderProperties wanted = properties_;
    lock.unlock();
    if (!chain || trial_.is_running()) return encoder::Warnings();
    encoder::Warnings all = chain->changes_to(current);
    std::ranges::copy(chain->configure(wanted.settings, current.info), std::back_inserter(all));
    return all;
  });
  for (const std::string& warning : warnings) {
    std::unique_lock lock(mutex_);
    const bool is_new = posted_warnings_.insert(warning).second;
    lock.unlock();
    if (is_new) post_warning(bin_, warning);
  }
}

CapsRef EncoderSwitch::input_caps() const {
  std::unique_lock lock(mutex_);
  const CapsRef usable = usable_input_;
  lock.unlock();
  return input_for(usable.get(), CapsRef(gst_pad_peer_query_caps(source_, nullptr)).get());
}

EncoderProperties EncoderSwitch::properties() const {
  const std::scoped_lock lock(mutex_);
  return properties_;
}

void EncoderSwitch::change_properties(const std::function<void(EncoderProperties&)>& change) {
  {
    const std::scoped_lock lock(mutex_);
    change(properties_);
  }
  update_encoder();
}

std::string EncoderSwitch::encoder_name() const {
  const std::scoped_lock lock(mutex_);
  return name_;
}

StructurePtr EncoderSwitch::statistics() const {
  std::unique_lock lock(mutex_);
  if (!chain_ || chain_->attempt().candidate->is_foreign()) return totals_.describe();
  const ElementRef encoder = ElementRef::share(chain_->encoder());
  lock.unlock();
  GstStructure* own = nullptr;
  g_object_get(encoder.get(), "stats", &own, nullptr);
  return StructurePtr(own);
}

}  // namespace gstgpu
