#include "block_statistics.h"

namespace gstgpu::nvenc {

#if GST_GPU_NVENC_HEADERS_AT_LEAST(12, 1)

BlockStatistics::BlockStatistics(const encoder::Plan& plan, int block_size,
                                 NV_ENC_LOCK_BITSTREAM& lock)
    : wanted_(plan.settings.statistics),
      block_size_(block_size),
      grid_{divide_up(plan.size.width, block_size), divide_up(plan.size.height, block_size)} {
  if (wanted_ == 0) return;
  NV_ENC_OUTPUT_STATS_BLOCK empty{};
  empty.version = struct_version<NV_ENC_OUTPUT_STATS_BLOCK>(api_version());
  blocks_.assign(static_cast<size_t>(grid_.width) * grid_.height, empty);
  lock.outputStatsPtr = blocks_.data();
  lock.outputStatsPtrSize = blocks_.size() * sizeof(empty);
}

std::shared_future<encoder::PictureStatistics> BlockStatistics::details() const {
  if (wanted_ == 0) return {};
  const auto map_of = [&](encoder::Statistic statistic, auto member) {
    encoder::BlockMap map{block_size_, grid_, {}};
    if ((wanted_ & statistic) == 0) return map;
    map.values.reserve(blocks_.size());
    for (const auto& block : blocks_) map.values.push_back(static_cast<int32_t>(block.*member));
    return map;
  };
  encoder::PictureStatistics details;
  details.qp = map_of(encoder::kQpMap, &NV_ENC_OUTPUT_STATS_BLOCK::QP);
  details.bits = map_of(encoder::kBitsMap, &NV_ENC_OUTPUT_STATS_BLOCK::bitcount);
#if GST_GPU_NVENC_HEADERS_AT_LEAST(13, 0)
  details.satd = map_of(encoder::kSatdMap, &NV_ENC_OUTPUT_STATS_BLOCK::satdCost);
#endif
  std::promise<encoder::PictureStatistics> promise;
  promise.set_value(std::move(details));
  return promise.get_future();
}

#else

BlockStatistics::BlockStatistics(const encoder::Plan&, int, NV_ENC_LOCK_BITSTREAM&) {}

std::shared_future<encoder::PictureStatistics> BlockStatistics::details() const {
  return {};
}

#endif

}  // namespace gstgpu::nvenc
