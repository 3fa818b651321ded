#include "gst/gpu/writer/writer.h"

#include <numeric>
#include <thread>

#include "gst/gpu/core/bus.h"
#include "gst/gpu/core/options.h"
#include "gst/gpu/mux/muxer.h"
#include "gst/gpu/mux/output_file.h"

namespace gstgpu::writer {
namespace {

// Matroska counts time in milliseconds, so it could not tell faster frames apart.
Ratio checked_frame_rate(Ratio rate) {
  constexpr int64_t kLimit = 1000;
  const auto [numerator, denominator] = rate;
  if (numerator <= 0 || denominator <= 0 || numerator > kLimit * denominator ||
      denominator > kLimit * numerator) {
    throw Error(Cause::Settings, "The frame rate has to be from 1/1000 to 1000, and is " +
                                     std::to_string(numerator) + "/" + std::to_string(denominator) +
                                     ".");
  }
  const int divisor = std::gcd(numerator, denominator);
  return {numerator / divisor, denominator / divisor};
}

// Returns the property's own name, which has hyphens where `name` may have underscores.
std::string check_encoder_option(const std::string& name, const std::string& value) {
  const ElementRef encoder = make_element("gpuenc");
  GObjectClass* type = G_OBJECT_GET_CLASS(encoder.get());
  const auto is_option = [&](const GParamSpec* property) {
    return property->owner_type == G_OBJECT_CLASS_TYPE(type) &&
           (property->flags & G_PARAM_WRITABLE) != 0;
  };
  if (GParamSpec* found = g_object_class_find_property(type, name.c_str());
      found && is_option(found)) {
    check_option_value(found, value);
    return found->name;
  }
  guint count = 0;
  const Owned<GParamSpec*, [](GParamSpec** list) { g_free(static_cast<void*>(list)); }> all(
      g_object_class_list_properties(type, &count));
  std::string names = "codec, container";
  for (const GParamSpec* property : std::span(all.get(), count)) {
    if (is_option(property)) names += std::string(", ") + property->name;
  }
  throw Error(Cause::Settings, "There is no option '" + name + "'. The options are " + names + ".");
}

bool has_extension(const std::string& path) {
  return take_string(g_path_get_basename(path.c_str())).find('.', 1) != std::string::npos;
}

container::BytesRef shared_bytes(Bytes bytes) {
  auto* owned = new Bytes(std::move(bytes));
  return container::BytesRef(g_bytes_new_with_free_func(
      owned->data(), owned->size(), [](gpointer data) { delete static_cast<Bytes*>(data); },
      owned));
}

// Feeds a muxer's pad. Each track needs a thread, because the muxer holds back the one that is
// ahead.
std::jthread replay_on_thread(const Spool& spool, const PadRef& pad) {
  return std::jthread([&spool, pad] {
    guarded(GST_PAD_PARENT(pad.get()), false, [&] {
      if (!spool.replay(pad.get()))
        throw Error(Cause::Unsupported, "The muxer does not take the encoder's stream.");
      return true;
    });
  });
}

}  // namespace

Writer::Writer(const std::optional<std::string>& path, Ratio frame_rate)
    : frame_rate_(checked_frame_rate(frame_rate)) {
  if (!path) return;
  // A file that cannot be written is better found before the frames are made.
  path_ = mux::OutputFile(*path).path();
  container_ = mux::container_for_file(*path);
}

void Writer::check_open() const {
  if (failure_) throw Error(*failure_);
  if (is_finished_) throw Error(Cause::Settings, "The video is already finished.");
}

void Writer::set_option(const std::string& name, const std::string& value) {
  check_open();
  if (video_ || audio_)
    throw Error(Cause::Settings, "Set the option " + name + " before the first frames or samples.");
  if (name == "codec") {
    codec_ = mux::codec_named(value);
  } else if (name == "container") {
    container_ = &mux::container_named(value);
  } else {
    const std::string property = check_encoder_option(name, value);
    options_[property] = value;
  }
}

const mux::Container& Writer::container() const {
  return container_ ? *container_ : mux::all_containers().front();
}

CapsRef Writer::video_caps() const {
  return container().video_caps(codec_.value_or(container().codecs.front()));
}

// It is beside the output, because a temporary folder may be small, or be memory.
std::unique_ptr<mux::Storage> Writer::new_scratch_storage() const {
  if (!path_) return std::make_unique<mux::MemoryStorage>();
  auto file = std::make_unique<mux::OutputFile>(*path_);
  file->make_anonymous();
  return file;
}

void Writer::or_fail(const std::function<void()>& work) {
  try {
    work();
  } catch (const std::exception& error) {
    failure_.emplace(cause_of(error), error.what());
    video_.reset();
    audio_.reset();
    throw;
  }
}

void Writer::write(const Frames& frames, const Origin& origin) {
  check_open();
  const CapsRef caps = video_ ? CapsRef() : video_caps();
  if (video_ && frames.size() != video_->size()) {
    throw Error(Cause::Settings, "Expected frames of " + to_string(video_->size()) +
                                     " (width x height), like the first, and got " +
                                     to_string(frames.size()) + ".");
  }
  or_fail([&] {
    if (!video_) {
      // The muxer runs last, which would be a bad time to find that it is not installed.
      make_element(container().muxer);
      if (path_ && !container_ && has_extension(*path_))
        warnings_.emplace_back("The file is MP4, because its extension names no known container.");
      video_.emplace(VideoSettings{frame_rate_, caps, options_}, frames.size(), origin.context,
                     new_scratch_storage(), warnings_);
    }
    video_->write(frames, origin);
    encoder_name_ = video_->encoder_name();
  });
}

void Writer::write(const GstGpuAudio& shape, const uint8_t* data) {
  check_open();
  check_samples(shape, data);
  if (shape.n_samples == 0) return;
  // The options can no longer change after this, so they have to fit together.
  video_caps();
  if (audio_) audio_->check_same_format(shape);
  or_fail([&] {
    if (!audio_) audio_.emplace(container(), shape, new_scratch_storage(), warnings_);
    audio_->write(shape, data);
  });
}

void Writer::multiplex(mux::Storage& storage) const {
  // The chain stops first, which frees a thread that the muxer holds.
  std::vector<std::jthread> feeders;
  ElementChain chain;
  mux::Muxer muxer(chain.bin(), container(), storage);
  std::vector<std::pair<const Spool*, PadRef>> tracks;
  if (video_) tracks.emplace_back(&video_->spool(), muxer.add_video(frame_rate_));
  if (audio_ && audio_->spool().has_packets())
    tracks.emplace_back(&audio_->spool(), muxer.add_audio(audio_->priming()));
  chain.start();
  gst_element_set_state(chain.bin(), GST_STATE_PLAYING);
  feeders.reserve(tracks.size());
  for (const auto& [spool, pad] : tracks) feeders.push_back(replay_on_thread(*spool, pad));
  const MessageRef end(
      gst_bus_timed_pop_filtered(chain.bus(), GST_CLOCK_TIME_NONE,
                                 static_cast<GstMessageType>(GST_MESSAGE_ERROR | GST_MESSAGE_EOS)));
  chain.stop();
  feeders.clear();
  if (end->type == GST_MESSAGE_ERROR) throw error_in(end.get());
  muxer.finish();
}

void Writer::finish() {
  if (is_finished_) return;
  check_open();
  if (!video_) throw Error(Cause::Settings, "A video needs at least one frame.");
  or_fail([&] {
    if (video_) video_->finish();
    if (audio_) audio_->finish();
    if (path_) {
      mux::OutputFile file(*path_);
      multiplex(file);
      file.commit();
    } else {
      mux::MemoryStorage memory;
      multiplex(memory);
      bytes_ = shared_bytes(memory.take());
    }
  });
  is_finished_ = true;
  video_.reset();
  audio_.reset();
}

}  // namespace gstgpu::writer
