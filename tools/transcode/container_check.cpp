#include "container_check.h"

#include <algorithm>
#include <filesystem>

#include "gst/gpu/container/mp4_box.h"
#include "gst/gpu/container/truncation.h"
#include "status.h"

namespace gstgpu::transcode {
namespace {

using container::Box;
using container::File;

// Walks records whose headers give the size of their payload, from `start` to the end of the file.
bool ends_within_record(File& file, uint64_t start, size_t header_size, auto payload_size) {
  uint64_t at = start;
  while (at < file.size()) {
    const Bytes header = file.read(at, header_size);
    if (header.size() < header_size) return true;
    at += header_size + payload_size(header.data());
  }
  return at > file.size();
}

bool is_cut_ivf(File& file) {
  return file.has_text_at(0, "DKIF") && ends_within_record(file, 32, 12, [](const uint8_t* header) {
           return GST_READ_UINT32_LE(header);
         });
}

bool is_cut_flv(File& file) {
  // Each tag is followed by four bytes that repeat its size.
  return file.has_text_at(0, "FLV\x01") &&
         ends_within_record(file, 13, 11, [](const uint8_t* header) {
           return GST_READ_UINT24_BE(header + 1) + 4;
         });
}

// The file starts with its header and its data, each of which has a GUID and its size.
bool is_cut_asf(File& file) {
  if (!file.has_text_at(0, "\x30\x26\xb2\x75\x8e\x66\xcf\x11")) return false;
  uint64_t at = 0;
  for (int object = 0; object < 2; ++object) {
    const Bytes size = file.read(at + 16, 8);
    if (size.size() < 8 || GST_READ_UINT64_LE(size.data()) > file.size() - at) return true;
    at += GST_READ_UINT64_LE(size.data());
  }
  return false;
}

bool is_cut_transport_stream(File& file) {
  // Blu-ray and AVCHD put four more bytes before each packet.
  for (const uint64_t prefix : {0, 4}) {
    const uint64_t size = 188 + prefix;
    bool matches = true;
    for (uint64_t packet = 0; packet < 5; ++packet)
      matches = matches && file.has_text_at(packet * size + prefix, "\x47");
    if (matches) return file.size() % size != 0;
  }
  return false;
}

// Returns whether the media data goes on past the end of the file. Cameras append trailers that are
// not boxes, so other types do not count.
bool read_top_level_boxes(File& file, ContainerFacts& facts) {
  bool is_cut = false;
  for (const Box& box : Box{.file = &file, .end = file.size()}.children()) {
    is_cut = is_cut || ((box.type == "mdat" || box.type == "moof") && box.end > file.size());
    if (box.type == "moov") facts.tracks = std::ranges::count(box.children(), "trak", &Box::type);
  }
  return is_cut;
}

ContainerFacts read_facts(File& file) {
  ContainerFacts facts;
  std::optional<container::Track> video = container::read_mp4(file);
  bool is_cut = video && read_top_level_boxes(file, facts);
  if (!video) video = container::read_matroska(file);
  if (video) {
    facts.fault = video->fault;
    facts.codec_delays = video->codec_delays;
    facts.direction = video->direction;
    is_cut = is_cut || container::has_samples_past_end(*video, file);
  }
  for (const auto check : {container::is_cut_riff, container::is_cut_matroska, is_cut_ivf,
                           is_cut_flv, is_cut_asf, is_cut_transport_stream})
    is_cut = is_cut || check(file);
  if (is_cut) facts.fault = "is cut short";
  return facts;
}

}  // namespace

ContainerFacts check_container(const std::string& path) {
  if (std::error_code ignored; std::filesystem::is_other(path, ignored))
    throw Failure(Status::BadInput, "The input must be a file, and not a pipe or a device.");
  try {
    File file({path});
    if (file.size() == 0) throw Failure(Status::BadInput, "The file is empty.");
    return read_facts(file);
  } catch (const Error& error) {
    throw Failure(error.cause() == Cause::Damaged ? Status::Damaged : Status::BadInput,
                  error.what());
  }
}

}  // namespace gstgpu::transcode
