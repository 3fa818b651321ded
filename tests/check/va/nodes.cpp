// What the probe finds on each node, and what it says of those that do not work.
#include <grp.h>

#include <filesystem>
#include <regex>
#include <set>

#include "simulated.h"

namespace gstgpu::test {
namespace {

class VaNodes : public SimulatedVa {
 protected:
  const GstStructure* probe(const std::string& device = "") {
    const ElementRef element(
        GST_ELEMENT(gst_object_ref_sink(gst_element_factory_make("gpuvaapiprobe", nullptr))));
    if (!device.empty()) g_object_set(element.get(), "device", device.c_str(), nullptr);
    GstStructure* found = nullptr;
    g_object_get(element.get(), "capabilities", &found, nullptr);
    return results_.emplace_back(found).get();
  }
  const GstStructure* only_node(const std::string& device = "") {
    return items_in(probe(device), "devices").at(0);
  }

  // Returns the first problem's cause, followed by its message.
  static std::string problem_of(const GstStructure* owner) {
    const GstStructure* problem = items_in(owner, "problems").at(0);
    return text_in(problem, "cause") + ": " + text_in(problem, "message");
  }
  static const GstStructure* ability_of(const GstStructure* device, const std::string& profile,
                                        const std::string& entrypoint) {
    for (const GstStructure* ability : items_in(device, "abilities")) {
      if (text_in(ability, "va-profile") == profile &&
          text_in(ability, "va-entrypoint") == entrypoint)
        return ability;
    }
    throw std::runtime_error("There is no " + profile + " with " + entrypoint);
  }

