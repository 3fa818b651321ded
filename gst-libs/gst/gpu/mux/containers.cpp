#include "gst/gpu/mux/containers.h"

#include <algorithm>

#include "gst/gpu/core/error.h"

namespace gstgpu::mux {
namespace {

constexpr std::pair<const char*, Codec> kCodecNames[] = {
    {"h264", Codec::H264}, {"h265", Codec::H265}, {"av1", Codec::Av1}};

std::string names_of(const std::vector<Codec>& codecs) {
  std::string names;
  for (const auto& [name, codec] : kCodecNames) {
    if (std::ranges::count(codecs, codec) > 0)
      names += (names.empty() ? "" : ", ") + std::string(name);
  }
  return names;
}

}  // namespace

CapsRef Container::video_caps(Codec codec) const {
  if (std::ranges::count(codecs, codec) == 0) {
    throw Error(Cause::Settings, std::string(title) + " cannot hold " + name_of(codec) +
                                     ". Its codecs are " + names_of(codecs) + ".");
  }
  if (codec == Codec::Av1)
    return CapsRef(gst_caps_from_string("video/x-av1, stream-format=obu-stream, alignment=tu"));
  // Apple's players take H.265 only as hvc1.
  const char* format = family == Family::TransportStream ? "byte-stream"
                       : codec == Codec::H264            ? "avc"
                                                         : "hvc1";
  return CapsRef(gst_caps_new_simple(media_type_of(codec), "stream-format", G_TYPE_STRING, format,
                                     "alignment", G_TYPE_STRING, "au", nullptr));
}

std::span<const Container> all_containers() {
  using enum Codec;
  using enum Container::Family;
  static const std::vector<Container> containers = {
      {"mp4", "MP4", Mp4, "mp4mux", {".mp4", ".m4v"}, {H264, H265, Av1}},
      {"mov", "QuickTime", Mp4, "qtmux", {".mov"}, {H264, H265}},
      {"mkv", "Matroska", Matroska, "matroskamux", {".mkv"}, {H264, H265, Av1}},
      {"webm", "WebM", Matroska, "webmmux", {".webm"}, {Av1}, true},
      {"ts", "MPEG-TS", TransportStream, "mpegtsmux", {".ts"}, {H264, H265}}};
  return containers;
}

const Container* container_for_file(const std::string& path) {
  const std::string lower = take_string(g_ascii_strdown(path.c_str(), -1));
  for (const Container& container : all_containers()) {
    for (const std::string& extension : container.extensions) {
      if (lower.ends_with(extension)) return &container;
    }
  }
  return nullptr;
}

const Container& container_named(const std::string& name) {
  std::string names;
  for (const Container& container : all_containers()) {
    if (name == container.name) return container;
    names += (names.empty() ? "" : ", ") + std::string(container.name);
  }
  throw Error(Cause::Settings,
              "There is no container '" + name + "'. The containers are " + names + ".");
}

Codec codec_named(const std::string& name) {
  for (const auto& [known, codec] : kCodecNames) {
    if (name == known) return codec;
  }
  throw Error(Cause::Settings, "There is no codec '" + name + "'. The codecs are " +
                                   names_of(all_containers().front().codecs) + ".");
}

}  // namespace gstgpu::mux
