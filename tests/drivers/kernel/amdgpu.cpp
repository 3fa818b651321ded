// The ioctls of amdgpu that concern VCN, AMD's video engine. Mesa's shim answers the rest.
#include <amdgpu_drm.h>

#include <algorithm>
#include <cstring>

#include "kernel.h"
#include "memory.h"
#include "vcn.h"

namespace stand_in {
namespace {

template <typename Answer>
void reply(const drm_amdgpu_info& query, const Answer& answer) {
  std::memcpy(&item_at<char>(query.return_pointer), &answer,
              std::min<size_t>(query.return_size, sizeof(answer)));
}

// From VCN 4 on, the ring for encoding also decodes.
bool is_vcn_ring(uint32_t type) {
  return type == AMDGPU_HW_IP_VCN_ENC || (type == AMDGPU_HW_IP_VCN_DEC && vcn_version().major < 4);
}

drm_amdgpu_info_hw_ip ring_info() {
  const auto [major, minor, revision] = vcn_version();
  return {.hw_ip_version_major = major,
          .hw_ip_version_minor = minor,
          .ib_start_alignment = 256,
          .ib_size_alignment = 4,
          .available_rings = 1,
          .ip_discovery_version = major << 16 | minor << 8 | revision};
}

// The fields are the decoder's version, the encoder's major and minor version, and the revision.
drm_amdgpu_info_firmware firmware_info() {
  const auto minor = static_cast<uint32_t>(options().number("firmware"));
  return {.ver = 9 << 24 | 1 << 20 | minor << 12 | 30};
}

drm_amdgpu_info_video_caps codec_info(bool decodes) {
  const auto codec = [&](uint32_t width, uint32_t height, uint32_t level) {
    // The kernel reports no level for encoding.
    return drm_amdgpu_info_video_codec_info{1, width, height, width * height, decodes ? level : 0};
  };
  drm_amdgpu_info_video_caps caps{};
  caps.codec_info[AMDGPU_INFO_VIDEO_CAPS_CODEC_IDX_MPEG4_AVC] = codec(4096, 4096, 52);
  caps.codec_info[AMDGPU_INFO_VIDEO_CAPS_CODEC_IDX_HEVC] = codec(8192, 4352, 186);
  if (decodes) caps.codec_info[AMDGPU_INFO_VIDEO_CAPS_CODEC_IDX_VP9] = codec(8192, 4352, 0);
  if (vcn_version().major >= (decodes ? 3 : 4)) {
    caps.codec_info[AMDGPU_INFO_VIDEO_CAPS_CODEC_IDX_AV1] = codec(8192, 4352, 0);
  }
  return caps;
}

// Returns false for a query that is not about VCN.
bool answer(const drm_amdgpu_info& query) {
  if (query.query == AMDGPU_INFO_HW_IP_INFO && is_vcn_ring(query.query_hw_ip.type)) {
    reply(query, ring_info());
  } else if (query.query == AMDGPU_INFO_FW_VERSION &&
             query.query_fw.fw_type == AMDGPU_INFO_FW_VCN) {
    reply(query, firmware_info());
  } else if (query.query == AMDGPU_INFO_VIDEO_CAPS) {
    reply(query, codec_info(query.video_cap.type == AMDGPU_INFO_VIDEO_CAPS_DECODE));
  } else {
    return false;
  }
  return true;
}

void change_binding(const drm_amdgpu_gem_va& change) {
  if (change.operation == AMDGPU_VA_OP_MAP || change.operation == AMDGPU_VA_OP_REPLACE) {
    bind_buffer(change.handle, change.va_address, change.offset_in_bo);
  } else {
    unbind_buffer_at(change.va_address);
  }
}

void submit(drm_amdgpu_cs& submission) {
  for (const uint64_t pointer :
       items_at<uint64_t>(submission.in.chunks, submission.in.num_chunks)) {
    const auto& chunk = item_at<drm_amdgpu_cs_chunk>(pointer);
    if (chunk.chunk_id == AMDGPU_CHUNK_ID_IB) {
      const auto& commands = item_at<drm_amdgpu_cs_chunk_ib>(chunk.chunk_data);
      if (commands.ip_type != AMDGPU_HW_IP_VCN_ENC) continue;
      run_on_vcn(words_at(commands.va_start).first(commands.ib_bytes / 4));
    } else if (chunk.chunk_id == AMDGPU_CHUNK_ID_SYNCOBJ_TIMELINE_SIGNAL) {
      using Signal = drm_amdgpu_cs_chunk_syncobj;
      for (const Signal& signal :
           items_at<Signal>(chunk.chunk_data, chunk.length_dw / (sizeof(Signal) / 4))) {
        signal_timeline(signal.handle, signal.point);
      }
    }
  }
  static uint64_t sequence_number = 0;
  submission.out.handle = ++sequence_number;
}

}  // namespace

int amdgpu_ioctl(int node, unsigned long request, void* argument) {
  switch (driver_command_of(request)) {
    case DRM_AMDGPU_INFO:
      if (answer(*static_cast<drm_amdgpu_info*>(argument))) return 0;
      break;
    case DRM_AMDGPU_GEM_CREATE: {
      auto& creation = *static_cast<drm_amdgpu_gem_create*>(argument);
      creation.out.handle = create_buffer(creation.in.bo_size);
      return 0;
    }
    case DRM_AMDGPU_GEM_MMAP: {
      auto& mapping = *static_cast<drm_amdgpu_gem_mmap*>(argument);
      mapping.out.addr_ptr = mmap_offset_of(mapping.in.handle);
      return 0;
    }
    case DRM_AMDGPU_GEM_VA: change_binding(*static_cast<drm_amdgpu_gem_va*>(argument)); return 0;
    case DRM_AMDGPU_CS: submit(*static_cast<drm_amdgpu_cs*>(argument)); return 0;
    case DRM_AMDGPU_WAIT_CS: static_cast<drm_amdgpu_wait_cs*>(argument)->out = {}; return 0;
    case DRM_AMDGPU_GEM_WAIT_IDLE:
      static_cast<drm_amdgpu_gem_wait_idle*>(argument)->out = {};
      return 0;
    default: break;
  }
  return shim_ioctl(node, request, argument);
}

}  // namespace stand_in