 private:
  std::vector<StructurePtr> results_;
};

TEST_F(VaNodes, AreDescribedInFull) {
  const GstStructure* device = only_node();
  EXPECT_EQ(text_in(device, "driver"), "iHD");
  EXPECT_TRUE(says(text_in(device, "version"), "VA-API 1."));
  const StructurePtr expected(gst_structure_from_string(
      "ability, task=encode, codec=h265, element=(string)\"\", profiles=<main-10>, "
      "chroma=(string)<\"4:2:0\">, depths=<10>,"
      "min-width=128, min-height=128, max-width=8192, max-height=8192, engines=0,"
      "memory=(string)<\"memory:SystemMemory\", \"memory:VAMemory\", \"memory:DMABuf\">, "
      "formats=<P010_10LE>,"
      "rate-controls=<cbr, vbr, cqp>, va-profile=VAProfileHEVCMain10, "
      "va-entrypoint=VAEntrypointEncSliceLP,"
      "surface-memory=<va, user-pointer, drm-prime, drm-prime-2>, "
      "drm-formats=(string)<\"P010:0x0100000000000009\">",
      nullptr));
  EXPECT_EQ(take_string(gst_structure_to_string(
                ability_of(device, "VAProfileHEVCMain10", "VAEntrypointEncSliceLP"))),
            take_string(gst_structure_to_string(expected.get())));
  const GstStructure* decoder = ability_of(device, "VAProfileAV1Profile0", "VAEntrypointVLD");
  EXPECT_EQ(words_in(decoder, "formats"), (Words{"NV12", "P010_10LE"}));
  EXPECT_EQ(words_in(decoder, "rate-controls"), Words());
  EXPECT_EQ(text_in(ability_of(device, "VAProfileNone", "VAEntrypointVideoProc"), "task"),
            "convert");
  EXPECT_TRUE(says(problem_of(device), "unsupported: It does not encode AV1."));

  simulate("gpu=amd");
  EXPECT_EQ(
      words_in(ability_of(only_node(), "VAProfileH264High", "VAEntrypointEncSlice"), "drm-formats"),
      Words{"NV12"});
  const GstStructure* high = ability_of(only_node(), "VAProfileH264High", "VAEntrypointVLD");
  EXPECT_EQ(words_in(high, "chroma"), Words{"4:2:0"});
  EXPECT_EQ(words_in(high, "formats"), (Words{"NV12", "YUY2"}));
  simulate("gpu=old");
  const GstStructure* old = ability_of(only_node(), "VAProfileH264Main", "VAEntrypointVLD");
  EXPECT_EQ(number_in(old, "max-height"), 1088);
  EXPECT_TRUE(says(problem_of(only_node()), "unsupported: It does not decode H.265 or AV1."));
  EXPECT_EQ(words_in(old, "memory"), (Words{"memory:SystemMemory", "memory:VAMemory"}));
}

TEST_F(VaNodes, ConvertAtTheDepthsOfTheirPixelFormats) {
  const GstStructure* converter = ability_of(only_node(), "VAProfileNone", "VAEntrypointVideoProc");
  EXPECT_EQ(words_in(converter, "depths"), (Words{"8", "10"}));
  EXPECT_EQ(words_in(converter, "chroma"), (Words{"4:2:0", "rgb"}));
}

TEST_F(VaNodes, HaveRgbAsAChromaFormatOnlyInJpeg) {
  const auto chroma_of = [&](const char* profile) {
    return words_in(ability_of(only_node(), profile, "VAEntrypointVLD"), "chroma");
  };
  EXPECT_EQ(chroma_of("VAProfileMPEG2Main"), Words{"4:2:0"});
  EXPECT_EQ(chroma_of("VAProfileJPEGBaseline"), (Words{"4:2:0", "4:2:2", "rgb"}));
}

TEST_F(VaNodes, AgreeWithVainfo) {
  if (take_string(g_find_program_in_path("vainfo")).empty()) GTEST_SKIP() << "needs vainfo";
  for (const std::string shape : {"intel", "amd", "nvidia"}) {
    simulate("gpu=" + shape);
    const GstStructure* device = only_node();
    const std::string text = run_shell("vainfo --all --display drm --device " + node(128)).second;
    ASSERT_TRUE(says(text, "Driver version: " + text_in(device, "name")));
    const std::regex heading("(VAProfile\\w+)/(VAEntrypoint\\w+)");
    size_t count = 0;
    for (std::sregex_iterator pair(text.begin(), text.end(), heading), end; pair != end;
         ++pair, ++count) {
      SCOPED_TRACE(pair->str());
      const GstStructure* ability = ability_of(device, pair->str(1), pair->str(2));
      if (text_in(ability, "task") == "other") continue;
      const std::string section =
          pair->suffix().str().substr(0, pair->suffix().str().find("VAProfile"));
      const auto all = [&](const char* pattern) {
        const std::regex wanted(pattern);
        std::set<std::string> found;
        for (std::sregex_iterator one(section.begin(), section.end(), wanted); one != end; ++one)
          found.insert(take_string(g_ascii_strdown(one->str(1).c_str(), -1)));
        return found;
      };
      const auto ours = [&](const char* field) {
        const Words words = words_in(ability, field);
        return std::set(words.begin(), words.end());
      };
      EXPECT_EQ(all("MaxPictureWidth +: (\\d+)"),
                std::set{std::to_string(number_in(ability, "max-width"))});
      EXPECT_EQ(all("MaxPictureHeight +: (\\d+)"),
                std::set{std::to_string(number_in(ability, "max-height"))});
      EXPECT_EQ(all("VA_RC_(\\w+)"), ours("rate-controls"));
      // vainfo repeats what a driver claims beyond the profile, and lists no pixel formats.
      if (pair->str(1) == "VAProfileH264High" || pair->str(1) == "VAProfileNone") continue;
      EXPECT_EQ(all("VA_RT_FORMAT_YUV420_(10)").size(), ours("depths").count("10"));
    }
    EXPECT_EQ(count, items_in(device, "abilities").size());
  }
}

TEST_F(VaNodes, AreAllFoundAcrossGapsAndBadOnes) {
  simulate("gpu=none/locked/vgem/none/amd/v3d/intel");
  Words found;
  for (const GstStructure* device : items_in(probe(), "devices"))
    found.push_back(text_in(device, "path") + " " + text_in(device, "driver"));
  EXPECT_EQ(found, (Words{node(129) + " ", node(130) + " ", node(132) + " radeonsi",
                          node(133) + " ", node(134) + " iHD"}));
  EXPECT_EQ(items_in(probe(node(134)), "devices").size(), 1U);
  EXPECT_EQ(text_in(only_node(node(134)), "driver"), "iHD");
}

TEST_F(VaNodes, SayWhyThereAreNone) {
  simulate("no-dri");
  EXPECT_TRUE(says(problem_of(probe()), "missing-device: There is no /dev/dri."));
  simulate("gpu=none");
  EXPECT_TRUE(says(problem_of(probe()), "/dev/dri has no render node"));
  simulate("gpu=none/intel");
  EXPECT_TRUE(says(problem_of(only_node(node(128))),
                   "No such file or directory. The render nodes are " + node(129)));
}

TEST_F(VaNodes, SayWhyTheyDoNotStart) {
  const std::pair<std::string, std::string> cases[] = {
      {"gpu=locked,group=0", std::string("permission: This user may not open ") + node(128) +
                                 ". Add it to the group " + getgrgid(0)->gr_name},
      {"gpu=locked,group=54321", "the group 54321 "},
      {"gpu=confined", "Start its container with --device " + node(128)},
      {"gpu=vgem", "missing-device: " + node(128) + " is not a GPU: it belongs to vgem."},
      {"gpu=v3d",
       "missing-driver: There is no VA-API driver for " + node(128) + ", which belongs to v3d."},
      {"gpu=amd,fail=vaInitialize", "radeonsi_drv_video.so init failed"}};
  for (const auto& [options, words] : cases) {
    simulate(options);
    EXPECT_TRUE(says(problem_of(only_node()), words));
  }
  simulate("gpu=amd");
  EXPECT_TRUE(
      says(problem_of(only_node("/dev/null")), "/dev/null is not a GPU: it is no DRM device."));
  const Variable elsewhere("LIBVA_DRIVERS_PATH", test_file("clips"));
  EXPECT_TRUE(says(problem_of(only_node()), "mesa-va-drivers), and check LIBVA_DRIVERS_PATH."));
}

TEST_F(VaNodes, NameADriverThatIsForcedOnThem) {
  simulate("gpu=intel/amd");
  {
    const Variable forced("LIBVA_DRIVER_NAME", "radeonsi");
    const auto devices = items_in(probe(), "devices");
    EXPECT_TRUE(says(problem_of(devices.at(0)),
                     "settings: LIBVA_DRIVER_NAME=radeonsi forces another vendor's driver on " +
                         node(128) + ", which belongs to i915. Unset it, or set it to iHD."));
    EXPECT_EQ(text_in(devices.at(1), "driver"), "radeonsi");
  }
  const Variable forced("LIBVA_DRIVER_NAME", "typo");
  EXPECT_TRUE(says(problem_of(only_node()),
                   "LIBVA_DRIVER_NAME=typo names a driver that is not installed."));
}

// The simulator ends the program if an object is left.
TEST_F(VaNodes, LoseOnlyWhatAFailingCallWasAboutAndLeakNothing) {
  const auto open_files = [] {
    return std::ranges::distance(std::filesystem::directory_iterator("/proc/self/fd"));
  };
  const size_t all = items_in(only_node(), "abilities").size();
  const auto before = open_files();
  for (const auto& [call, lost] : {std::pair<std::string, size_t>{"vaQueryConfigProfiles:1", all},
                                   {"vaQueryConfigEntrypoints:2", 1},
                                   {"vaGetConfigAttributes:2", 1},
                                   {"vaCreateConfig:2", 1},
                                   {"vaQuerySurfaceAttributes:1", 1},
                                   {"vaQuerySurfaceAttributes:2", 1},
                                   {"vaCreateSurfaces:1", 0},
                                   {"vaExportSurfaceHandle:1", 0}}) {
    simulate("fail=" + call);
    const GstStructure* device = only_node();
    EXPECT_EQ(items_in(device, "abilities").size(), all - lost) << call;
    EXPECT_EQ(!!says(problem_of(device), "(operation failed)"), lost > 0) << call;
  }
  EXPECT_EQ(open_files(), before);
}

TEST_F(VaNodes, ShowInGstInspectAndGstLaunchWithoutAStaleRegistry) {
  const std::string inspect = "gst-inspect-1.0 gpuvaapiprobe";
  simulate("no-dri");
  EXPECT_TRUE(says(run_shell(inspect).second, "There is no /dev/dri."));
  simulate("gpu=amd");
  EXPECT_TRUE(says(run_shell(inspect).second, "encode   av1    128x128-8192x4352"));
  const std::string launched =
      run_shell("gst-launch-1.0 -m videotestsrc num-buffers=1 ! gpuvaapiprobe ! fakesink").second;
  for (const char* words :
       {"gpu-capabilities, api=(string)vaapi", "VAProfileAV1Profile0", "gpuvaapiprobe-verdict"})
    EXPECT_TRUE(says(launched, words));
}

TEST_F(VaNodes, KeepAnyNameAsTextInJson) {
  simulate("gpu=old");
  const auto [succeeds, json] = run_shell("gst-gpu-info --json vaapi");
  EXPECT_TRUE(succeeds);
  EXPECT_TRUE(says(json, "\"name\": \"Intel \\\"old\\\" driver, \xEF\xBF\xBD is no UTF-8\\\\\","));
}

}  // namespace
}  // namespace gstgpu::test
