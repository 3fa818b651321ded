// Headless Chromium plays the default output.
#include <unistd.h>

#include <fstream>

#include "writing.h"

namespace gstgpu::test {
namespace {

// The page plays the video to its end, and logs what it saw and heard. It then closes the browser.
constexpr const char* kPlayerPage = R"(<video muted src="out.mp4"></video><script>
async function watch() {
  const video = document.querySelector("video");
  await video.play();
  await new Promise((resolve, reject) => { video.onended = resolve; video.onerror = reject; });
  const canvas = new OffscreenCanvas(video.videoWidth, video.videoHeight).getContext("2d");
  canvas.drawImage(video, 0, 0);
  const seen = [0, 1, 2, 3, 4, 5].flatMap(
      bar => [...canvas.getImageData(32 * bar + 16, 16, 1, 1).data.slice(0, 3)]);
  const file = await (await fetch(video.src)).arrayBuffer();
  const sound = (await new OfflineAudioContext(1, 1, 48000).decodeAudioData(file)).getChannelData(0);
  return [video.duration, sound.indexOf(Math.max(...sound)), ...seen].join(" ");
}
watch().catch(String).then(result => { console.log("RESULT " + result); window.close(); });
</script>)";

using Browser = WriterTest;

TEST_F(Browser, PlaysTheDefaultOutputWithItsColoursAndItsSoundInTime) {
  if (take_string(g_find_program_in_path("chromium")).empty())
    GTEST_SKIP() << "needs the command chromium";
  if (!has_factory("avenc_aac")) GTEST_SKIP() << "needs avenc_aac";
  constexpr uint8_t kBars[][3] = {{255, 0, 0},     {0, 255, 0},  {0, 0, 255},
                                  {128, 128, 128}, {30, 30, 30}, {200, 90, 40}};
  const TestWriter writer(path("out.mp4"));
  const auto bars = [&](int, int channel, int, int x) {
    const auto& bar = kBars[x / 32];
    return static_cast<float>(bar[channel]) / 255;
  };
  std::vector<float> click(12000);
  click[6000] = 1;
  ASSERT_EQ(writer.write_from_host(Array(6, {192, 32}, bars, GST_GPU_DATA_TYPE_FLOAT32)), "");
  ASSERT_EQ(writer.write(click), "");
  ASSERT_EQ(writer.finish(), "");

  std::ofstream(path("page.html")) << kPlayerPage;
  const std::string log =
      run_shell(
          "env -u LD_LIBRARY_PATH -u LD_PRELOAD timeout 120 chromium --headless --disable-gpu "
          "--disable-quic --no-first-run --disable-background-networking "
          "--disable-component-update --disable-sync '--host-resolver-rules=MAP * ~NOTFOUND' "
          "--allow-file-access-from-files --enable-logging=stderr " +
          std::string(geteuid() == 0 ? "--no-sandbox " : "") +
          in_quotes("--user-data-dir=" + path("profile")) + " " + in_quotes(path("page.html")))
          .second;
  ASSERT_TRUE(says(log, "RESULT "));
  std::istringstream result(log.substr(log.find("RESULT ") + 7));
  double duration = 0;
  int loudest = 0;
  ASSERT_TRUE(result >> duration >> loudest) << result.str();
  EXPECT_NEAR(duration, 0.25, 0.001);
  EXPECT_EQ(loudest, 6000);
  for (const auto& bar : kBars) {
    for (int channel = 0; channel < 3; ++channel) {
      int seen = -100;
      result >> seen;
      // Without a GPU, Chromium gives BT.709's Cb a weight of 2 in blue, and not 2.11.
      EXPECT_NEAR(seen, bar[channel], channel == 2 ? 13 : 3) << result.str().substr(0, 100);
    }
  }
}

}  // namespace
}  // namespace gstgpu::test
