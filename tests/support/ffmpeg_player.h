// FFmpeg as the judge of what encoders write. Whatever it complains of fails the test.
#pragma once

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavutil/pixdesc.h>
}

#include "support/clips.h"
#include "support/pattern.h"

namespace gstgpu::test {

struct Played {
  // In display order, with times in nanoseconds.
  std::vector<std::shared_ptr<AVFrame>> frames;
  // Of the last sequence.
  std::string profile;
  int level = 0;
  int references = 0;

  // Whether they are the pattern's frames with these numbers, each component at `min_psnr` or more.
  testing::AssertionResult show(const Pattern& pattern, const std::vector<int>& numbers,
                                double min_psnr = 34) const;
  // Of the types of all frames: K for a key frame, else I, P or B.
  std::string types() const;
};

// `decoder_name` is one of FFmpeg's, if not the usual one.
Played play(const CodedStream& stream, const char* decoder_name = nullptr);
Played play_file(const std::string& path);

// From `first` up to, and without, `end`.
std::vector<int> frames_from(int first, int end);
std::vector<uint16_t> samples_of(const AVFrame& frame, int component);
// Infinite if they are equal. An empty `area` is the whole frame.
double psnr(const AVFrame& frame, const Pattern& pattern, int number, int component,
            Rect area = {});

}  // namespace gstgpu::test
