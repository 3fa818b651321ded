// Clients that we did not write run on the simulator, and show what a driver is used to getting.
#include <set>

#include "nvenc.h"

namespace gstgpu::test {
namespace {

struct Comparison {
  const char* ours;
  const char* ffmpeg;
  const char* upstream;
};

// Upstream's kilobit has 1024 bits, so 1024 of ours are 1000 of its.
constexpr Comparison kComparisons[] = {
    {"rate-control=cbr bitrate=1024 vbv-buffer-size=512 gop-size=30 b-frames=2 b-pyramid=false",
     "-rc cbr -b:v 1024k -maxrate 1024k -bufsize 512k -g 30 -bf 2 -b_ref_mode disabled",
     "rc-mode=cbr bitrate=1000 max-bitrate=1000 vbv-buffer-size=500 gop-size=30 bframes=2"},
    {"bitrate=1024 max-bitrate=2048 vbv-buffer-size=2048 lookahead=8 spatial-aq=true aq-strength=7 "
     "temporal-aq=true",
     "-rc vbr -b:v 1024k -maxrate 2048k -bufsize 2048k -g 250 -bf 0 -rc-lookahead 8 -spatial-aq 1 "
     "-aq-strength 7 -temporal-aq 1",
     "rc-mode=vbr bitrate=1000 max-bitrate=2000 vbv-buffer-size=2000 gop-size=250 rc-lookahead=8 "
     "spatial-aq=true aq-strength=7 temporal-aq=true"},
    {"", "-rc vbr -cq 23 -b:v 0 -g 250 -bf 0", "rc-mode=vbr const-quality=23 gop-size=250"},
    {"rate-control=cqp quality=25 slices=2",
     "-rc constqp -qp 25 -i_qfactor 1 -b_qfactor 1 -b_qoffset 0 -b:v 0 -g 250 -bf 0 -slices 2",
     "rc-mode=constqp qp-const-i=25 qp-const-p=25 qp-const-b=25 gop-size=250 num-slices=2"},
};

class Calibration : public SimulatedNvenc {
 protected:
  // Runs a client, which must write a good file and print nothing. Returns the names of the
  // initialisation parameters in which it differs from gpunvenc.
  std::set<std::string> differences(const Comparison& comparison, const std::string& command,
                                    const std::string& file) {
    simulate("");
    const auto [succeeded, printed] = run_shell(command);
    EXPECT_TRUE(succeeded) << printed;
    EXPECT_EQ(printed, "");
    EXPECT_TRUE(play_file(file).show({}, frames_from(0, kFrames), 30));
    const Call theirs = traced("initialize").at(0);

    simulate("");
    EXPECT_EQ(
        EncoderRun(std::string("gpunvenc name=encoder ") + comparison.ours + " ! video/x-h264")
            .encode(1, kUsualInput + std::string(",colorimetry=bt709")),
        "");
    std::set<std::string> names;
    for (const std::vector<Call> ours = traced("initialize");
         const auto& [name, value] : ours.at(0)) {
      if (theirs.at(name) != value) names.insert(name);
    }
    return names;
  }

  static void write_frames(const std::string& path) {
    GstVideoInfo info;
    gst_video_info_set_format(&info, GST_VIDEO_FORMAT_NV12, 256, 144);
    Bytes bytes;
    for (int i = 0; i < kFrames; ++i)
      append(bytes, MappedBuffer(Pattern().frame(info, i).get()).bytes());
    g_file_set_contents(path.c_str(), reinterpret_cast<const char*>(bytes.data()),
                        std::ssize(bytes), nullptr);
  }

  static constexpr int kFrames = 40;
  const TemporaryFile raw_;
  const TemporaryFile coded_;
};

// docs/simulators.md explains each of the differences.
TEST_F(Calibration, WithFfmpeg) {
  if (!run_shell(
           "ffmpeg -version | grep -q '^ffmpeg version 8' && ffmpeg -encoders | grep -q h264_nvenc")
           .first)
    GTEST_SKIP() << "needs FFmpeg 8 with h264_nvenc";
  const std::set<std::string> explained = {"qpMapMode",
                                           "outputPictureTimingSEI",
                                           "enableTimeCode",
                                           "videoFormat",
                                           "enableInitialRCQP",
                                           "disableIadapt",
                                           "level",
                                           "maxBitRate",
                                           "enableFillerDataInsertion"};
  write_frames(raw_.path);
  for (const Comparison& comparison : kComparisons) {
    const std::string command =
        "ffmpeg -nostdin -v error -y -f rawvideo -pix_fmt nv12 -s 256x144 -r 30 -i " + raw_.path +
        " -vf setparams=color_primaries=bt709:color_trc=bt709:colorspace=bt709:range=tv -c:v "
        "h264_nvenc -preset p4 -tune hq -profile:v high " +
        comparison.ffmpeg + " -f h264 " + coded_.path;
    for (const std::string& name : differences(comparison, command, coded_.path)) {
      EXPECT_TRUE(explained.contains(name)) << name << " at " << comparison.ffmpeg;
    }
  }
}

TEST_F(Calibration, WithUpstream) {
  if (!run_shell("gst-inspect-1.0 nvh264enc | grep -q num-slices").first)
    GTEST_SKIP() << "needs the nvh264enc of GStreamer 1.28";
  const std::set<std::string> explained = {"qpMapMode",         "outputAUD",
                                           "repeatSPSPPS",      "bitstreamRestrictionFlag",
                                           "entropyCodingMode", "maxEncodeWidth",
                                           "maxEncodeHeight",   "sliceMode",
                                           "sliceModeData",     "disableBadapt",
                                           "profileGUID.Data1", "level",
                                           "maxBitRate",        "enableFillerDataInsertion"};
  write_frames(raw_.path);
  for (bool upload = false; const Comparison& comparison : kComparisons) {
    upload = !upload;
    const std::string command =
        "gst-launch-1.0 -q filesrc " + location(raw_.path) +
        " ! rawvideoparse format=nv12 width=256 height=144 framerate=30/1 colorimetry=bt709 ! " +
        (upload ? "cudaupload ! " : "") + "nvh264enc preset=p4 tune=high-quality " +
        comparison.upstream + " ! video/x-h264,profile=high,stream-format=byte-stream ! filesink " +
        location(coded_.path);
    for (const std::string& name : differences(comparison, command, coded_.path)) {
      EXPECT_TRUE(explained.contains(name)) << name << " at " << comparison.upstream;
    }
  }
}

}  // namespace
}  // namespace gstgpu::test
