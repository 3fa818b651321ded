#include "gst/gpu/writer/spool.h"

#include <gst/audio/audio.h>

#include "gst/gpu/container/source.h"

namespace gstgpu::writer {

void Spool::add_packet(GstBuffer* buffer) {
  const MappedBuffer mapped(buffer);
  storage_->write(storage_->size(), mapped.bytes());
  Packet packet{buffer->pts, buffer->dts, buffer->duration,
                static_cast<guint32>(mapped.bytes().size()),
                GST_BUFFER_FLAGS(buffer) & ~(GST_MINI_OBJECT_FLAG_LAST - 1U)};
  if (const GstAudioClippingMeta* clipping = gst_buffer_get_audio_clipping_meta(buffer)) {
    packet.clipped_start = clipping->start;
    packet.clipped_end = clipping->end;
  }
  packets_.push_back(packet);
}

void Spool::add_event(GstEvent* event) {
  if (GST_EVENT_IS_STICKY(event))
    events_.emplace_back(packets_.size(), MiniRef<GstEvent>::share(event));
}

BufferRef Spool::read(const Packet& packet, uint64_t offset) const {
  Bytes bytes(packet.size);
  storage_->read(offset, bytes);
  BufferRef buffer = container::buffer_of(std::move(bytes));
  buffer->pts = packet.pts;
  buffer->dts = packet.dts;
  buffer->duration = packet.duration;
  GST_BUFFER_FLAG_SET(buffer.get(), packet.flags);
  if (packet.clipped_start > 0 || packet.clipped_end > 0) {
    gst_buffer_add_audio_clipping_meta(buffer.get(), GST_FORMAT_DEFAULT, packet.clipped_start,
                                       packet.clipped_end);
  }
  return buffer;
}

bool Spool::replay(GstPad* sink) const {
  auto event = events_.begin();
  uint64_t offset = 0;
  for (size_t index = 0;; offset += packets_[index++].size) {
    for (; event != events_.end() && event->first == index; ++event) {
      if (!gst_pad_send_event(sink, event->second.copy())) return false;
    }
    if (index == packets_.size()) return true;
    if (gst_pad_chain(sink, read(packets_[index], offset).release()) != GST_FLOW_OK) return false;
  }
}

}  // namespace gstgpu::writer
