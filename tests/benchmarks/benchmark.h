#pragma once

#include <string>
#include <vector>

#include "gst/gpu/cuda/context.h"

namespace gstgpu::bench {

inline constexpr const char* kCuda = "video/x-raw(memory:CUDAMemory)";

enum class Better { Higher, Lower };

// Prints one line of the table. The ratio is above 1 when ours is better.
void report(const std::string& name, const char* unit, Better better, double ours, double peer);

double seconds_now();
double cpu_seconds();
void expect_success(const std::string& error);
double median(std::vector<double> values);

void decode_long_files(const cuda::ContextRef& context);
void decode_long_gops(const cuda::ContextRef& context);
void decode_short_clips(const cuda::ContextRef& context);
void decode_many_streams(const cuda::ContextRef& context);
void decode_in_many_processes(const cuda::ContextRef& context);
void decode_clips(const cuda::ContextRef& context);
void transcode_clips(const cuda::ContextRef& context);
void sample_frames(const cuda::ContextRef& context);
void sample_at_scale(const cuda::ContextRef& context);
void convert_kernels(const cuda::ContextRef& context);
void convert_every_pair(const cuda::ContextRef& context);
void convert_beside_upstream(const cuda::ContextRef& context);
void convert_sizes(const cuda::ContextRef& context);
void convert_in_pipelines(const cuda::ContextRef& context);
void deinterlace_kernels(const cuda::ContextRef& context);
void deinterlace_footage(const cuda::ContextRef& context);
void transcode_with_overlays(const cuda::ContextRef& context);
void batch_live_cameras(const cuda::ContextRef& context);
void batch_most_cameras(const cuda::ContextRef& context);
void encode_overhead(const cuda::ContextRef& context);
void cuda_encoder_speed(const cuda::ContextRef& context);
void cuda_encoder_size(const cuda::ContextRef& context);
void cuda_encoder_presets(const cuda::ContextRef& context);
void cuda_encoder_latency(const cuda::ContextRef& context);
void cuda_h265_speed(const cuda::ContextRef& context);
void cuda_h265_size(const cuda::ContextRef& context);
void cuda_h265_presets(const cuda::ContextRef& context);
void cuda_transcode(const cuda::ContextRef& context);
void vulkan_inputs(const cuda::ContextRef& context);
void vulkan_shader(const cuda::ContextRef& context);
void share_latency(const cuda::ContextRef& context);
void soak(const cuda::ContextRef& context);
void transcode_lengths(const cuda::ContextRef& context);
void resolve_latency();

// Plays a pipeline in a child process, and fails unless its sinks get `frames` in all. Prints the
// seconds from its first state change to its last.
int play(const std::string& description, long frames);
// Runs the receiving end of share_latency() in a child process.
int receive(const std::string& source);

}  // namespace gstgpu::bench
