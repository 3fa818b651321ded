// The two interfaces that an encoding API implements. A Backend is an element's device, and a
// Session encodes one stream on that device. The base class (element.h) does the rest: properties,
// caps, timestamps, threads, packaging and statistics.
//
// The base class makes its calls in this order:
//
//   open()                                  from NULL to READY
//     offer(), propose_pool()               while caps and pools are negotiated
//     follow()                              before each frame
//     start_session()                       at the first frame, and after a change of Configuration
//       submit(), change_rate(), flush()    on the streaming thread
//       collect()                           on the collector's thread, once for each ready picture
//     ~Session()                            before the next session starts
//   close()                                 from READY to NULL
//
// A call reports a failure by throwing Error, which the base class posts on the bus. The base class
// also logs caps, plans and frames, so a back end logs only what it exchanges with its driver.
#pragma once

#include <functional>
#include <memory>

#include "gst/gpu/encoder/encoded_picture.h"
#include "gst/gpu/encoder/negotiation.h"

namespace gstgpu::encoder {

struct InputPicture {
  // Counts the session's pictures from zero, in display order. EncodedPicture::id returns it.
  uint64_t id = 0;
  // The session keeps this reference for as long as the device reads the buffer.
  BufferRef buffer;
  // Forces an IDR picture, or a key frame in AV1. The session itself places those that gop-size
  // asks for.
  bool key = false;
  // A QP offset on H.264's scale for each block of CodecCapabilities::block_size, in raster order.
  // It is empty unless the frame has regions of interest.
  std::vector<int8_t> qp_offsets;
  MetadataSizes metadata{};
};

// Encodes pictures with a fixed Plan, of which only the rate can change. collect() runs on a
// thread of its own, at the same time as the other calls. The destructor must wait until the device
// is idle, also after a call has thrown.
class Session {
 public:
  struct SubmitResult {
    // The number of pictures that became ready, which means that collect() can return them without
    // more input. It is zero while B-frames or a lookahead wait for later pictures.
    unsigned ready = 0;
    // True if the buffer was uploaded, converted or copied, false if the device reads it in place.
    bool copied = false;
  };

  Session() = default;
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  virtual ~Session() = default;

  // Queues a picture, and does not wait for it to be coded. The base class keeps the number of
  // pictures in flight within Pacing::capacity.
  virtual SubmitResult submit(InputPicture picture) = 0;
  // Makes every submitted picture ready, and returns how many were not ready before. The base class
  // collects them all before it submits another.
  virtual unsigned flush() = 0;
  // Waits for the next picture in coding order, and passes it to `receive`. The picture's data need
  // only be valid during that call.
  virtual void collect(const std::function<void(const EncodedPicture&)>& receive) = 0;
  // Applies `rate` from the next picture on, without a key frame. Its mode is always the current
  // one. Returns false if the device cannot do that; the base class then starts a new session.
  virtual bool change_rate(const Rate& rate, Warnings& warnings) = 0;
  // Returns false if a picture with QP offsets would have to be the first of a new session. This is
  // called on the streaming thread.
  virtual bool takes_qp_offsets_now() const { return true; }
};

// Opens the device of one element, and starts sessions on it. Calls come from one thread at a time,
// unless marked otherwise.
class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  // Loads the driver and chooses a device. If it throws, the text gives the cause and the cure.
  virtual void open() = 0;
  virtual void close() = 0;

  // The next three may be called from any thread, at any time.

  // Returns what the open device can encode, or while none is open, what any device can.
  virtual Offer offer() const = 0;
  // Receives a device context from the application or another element.
  virtual void set_context(GstContext* context) = 0;
  // Sees the queries of both pads, in order to share its context. Returns true if it answered.
  virtual bool answer_query(GstQuery* query) const = 0;

  // May move to the device that holds `buffer`, to avoid a copy. Returns true if it did; the base
  // class then negotiates again and starts a new session.
  virtual bool follow(GstBuffer* buffer) = 0;
  // Adds a pool to upstream's allocation query. The encoder may hold `min_buffers` of its buffers.
  virtual void propose_pool(GstQuery* query, GstCaps* caps, unsigned min_buffers) = 0;

  struct StartedSession {
    std::unique_ptr<Session> session;
    Pacing pacing;
  };
  // Starts a session, and adds a warning for each part of the plan that it cannot follow.
  virtual StartedSession start_session(const Configuration& configuration, Warnings& warnings) = 0;
  // Returns an upper bound on the input buffers that a session for `plan` holds at once. Pools are
  // sized by it before the session starts.
  virtual unsigned max_pictures_held(const Plan& plan) const = 0;
};

}  // namespace gstgpu::encoder
