#include "access_unit.h"

#include <cmath>

#include "gst/gpu/core/error.h"
#include "gst/gpu/encoder/settings.h"
#include "gst/gpu/headers/units.h"
#include "slice_headers.h"

namespace gstgpu::cudaenc {
namespace {

// Returns a slice's RBSP: the header, the first `bits` bits of `data`, and the stop bit.
Bytes payload_of(const BitWriter& header, const uint8_t* data, size_t bits) {
  Bytes payload = header.bytes();
  const size_t start = header.size_in_bits() / 8;
  const size_t shift = header.size_in_bits() % 8;
  const size_t length = bits / 8 + 1;
  payload.resize(start + length + 1);
  uint8_t* next = payload.data() + start;
  if (shift == 0) {
    std::copy_n(data, length, next);
  } else {
    next[0] |= data[0] >> shift;
    for (size_t i = 1; i < length; ++i) next[i] = (data[i - 1] << 8 | data[i]) >> shift;
    next[length] = data[length - 1] << (8 - shift);
  }
  const size_t stop = header.size_in_bits() + bits;
  payload.resize(stop / 8 + 1);
  payload.back() |= 0x80 >> stop % 8;
  return payload;
}

std::vector<Bytes> parameter_sets_of(const H264Headers& headers) {
  return {write_sps(headers), write_pps(headers)};
}
std::vector<Bytes> parameter_sets_of(const H265Headers& headers) {
  return {write_vps(headers), write_sps(headers), write_pps(headers)};
}

Bytes slice_unit(Codec codec, const PlannedPicture& picture, ByteSpan payload) {
  const bool idr = picture.type == PictureType::Idr;
  // The types of H.265 are IDR_N_LP, TRAIL_R and TRAIL_N.
  if (codec == Codec::H265) return h265_nal_unit(idr ? 20 : picture.is_reference ? 1 : 0, payload);
  return h264_nal_unit(idr ? 5 : 1, idr ? 3 : picture.is_reference ? 2 : 0, payload);
}

// Returns the PSNR of Y, Cb and Cr over a range of macroblock rows, in dB.
std::array<double, 3> psnr_of(const Job& job, int first_row, int end_row) {
  const Size size = round_up({job.seq.width, job.seq.height}, {2, 2});
  const double luma_samples =
      1.0 * size.width * (std::min(16 * end_row, size.height) - 16 * first_row);
  const double peak = (1 << job.seq.bit_depth) - 1;
  std::array<double, 3> decibels{};
  for (size_t plane = 0; plane < 3; ++plane) {
    double error = 0;
    for (int i = first_row * job.seq.mb_width; i < end_row * job.seq.mb_width; ++i)
      error += job.slot.host.statistics[i].ssd[plane];
    decibels.at(plane) = 10 * std::log10(peak * peak * luma_samples / (plane == 0 ? 1 : 4) / error);
  }
  return decibels;
}

}  // namespace

bool had_room(const Job& job) {
  for (int index = 0; index < job.seq.slices; ++index) {
    const size_t words = start_of(job, index + 1).word() - start_of(job, index).word();
    if (job.slot.host.slices[index].bits / 32 >= words) return false;
  }
  return true;
}

void write_access_unit(const StreamSetup& setup, const PlannedPicture& picture, const Job& job,
                       Bytes& units) {
  const PictureResult& result = *job.slot.host.result;
  if (result.stalled) throw Error(Cause::Driver, "The GPU stalled in the middle of a picture.");
  if (!had_room(job))
    throw Error(Cause::Driver, "A slice came out larger than the standard allows.");
  const Codec codec = setup.plan.codec;
  units.clear();
  if (picture.type == PictureType::Idr) {
    for (const Bytes& set :
         std::visit([](const auto& own) { return parameter_sets_of(own); }, setup.headers))
      append(units, set);
  }

  if (job.pic.refresh.cycle_length > 0)
    append(units, recovery_point_sei(codec, job.pic.refresh.cycle_length - 1));

  constexpr int kStartCode = 4;
  int64_t bins = 0;
  int64_t slice_bytes = 0;
  for (int index = 0; index < job.seq.slices; ++index) {
    const SliceSize& slice = job.slot.host.slices[index];
    const BitWriter header = std::visit(
        [&](const auto& own) { return slice_header(own, picture, job, index); }, setup.headers);
    const auto* data =
        reinterpret_cast<const uint8_t*>(job.slot.host.words + start_of(job, index).word());
    const Bytes unit = slice_unit(codec, picture, payload_of(header, data, slice.bits));
    append(units, unit);
    bins += slice.bins;
    slice_bytes += std::ssize(unit) - kStartCode;
  }
  // Appends cabac_zero_words, which bound the bins that a decoder gets for each byte (7.4.2.10).
  for (bins -= kFreeBinsPerMb * job.seq.mb_width * job.seq.mb_height; 3 * bins > 32 * slice_bytes;
       slice_bytes += 3)
    units.insert(units.end(), {0, 0, 3});
}

encoder::PictureStatistics details_of(const Job& job, unsigned statistics) {
  encoder::PictureStatistics details;
  if ((statistics & encoder::kQpMap) != 0) {
    const SlicedGrid grid = coding_grid_of(job);
    const int step = job.seq.is_h265 ? 2 : 1;
    details.qp = {16 * step, {grid.width, grid.height}, {}};
    for (int y = 0; y < job.seq.mb_height; y += step) {
      for (int x = 0; x < job.seq.mb_width; x += step)
        details.qp.values.push_back(job.slot.host.statistics[y * job.seq.mb_width + x].qp);
    }
  }
  if ((statistics & encoder::kPsnr) != 0) details.psnr = psnr_of(job, 0, job.seq.mb_height);
  for (int slice = 0; (statistics & encoder::kSlicePsnr) != 0 && slice < job.seq.slices; ++slice)
    details.slice_psnr.push_back(
        psnr_of(job, first_row_of(job, slice), first_row_of(job, slice + 1)));
  return details;
}

}  // namespace gstgpu::cudaenc
