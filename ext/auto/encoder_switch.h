// Feeds gpuenc's input to the best chain that works, and replaces the chain when it fails or no
// longer suits the input.
#pragma once

#include <functional>
#include <set>

#include "encoder_chain.h"
#include "frame_times.h"
#include "gst/gpu/encoder/properties.h"
#include "trial.h"

namespace gstgpu {

struct EncoderProperties {
  bool operator==(const EncoderProperties&) const = default;

  encoder::Settings settings = encoder::automatic_properties().defaults();
  int device = -1;
};

class EncoderSwitch {
 public:
  // `sink` and `source` are the ghost pads of `bin`.
  EncoderSwitch(GstElement* bin, GstPad* sink, GstPad* source);
  EncoderSwitch(const EncoderSwitch&) = delete;
  EncoderSwitch& operator=(const EncoderSwitch&) = delete;

  // These are called while the sink pad is inactive. start() returns false, and has posted an
  // error, if no encoder is left to try. After stop(), the name and the statistics remain.
  bool start();
  void stop();
  void close();

  // These are called on the streaming thread, and may throw.
  bool handle_serialized_event(MiniRef<GstEvent> event);
  bool answer_allocation(GstQuery* query);
  GstFlowReturn push(BufferRef frame);

  // Any thread may call the rest.
  Trial& trial() { return trial_; }
  // Ends the trial of the current chain, if one is running.
  void accept_chain();
  CapsRef input_caps() const;
  EncoderProperties properties() const;
  void change_properties(const std::function<void(EncoderProperties&)>& change);
  // The result is empty while there is no encoder.
  std::string encoder_name() const;
  StructurePtr statistics() const;

 private:
  bool set_input(InputFormat given);
  CapsRef allowed_output() const;
  bool start_best_chain();
  std::optional<Rejection> try_to_open_chain(const Attempt& attempt, const GstCaps* downstream);
  std::optional<Rejection> open_chain(const Attempt& attempt, const GstCaps* downstream);
  std::optional<Rejection> start_chain(const Attempt& attempt, const GstCaps* downstream);
  bool move_on(Rejection rejection);
  void reject(const Attempt& attempt, Rejection rejection);
  void set_chain(std::shared_ptr<const EncoderChain> chain);
  void finish_chain();
  std::optional<Rejection> take_rejection();
  bool send_caps();
  GstFlowReturn push_to_chain(const BufferRef& frame);
  void update_encoder();
  void announce();
  void post_failure(const GstCaps* downstream);

  GstElement* const bin_;
  GstPad* const sink_;
  GstPad* const source_;
  const Log log_;
  Trial trial_;
  // The `stats` of foreign encoders. Ours keep their own.
  encoder::Totals totals_;

  // These belong to the streaming thread.
  std::unique_ptr<EncoderChoice> choice_;
  FrameTimes times_;
  bool has_sent_caps_ = false;
  // The properties that the chain was started with.
  EncoderProperties starting_properties_;
  // The format of the last chain that passed its trial and has been replaced.
  std::optional<OutputFormat> format_so_far_;

  // Held while properties go to a running encoder, so that older values never follow newer ones.
  // It is recursive because a handler of the encoder's notify signal may set a property.
  std::recursive_mutex update_mutex_;

  // Guards the members below. Only the streaming thread writes the first two, so it reads them
  // without the lock.
  mutable std::mutex mutex_;
  std::shared_ptr<const EncoderChain> chain_;
  // Until caps arrive, this is a typical input.
  InputFormat input_;
  EncoderProperties properties_;
  CapsRef usable_input_;
  std::string name_;
  // The message gpuenc-selected for the current chain, until it is posted.
  StructurePtr selection_;
  std::string announced_name_;
  std::set<std::string> posted_warnings_;
};

}  // namespace gstgpu
