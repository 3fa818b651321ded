#include "hardware.h"

namespace nvenc_simulator {
namespace {

// Appends a filler data NAL unit or a padding OBU, with `size` bytes before its trailing bits.
void append_filler(Bytes& data, Codec codec, size_t size) {
  if (size == 0) return;
  if (codec == Codec::Av1) {
    data.push_back(15 << 3 | 2);
    for (size_t rest = size + 1; rest > 0; rest >>= 7)
      data.push_back((rest & 0x7F) | (rest > 0x7F ? 0x80 : 0));
  } else {
    const Bytes start = codec == Codec::H264 ? Bytes{0, 0, 1, 12} : Bytes{0, 0, 1, 38 << 1, 1};
    data.insert(data.end(), start.begin(), start.end());
  }
  data.insert(data.end(), size, 0xFF);
  data.push_back(0x80);
}

}  // namespace

Hardware::Hardware(const Setup& setup, bool idle, bool on_cuda)
    : setup_(setup),
      idle_(idle),
      coder_(idle ? make_idle_coder(setup) : make_coder(setup)),
      headers_(coder_->headers()),
      rate_(setup) {
  require(!on_cuda || cuStreamCreate(&stream_, CU_STREAM_NON_BLOCKING) == CUDA_SUCCESS,
          "CUDA fails", NV_ENC_ERR_INVALID_DEVICE);
}

Hardware::~Hardware() {
  if (stream_) cuStreamDestroy(stream_);
}

void Hardware::add(std::vector<Picture> group) {
  const std::scoped_lock lock(mutex_);
  groups_.push_back(std::move(group));
  added_.notify_one();
}

std::vector<Packet> Hardware::encode(const std::vector<Picture>& group) {
  std::vector<Frame> frames;
  for (const Picture& picture : group) {
    Frame& frame = frames.emplace_back();
    frame.index = picture.index;
    frame.type = picture.type;
    frame.qp = rate_.next_qp(picture.rate, picture.type);
    if (picture.qp_map) frame.qp_offsets.assign(picture.qp_map, picture.qp_map + setup_.blocks());
    if (!idle_) {
      picture.await();
      frame.planes = picture.input->read(setup_, stream_);
    }
    if (setup_.spoils_b_frames && picture.type == NV_ENC_PIC_TYPE_B)
      frame.planes[0] = frames.front().planes[0];
    in_coder_[picture.index] = {
        picture, {}, frame.qp * (setup_.codec == Codec::Av1 ? 5 : 1), frame.qp_offsets};
  }
  return coder_->encode(std::move(frames));
}

Result Hardware::take() {
  while (packets_.empty()) {
    std::unique_lock lock(mutex_);
    const bool more =
        added_.wait_for(lock, std::chrono::milliseconds(20), [&] { return !groups_.empty(); });
    std::vector<Picture> group;
    if (more) {
      group = std::move(groups_.front());
      groups_.pop_front();
    }
    lock.unlock();
    for (Packet& packet : more ? encode(group) : coder_->catch_up()) {
      rate_.spent(packet.data.size());
      packets_.push_back(std::move(packet));
    }
  }
  Packet packet = std::move(packets_.front());
  packets_.pop_front();
  Result result = std::move(in_coder_.extract(packet.index).mapped());
  result.data = std::move(packet.data);
  if (setup_.filler && !idle_) {
    append_filler(result.data, setup_.codec,
                  rate_.filler_after(result.data.size(), result.picture.rate));
  }
  if (setup_.codec == Codec::Av1) return result;

  const Picture& picture = result.picture;
  const bool starts =
      picture.type == NV_ENC_PIC_TYPE_IDR && (picture.index == 0 || setup_.repeat_headers);
  if (picture.wants_headers || (starts && setup_.headers)) {
    result.data.insert(result.data.begin(), headers_.begin(), headers_.end());
  }
  if (setup_.delimiters) {
    const Bytes delimiter = setup_.codec == Codec::H264 ? Bytes{0, 0, 0, 1, 0x09, 0xF0}
                                                        : Bytes{0, 0, 0, 1, 0x46, 1, 0x50};
    result.data.insert(result.data.begin(), delimiter.begin(), delimiter.end());
  }
  return result;
}

}  // namespace nvenc_simulator
