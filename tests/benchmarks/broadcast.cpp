// The quality of deinterlacing, and the cost of overlays in a transcode.
#include <cmath>
#include <filesystem>
#include <fstream>

#include "camera_clips.h"
#include "feeder.h"
#include "footage.h"
#include "gst/gpu/cuda/frame_view.h"
#include "gst/gpu/video/mapped_frame.h"

namespace gstgpu::bench {
namespace {

using Samples = std::vector<uint8_t>;

class ScratchFile {
 public:
  explicit ScratchFile(const std::string& ending)
      : path(std::filesystem::temp_directory_path() /
             (take_string(g_uuid_string_random()) + ending)) {}
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile() { std::remove(path.c_str()); }

  const std::string path;
};

// Returns NV12 without padding, with its even rows from one frame and its odd rows from the other.
Samples woven(const GstVideoInfo& info, GstBuffer* top, GstBuffer* bottom) {
  const std::array frames = {MappedFrame(info, top, GST_MAP_READ),
                             MappedFrame(info, bottom, GST_MAP_READ)};
  Samples samples;
  for (unsigned plane = 0; plane < 2; ++plane) {
    for (int y = 0; y < info.height >> plane; ++y) {
      const uint8_t* row = frames.at(y % 2).sample(plane, 0, y);
      samples.insert(samples.end(), row, row + info.width);
    }
  }
  return samples;
}

double psnr_of(const Samples& result, const Samples& original) {
  if (result.size() != original.size()) throw std::runtime_error("A deinterlacer has lost frames.");
  double squares = 0;
  for (size_t at = 0; at < result.size(); ++at)
    squares += (result[at] - original[at]) * (result[at] - original[at]);
  return 10 * std::log10(255.0 * 255 * static_cast<double>(result.size()) / squares);
}

void compare_with_bwdif(const cuda::ContextRef& context, const Footage& clip) {
  const GstVideoInfo info = clip.on_host.info();
  const auto& frames = clip.on_host.buffers;
  const CapsRef caps(gst_caps_copy(clip.on_host.caps.get()));
  gst_caps_set_simple(caps.get(), "interlace-mode", G_TYPE_STRING, "interleaved", "field-order",
                      G_TYPE_STRING, "top-field-first", nullptr);
  const auto append = [&](Samples& all, GstBuffer* frame) {
    std::ranges::copy(woven(info, frame, frame), std::back_inserter(all));
  };
  Samples original;
  Samples ours;
  const ScratchFile interlaced(".nv12");
  const ScratchFile theirs(".nv12");
  std::ofstream file(interlaced.path, std::ios::binary);
  Feeder feeder(context, "gpucudadeinterlace name=first", caps.get(),
                [&](GstPad*, GstBuffer* frame) { append(ours, frame); });
  for (size_t at = 0; at + 1 < frames.size(); at += 2) {
    const Samples frame = woven(info, frames[at].get(), frames[at + 1].get());
    file.write(reinterpret_cast<const char*>(frame.data()), std::ssize(frame));
    feeder.push(BufferRef(gst_buffer_new_memdup(frame.data(), frame.size())));
    append(original, frames[at].get());
    append(original, frames[at + 1].get());
  }
  feeder.finish();
  file.close();
  measure(context, {"ffmpeg",    "-nostdin",
                    "-v",        "error",
                    "-f",        "rawvideo",
                    "-pix_fmt",  "nv12",
                    "-s",        to_string(Size{info.width, info.height}),
                    "-i",        interlaced.path,
                    "-vf",       "bwdif=mode=send_field:parity=tff",
                    "-fps_mode", "passthrough",
                    "-pix_fmt",  "nv12",
                    "-f",        "rawvideo",
                    theirs.path});
  Samples bwdif(std::filesystem::file_size(theirs.path));
  std::ifstream(theirs.path, std::ios::binary)
      .read(reinterpret_cast<char*>(bwdif.data()), std::ssize(bwdif));
  report(clip.name + ", PSNR beside FFmpeg's bwdif", "dB", Better::Higher, psnr_of(ours, original),
         psnr_of(bwdif, original));
}

}  // namespace

void deinterlace_footage(const cuda::ContextRef& context) {
  for (const Footage& clip : load_footage(context)) compare_with_bwdif(context, clip);
}

void transcode_with_overlays(const cuda::ContextRef& context) {
  constexpr long kFrames = 6000;
  const Film film = joined(h264_clip({1920, 1080}, 300, 60), kFrames);
  const ScratchFile logo(".png");
  expect_success(test::Pipeline("videotestsrc num-buffers=1 pattern=ball "
                                "background-color=0x80204080 ! video/x-raw,format=RGBA,width=320,"
                                "height=160 ! pngenc ! filesink " +
                                test::location(logo.path))
                     .run());
  const auto rate_of_chain = [&](const std::string& elements) {
    return kFrames / seconds_of([&] {
             play_here(context, source_of(film) + " ! gpunvdec ! " + elements, kFrames);
           });
  };
  const std::string encoder = " ! queue ! gpucudaenc";
  const std::string converter = "gpucudaconvert logo-x=-40 logo-y=40 logo=\"" + logo.path + "\"";
  // Single runs differ by 10%, so the transcodes that are close take turns.
  const std::array close = {"gpucudaconvert" + encoder, converter + encoder,
                            "clockoverlay ! " + converter + encoder};
  std::array<std::vector<double>, 3> rates;
  for (size_t run = 0; run < 5 * close.size(); ++run)
    rates.at(run % 3).push_back(rate_of_chain(close.at(run % 3)));
  const double plain = median(rates[0]);
  report("1080p transcode with a logo, beside a plain one", "frames/s", Better::Higher,
         median(rates[1]), plain);
  report("  and clockoverlay", "frames/s", Better::Higher, median(rates[2]), plain);
  for (const auto& [name, elements] :
       {std::pair{"  and clockoverlay that the CPU blends",
                  "video/x-raw ! clockoverlay ! video/x-raw ! " + converter + encoder},
        {"  and timeoverlay, which changes in each frame",
         "timeoverlay ! queue ! " + converter + encoder},
        {"  timeoverlay without blending or encoding", std::string(kCuda) + " ! timeoverlay"}}) {
    report(name, "frames/s", Better::Higher, rate_of_chain(elements), plain);
  }
}

}  // namespace gstgpu::bench
