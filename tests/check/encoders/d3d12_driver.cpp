// What the driver is told, and what the element makes of its answers.
#include "d3d12.h"

namespace gstgpu::test {
namespace {

using D3d12Driver = SimulatedD3d12;

// The simulator's LUIDs have the high part -2, and their low parts count from 2^31.
std::string luid_of(int adapter) {
  return std::to_string(-2 * (int64_t{1} << 32) + (int64_t{1} << 31) + adapter);
}

TEST_F(D3d12Driver, GetsEachRateControlAsD3d12SpellsIt) {
  // The words are the mode (1 to 4 for CQP, CBR, VBR and QVBR), the average and peak bit rates, the
  // VBV size, the min and max QP, and the quality target.
  const std::pair<const char*, Words> cases[] = {
      {"rate-control=cqp", {"1", "0", "0", "0", "0", "51", "0"}},
      {"rate-control=cbr bitrate=600 vbv-buffer-size=300",
       {"2", "600000", "600000", "300000", "0", "51", "0"}},
      {"bitrate=1200 qp-min=10 qp-max=40", {"3", "1200000", "2400000", "2400000", "10", "40", "0"}},
      {"quality=20 max-bitrate=500", {"4", "500000", "500000", "500000", "0", "51", "20"}}};
  for (const auto& [properties, expected] : cases) {
    simulate("");
    ASSERT_EQ(EncoderRun(encoder(properties)).encode(3), "");
    Words given;
    for (const char* name : {"mode", "average", "peak", "buffer", "min", "max", "target"})
      given.push_back(traced("rate").at(0).at(name));
    EXPECT_EQ(given, expected) << properties;
  }
}

TEST_F(D3d12Driver, GetsANewRateInPlaceWhereItCan) {
  for (const auto& [gpu, types, flags] : {std::tuple{"gpu=full", "KPPP", Words{"0", "1"}},
                                          {"intel", "KPPP", Words{"0", "0"}},
                                          {"fixed-rate", "KPKP", Words{"0", "0"}},
                                          {"gpu=old", "KPKP", Words{"0", "0"}}}) {
    simulate(gpu);
    EncoderRun run(encoder("rate-control=cbr bitrate=300"));
    ASSERT_TRUE(run.start());
    ASSERT_EQ(run.push_frames(2), GST_FLOW_OK);
    run.set("bitrate", "900");
    ASSERT_EQ(run.push_frames(2), GST_FLOW_OK);
    ASSERT_EQ(run.finish(), "");
    EXPECT_EQ(column(traced("rate"), "peak"), (Words{"300000", "900000"}));
    EXPECT_EQ(column(traced("rate"), "changed"), flags);
    EXPECT_EQ(play(run.output()).types(), types);
  }
}

// The specification lets a driver fail the picture that brings such a change.
TEST_F(D3d12Driver, GetsNewQpLimitsOrOnlyANewVbvSizeInANewSession) {
  for (const auto& [property, value] :
       {std::pair{"qp-min", "12"}, {"qp-max", "40"}, {"vbv-buffer-size", "200"}}) {
    EncoderRun run(encoder("bitrate=300 qp-min=10"));
    ASSERT_TRUE(run.start());
    ASSERT_EQ(run.push_frames(2), GST_FLOW_OK);
    run.set(property, value);
    ASSERT_EQ(run.push_frames(2), GST_FLOW_OK);
    ASSERT_EQ(run.finish(), "");
    EXPECT_EQ(play(run.output()).types(), "KPKP") << property;
  }
}

TEST_F(D3d12Driver, GetsQpMapsInANewSessionFromTheFirstRegionOfInterestOn) {
  // H.265's CuQpDeltaVal ends at -26.
  for (const auto& [options, codec, offset] : {std::tuple{"", Codec::H264, "-40"},
                                               {"", Codec::H265, "-26"},
                                               {"intel", Codec::Av1, "-200"},
                                               {"fixed-rate", Codec::H264, "-40"}}) {
    simulate(options);
    EncoderRun run(encoder("roi-delta-qp=-40", codec));
    ASSERT_TRUE(run.start());
    ASSERT_EQ(run.push_frames(1), GST_FLOW_OK);
    for (int round = 0; round < 2; ++round) {
      BufferRef frame = run.next_frame();
      gst_buffer_add_video_region_of_interest_meta(frame.get(), "face", 0, 0, 8, 8);
      ASSERT_EQ(run.push(std::move(frame)), GST_FLOW_OK);
      ASSERT_EQ(run.push_frames(1), GST_FLOW_OK);
    }
    ASSERT_EQ(run.finish(), "");
    EXPECT_EQ(column(traced("encode"), "map"), (Words{"none", offset, "0", offset, "0"}));
    EXPECT_EQ(column(traced("encode"), "flags"), Words(5, "0"));
    EXPECT_EQ(play(run.output()).types(), "KKPPP");
  }
}

// The specification maps the QPs -12 to 51 of 10-bit H.265 to 0 to 63.
TEST_F(D3d12Driver, CodesTheSameConstantQpAtEitherDepth) {
  for (const std::string format : {"NV12", "P010_10LE"}) {
    ASSERT_EQ(EncoderRun(encoder("rate-control=cqp quality=51", Codec::H265))
                  .encode(1, "width=256,height=144,framerate=30/1,format=" + format),
              "");
  }
  EXPECT_EQ(column(traced("encode"), "qp"), (Words{"51", "51"}));
}

TEST_F(D3d12Driver, IsToldOfTheBytesThatAreAddedToItsOwn) {
  const std::string input = std::string(kUsualInput) + ",content-light-level=(string)1000:400";
  Bytes captions;
  for (int triplet = 0; triplet < 10; ++triplet)
    captions.insert(captions.end(), {0xFC, 0x94, 0x2C});
  for (const auto& [codec, properties, fields] :
       {std::tuple{Codec::H264, "gop-size=3", ""},
        {Codec::H264, "gop-size=3 aud=false", ",stream-format=avc"},
        {Codec::H265, "gop-size=3 intra-refresh=true", ""},
        {Codec::Av1, "gop-size=3 slices=2", ""}}) {
    SCOPED_TRACE(encoder(properties, codec, fields));
    simulate("");
    EncoderRun run(encoder(properties, codec, fields));
    ASSERT_TRUE(run.start(input));
    ASSERT_EQ(run.push_frames(4), GST_FLOW_OK);
    BufferRef frame = run.next_frame();
    gst_buffer_add_video_caption_meta(frame.get(), GST_VIDEO_CAPTION_TYPE_CEA708_RAW,
                                      captions.data(), captions.size());
    ASSERT_EQ(run.push(std::move(frame)), GST_FLOW_OK);
    ASSERT_EQ(run.finish(), "");
    const CodedStream output = run.output();
    const std::vector<Call> calls = traced("encode");
    ASSERT_EQ(calls.size(), 5U);
    for (size_t index = 0; index < calls.size(); ++index) {
      const auto size = static_cast<int>(gst_buffer_get_size(output.buffers.at(index).get()));
      // AV1's header depends on what the driver then chooses, and SEI may need emulation
      // prevention.
      EXPECT_NEAR(std::stoi(calls[index].at("headers")), size - std::stoi(calls[index].at("bytes")),
                  codec == Codec::Av1 ? 6 : 1)
          << index;
    }
  }
}

TEST_F(D3d12Driver, GetsTheBestDeblockingModeThatItHas) {
  // The option has a bit for each value of disable_deblocking_filter_idc.
  for (const auto& [modes, expected] : {std::pair{"7", "0"}, {"6", "2"}, {"2", "1"}}) {
    simulate(std::string("deblocking=") + modes);
    ASSERT_EQ(EncoderRun(encoder()).encode(1), "");
    EXPECT_EQ(column(traced("h264"), "deblocking"), Words{expected});
  }
}

// The simulator aborts if the two lists together exceed the capacity.
TEST_F(D3d12Driver, GetsListsWithinItsDpbCapacity) {
  for (const auto& [capacity, types] : {std::pair{"1", "KPPPPPPPP"}, {"2", "KBBBPBBBP"}}) {
    for (const Codec codec : {Codec::H264, Codec::H265}) {
      simulate(std::string("dpb=") + capacity);
      EncoderRun run(encoder("b-frames=3 ref-frames=4", codec));
      ASSERT_EQ(run.encode(9), "");
      const Played played = play(run.output());
      EXPECT_TRUE(played.show(run.pattern, frames_from(0, 9)));
      EXPECT_EQ(played.types(), types);
    }
  }
}

TEST_F(D3d12Driver, GetsTheMainTierIfItHasNoOther) {
  simulate("main-tier");
  for (const Codec codec : {Codec::H265, Codec::Av1}) {
    EncoderRun run(encoder("bitrate=32000", codec));
    ASSERT_EQ(run.encode(1), "");
    EXPECT_EQ(run.output_field("level") + " " + run.output_field("tier"), "6.1 main");
  }
}

TEST_F(D3d12Driver, GetsPresetsAsQualityVsSpeed) {
  for (const char* preset : {"p1", "p4", "p7"}) {
    ASSERT_EQ(EncoderRun(encoder(std::string("preset=") + preset)).encode(1), "");
  }
  EXPECT_EQ(column(traced("rate"), "quality"), (Words{"0", "6", "12"}));
}

TEST_F(D3d12Driver, GetsTheLevelThatTheStreamStates) {
  // The expected numbers are the values of level 4.1 in d3d12video.h.
  for (const Codec codec : kCodecs) {
    ASSERT_EQ(EncoderRun(encoder("", codec, ",level=(string)4.1")).encode(1), "");
  }
  EXPECT_EQ(column(traced("heap"), "level"), (Words{"12", "6", "9"}));
}

TEST_F(D3d12Driver, RefreshesOncePerPeriod) {
  EncoderRun run(encoder("intra-refresh=true gop-size=8"));
  ASSERT_EQ(run.encode(18), "");
  EXPECT_EQ(column(traced("refresh"), "index"), (Words{"0", "1", "2", "3", "4", "5", "0", "1"}));
  EXPECT_TRUE(play(run.output()).show(run.pattern, frames_from(0, 18)));
}

TEST_F(D3d12Driver, NamesSettingsThatItRefuses) {
  simulate("refuse-b");
  EXPECT_TRUE(
      says(EncoderRun(encoder("b-frames=1")).encode(1),
           "cannot encode 256x144 H.264 with these settings (GOP_STRUCTURE_NOT_SUPPORTED)"));
}

TEST_F(D3d12Driver, DoesWithoutRateOptionsThatItOffersAndThenRefuses) {
  // The numbers are the rate control flags of d3d12video.h.
  for (const auto& [flag, warning] : {std::pair{0x01, "Regions of interest are ignored"},
                                      {0x04, "the device takes no QP limits"},
                                      {0x20, "vbv-buffer-size is left to the driver"},
                                      {0x80, "The speed of the preset is left to the driver"}}) {
    simulate("");
    // The element reads the capabilities in READY, before the driver starts to refuse the flag.
    EncoderRun run(encoder("bitrate=500 qp-min=5"));
    run.set_state(GST_STATE_READY);
    simulate("refuse-rate-flags=" + std::to_string(flag));
    ASSERT_EQ(run.encode(2), "");
    EXPECT_TRUE(says(run.warnings(), warning));
    const Call rate = traced("rate").at(0);
    EXPECT_EQ((Words{rate.at("min"), rate.at("buffer"), rate.at("quality")}),
              (Words{flag == 0x04 ? "0" : "5", flag == 0x20 ? "0" : "1000000",
                     flag == 0x80 ? "0" : "6"}));
  }
}

TEST_F(D3d12Driver, IsNotAskedForWhatItOnlySeemsToHave) {
  simulate("fixed-q");
  EXPECT_TRUE(says(EncoderRun(encoder("bitrate=500", Codec::Av1)).encode(1),
                   "Cannot use rate-control=vbr"));
  simulate("one-frame-refresh");
  EncoderRun run(encoder("intra-refresh=true"));
  EXPECT_EQ(run.encode(1), "");
  EXPECT_TRUE(says(run.warnings(), "intra-refresh=true becomes false"));
}

TEST_F(D3d12Driver, GetsH265AsRealDriversAreReportedToCodeIt) {
  for (const char* options : {"small-blocks", "low-delay-b"}) {
    simulate(options);
    EncoderRun run(encoder("preset=p7", Codec::H265));
    ASSERT_EQ(run.encode(6, "format=NV12,width=208,height=144,framerate=30/1"), "");
    EXPECT_TRUE(play(run.output()).show(run.pattern, frames_from(0, 6))) << options;
  }
}

TEST_F(D3d12Driver, PadsAv1ToItsUnitAndSaysSo) {
  simulate("coarse-av1");
  EncoderRun run(encoder("quality=10", Codec::Av1));
  ASSERT_EQ(run.encode(1, "format=NV12,width=250,height=136,framerate=30/1"), "");
  EXPECT_TRUE(says(run.warnings(), "250x136 becomes 256x144"));
  const auto frame = play(run.output()).frames.at(0);
  EXPECT_EQ((Size{frame->width, frame->height}), (Size{256, 144}));
  EXPECT_GT(psnr(*frame, run.pattern, 0, 0, {0, 0, 250, 136}), 34);
  // FFmpeg turns the render size into the shape of a pixel.
  EXPECT_EQ(av_cmp_q(frame->sample_aspect_ratio, {250 * 144, 136 * 256}), 0);
}

TEST_F(D3d12Driver, NamesErrorFlagsAndKeepsTheFramesBeforeThem) {
  const std::pair<int, const char*> cases[] = {
      {1, "(CODEC_PICTURE_CONTROL_NOT_SUPPORTED)"},
      {2, "(SUBREGION_LAYOUT_CONFIGURATION_NOT_SUPPORTED)"},
      {4 + 8, "(INVALID_REFERENCE_PICTURES, RECONFIGURATION_REQUEST_NOT_SUPPORTED)"},
      {16 + 1024, "(INVALID_METADATA_BUFFER_SOURCE, error flags 1024)"}};
  for (const char* resolve : {"resolve=cpu", "resolve=gpu"}) {
    for (const auto& [flags, names] : cases) {
      simulate("error=3,flags=" + std::to_string(flags));
      EncoderRun run(encoder(resolve));
      EXPECT_TRUE(says(run.encode(9), names));
      EXPECT_TRUE(play(run.output()).show(run.pattern, frames_from(0, 2)));
    }
  }
  simulate("overflow=2");
  EXPECT_TRUE(says(EncoderRun(encoder()).encode(9), "does not fit"));
}

TEST_F(D3d12Driver, NamesARemovedDeviceAndStartsAgainOnANewOne) {
  for (const std::string resolve : {"cpu", "gpu"}) {
    for (const int picture : {1, 2, 6}) {
      simulate("late=1,remove=" + std::to_string(picture));
      EncoderRun run(encoder("b-frames=2 statistics=qp-map resolve=" + resolve));
      EXPECT_TRUE(says(run.encode(20), "the D3D12 device was removed (DXGI_ERROR_DEVICE_HUNG)"));
      run.set_state(GST_STATE_NULL);
      simulate("");
      EXPECT_EQ(EncoderRun(encoder()).encode(2), "");
    }
  }
}

// The simulator aborts if an object is released too early, or never.
TEST_F(D3d12Driver, SurvivesEachCallFailingAtEachOccurrence) {
  for (const std::string call :
       {"D3D12CreateDevice", "CreateCommandQueue", "CreateCommandAllocator", "CreateCommandList",
        "CreateFence", "CreateCommittedResource", "CreateVideoProcessor", "CreateVideoEncoder",
        "CreateVideoEncoderHeap1", "Map", "Close", "Reset", "Wait",
        "ResolveEncoderOutputMetadataCPU"}) {
    int failures = 0;
    for (int occurrence = 1; occurrence < 30; ++occurrence) {
      SCOPED_TRACE(call + ":" + std::to_string(occurrence));
      simulate("fail=" + call + ":" + std::to_string(occurrence));
      EncoderRun run(encoder(
          call.starts_with("Resolve") ? "b-frames=1" : "b-frames=1 statistics=qp-map resolve=gpu"));
      const std::string error =
          run.encode(call == "Reset" ? 20 : 3, "format=BGRx,width=128,height=64,framerate=30/1");
      if (traced("due").empty()) break;
      ++failures;
      // Without a video processor, the CPU converts.
      EXPECT_TRUE(says(error, call == "CreateVideoProcessor" ? "" : "(E_FAIL)"));
    }
    EXPECT_GT(failures, 0) << call;
  }
  simulate("fail=CreateCommittedResource:2,result=-2147024882");
  EXPECT_TRUE(says(EncoderRun(encoder()).encode(1), "(E_OUTOFMEMORY). Stop other work"));
}

TEST_F(D3d12Driver, IsChosenByNumberOrLuid) {
  const std::pair<std::string, const char*> cases[] = {
      {"", "1"}, {"device=2", "2"}, {"device=1 adapter-luid=" + luid_of(2), "2"}};
  for (const auto& [properties, adapter] : cases) {
    simulate("gpu=none/full/old");
    ASSERT_EQ(EncoderRun(encoder(properties)).encode(1), "");
    EXPECT_EQ(column(traced("encoder"), "adapter"), Words{adapter}) << properties;
  }
  const std::string second = "device=1 or adapter-luid=" + luid_of(1) + " is Simulated full GPU.";
  for (const auto& [properties, reason] :
       {std::pair{"device=3", "There is no adapter 3."},
        {"adapter-luid=5", "No adapter has the LUID 5."},
        {"device=0", "Simulated none GPU encodes no H.264, H.265 or AV1"}}) {
    const std::string error = EncoderRun(encoder(properties)).encode(1);
    EXPECT_TRUE(says(error, reason) && says(error, second)) << error;
  }
}

TEST_F(D3d12Driver, SaysWhatTheMachineLacks) {
  simulate("no-video-device");
  EXPECT_TRUE(says(EncoderRun(encoder()).encode(1), "encoding takes Windows 11"));
  const TemporaryFile registry;
  // This removes the simulator's folder, which is the first in the library path.
  const std::string without =
      "LD_LIBRARY_PATH=${LD_LIBRARY_PATH#*:} GST_REGISTRY_1_0=" + registry.path;
  const std::string output = run_shell(without + " gst-launch-1.0 gpud3d12enc; " + without +
                                       " gst-inspect-1.0 gpud3d12enc")
                                 .second;
  if (g_file_test("/dev/dxg", G_FILE_TEST_EXISTS)) return;
  EXPECT_TRUE(says(output, "Linux has Direct3D 12 only in WSL2"));
  EXPECT_TRUE(says(output, "none (0)"));
}

TEST_F(D3d12Driver, ReadsFramesFromItsPoolWhereTheyLie) {
  simulate("late=2");
  EncoderRun run(encoder("b-frames=2"));
  ASSERT_TRUE(run.start("format=NV12,width=200,height=144,framerate=30/1"));
  const ObjectRef<GstBufferPool> pool = run.proposed_pool();
  const StructurePtr config(gst_buffer_pool_get_config(pool.get()));
  GstCaps* caps = nullptr;
  gst_buffer_pool_config_get_params(config.get(), &caps, nullptr, nullptr, nullptr);
  gst_buffer_pool_config_set_params(config.get(), caps, run.info.size, 8, 8);
  gst_buffer_pool_config_add_option(config.get(), GST_BUFFER_POOL_OPTION_VIDEO_META);
  ASSERT_TRUE(gst_buffer_pool_set_config(pool.get(), gst_structure_copy(config.get())));
  ASSERT_TRUE(gst_buffer_pool_set_active(pool.get(), TRUE));
  for (int number = 0; number < 30; ++number) {
    BufferRef frame;
    ASSERT_EQ(gst_buffer_pool_acquire_buffer(pool.get(), frame.out(), nullptr), GST_FLOW_OK);
    run.pattern.draw(run.info, frame.get(), number);
    ASSERT_EQ(run.push(std::move(frame)), GST_FLOW_OK);
  }
  ASSERT_EQ(run.finish(), "");
  gst_buffer_pool_set_active(pool.get(), FALSE);
  EXPECT_TRUE(play(run.output()).show(run.pattern, frames_from(0, 30), INFINITY));
  // A copy would take a further buffer with rows of 256 bytes. The textures are used in turn.
  const Words widths = column(traced("resource"), "width");
  EXPECT_EQ(std::ranges::count(widths, std::to_string(256 * 144 * 3 / 2)), 8);
  EXPECT_LT(std::ranges::count(widths, "200"), 15);
}

TEST_F(D3d12Driver, IsWhatGpuencTakes) {
  EncoderRun run("gpuenc name=encoder gop-size=2 ! video/x-h265");
  ASSERT_EQ(run.encode(3), "");
  EXPECT_EQ(std::ranges::count(run.factories(), "gpud3d12enc"), 1);
  EXPECT_EQ(play(run.output()).types(), "KPK");
}

TEST_F(D3d12Driver, GetsCudaFramesThroughGpuenc) {
  const auto [succeeded, output] = run_shell(
      "LD_LIBRARY_PATH=$GST_GPU_TEST_FOLDER/simulators:$LD_LIBRARY_PATH "
      "GST_REGISTRY_1_0=$GST_REGISTRY_1_0.cuda gst-launch-1.0 -v videotestsrc num-buffers=2 ! "
      "gpucudaconvert ! 'video/x-raw(memory:CUDAMemory),format=NV12' ! gpuenc ! fakesink");
  EXPECT_TRUE(succeeded) << output;
  EXPECT_TRUE(says(output, "GstGpuD3D12Enc"));
}

}  // namespace
}  // namespace gstgpu::test
