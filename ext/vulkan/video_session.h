// A VkVideoSessionKHR with its parameter sets and reference pictures. It records the commands that
// encode one picture, and needs no GStreamer.
#pragma once

#include "capabilities.h"
#include "gst/gpu/gop/intra_refresh.h"
#include "rate_control.h"
#include "syntax.h"
#include "work.h"

namespace gstgpu::vulkan {

class VideoSession {
 public:
  // `picture_size` is that of the input.
  VideoSession(DeviceRef device, uint32_t family, const encoder::Plan& plan, Size picture_size,
               const encoder::CodecCapabilities& capabilities, encoder::Warnings& warnings,
               Log log);

  const VideoProfile& profile() const { return profile_; }
  const Limits& limits() const { return limits_; }
  const GopStructure& gop() const { return sequence_.gop; }
  // Returns the parameter sets for the stream, with the driver's overrides.
  const Bytes& parameter_sets() const { return parameter_sets_; }
  // Returns the size of input images. The encoder reads the padding too.
  Size padded_size() const;
  // Returns the size of a QP map in texels, or zero if the session takes none.
  Size map_extent() const;

  // Applies from the next picture on. Returns false if the rate needs a new session.
  bool change_rate(const encoder::Rate& rate);
  IntraRefresh intra_refresh() const { return {plan_.settings.gop_size, refresh_cycle_}; }

  struct Job {
    const PlannedPicture& picture;
    const Image& input;
    const Image* qp_map;
    const Buffer& bitstream;
    VkQueryPool feedback;
  };
  // Commands have to run in the order in which they were recorded. The result must outlive them.
  std::unique_ptr<PictureSyntax> record(const Commands& commands, const Job& job);

 private:
  void fit_intra_refresh(encoder::Warnings& warnings);
  void log_choices() const;
  const RateControl& latest_rate() const { return next_rate_ ? *next_rate_ : *rate_; }
  bool resets_at_idr() const;
  void create_session();
  void bind_memory();
  void create_parameters();
  void create_dpb();
  VkVideoPictureResourceInfoKHR resource_of(const Image& image, uint32_t layer) const;
  VkVideoPictureResourceInfoKHR resource_of(int slot) const;
  void record_begin(const Commands& commands, const PlannedPicture& picture,
                    const PictureSyntax& syntax);
  void record_control(const Commands& commands, bool reset);
  void record_encode(const Commands& commands, const Job& job, const PictureSyntax& syntax) const;

  const Log log_;
  const DeviceRef device_;
  const uint32_t family_;
  encoder::Plan plan_;
  const Tuning tuning_;
  const VideoProfile profile_;
  Limits limits_;
  const Quality quality_;
  // The number of pictures in an intra refresh cycle, or zero.
  int refresh_cycle_ = 0;
  Sequence sequence_;
  std::unique_ptr<Syntax> syntax_;
  uint32_t dpb_slots_ = 0;

  // The rate control state that is in force, which is none at first, and the one to set before the
  // next picture.
  std::unique_ptr<RateControl> rate_;
  std::unique_ptr<RateControl> next_rate_;
  std::unique_ptr<GopPosition> gop_position_;

  std::vector<Unique<VkDeviceMemory>> memory_;
  Unique<VkVideoSessionKHR> session_;
  Unique<VkVideoSessionParametersKHR> parameters_;
  Bytes parameter_sets_;
  // There is an image for each DPB slot, or a single one with a layer for each.
  std::vector<Image> dpb_images_;
};

}  // namespace gstgpu::vulkan
