// Rate control without a look-ahead: chooses each picture's type and QP. It runs on the GPU, so it
// can use the current picture's complexity and the previous picture's size without the host waiting
// for either. It uses only integers, so every GPU and the host get the same result.
#pragma once

#include "cost.h"

namespace gstgpu::cudaenc {

GST_GPU_DEVICE int64_t clip_bits(int64_t bits, int64_t low, int64_t high) {
  return bits < low ? low : bits > high ? high : bits;
}

// Returns the size with the cabac_zero_words that `bins` call for. `bins` excludes the free ones.
GST_GPU_DEVICE int64_t with_zero_words(const Job& job, int64_t bits, int64_t bins) {
  return job.seq.cabac ? clip_bits(3 * bins / 4, bits, INT64_MAX) : bits;
}

// Returns the picture's size as its levels suggest it. It is never zero.
GST_GPU_DEVICE int64_t estimated_bits_of(const Job& job) {
  return static_cast<int64_t>(job.slot.state->estimated_bits) + job.seq.macroblocks() / 8 + 8;
}

// Returns the picture's QP with its excess, and with what macroblocks have added.
GST_GPU_DEVICE int effective_qp_of(const Job& job) {
  const PictureState& state = *job.slot.state;
  return state.qp + state.excess_qp + state.qp_increase_sum / job.seq.macroblocks();
}

// `qp` includes the excess.
GST_GPU_DEVICE void set_qp(PictureState& state, int qp) {
  state.qp = min(qp, kMaxQp);
  state.excess_qp = qp - state.qp;
}

// Returns a QP at which a picture of `bits` should shrink to `max_bits`. The last attempt leaves
// more of a margin.
GST_GPU_DEVICE int qp_to_fit(const Job& job, int64_t bits, int64_t max_bits) {
  return effective_qp_of(job) + 1 +
         (log2_q8(bits) - log2_q8(max_bits)) / (job.pass.is_last ? 24 : 36);
}

// Only one lane may call its methods.
class RateControl {
 public:
  explicit GST_GPU_DEVICE RateControl(const Job& job)
      : job_(job),
        rate_(job.rate),
        sums_(*job.frame.sums),
        picture_(*job.slot.state),
        state_(*job.rate_state) {}

  // Chooses the type and the first QP, before motion search.
  GST_GPU_DEVICE void plan() {
    if (job_.pic.is_first) {
      state_ = {};
      state_.calibration[0] = state_.calibration[1] = 256;
      state_.base_qp = -1;
    }
    picture_.intra = job_.pic.idr || is_scene_change();
    // An IDR picture has no coarse search.
    if (!job_.pic.idr) state_.prev_inter_sad = sums_.inter_sad;
    picture_.qp = clip(rate_.qp[type_index()], rate_.qp_min, rate_.qp_max);
    if (job_.level.buffer.size == 0) return;
    follow_level_buffer();
    if (rate_.vbv_size == 0) return keep_within_level();

    rescale_to_rate();
    const int now = complexity();
    int& recent = state_.complexity[type_index()];
    recent = state_.has_model[type_index()] && !picture_.intra ? (3 * recent + now) / 4 : now;
    if (picture_.intra && !job_.pic.idr) {
      state_.has_model[0] = false;
      // The new scene may compress less well than the last.
      for (int& calibration : state_.calibration) calibration = max(calibration, 256);
    }
    set_qp(picture_, choose_qp(state_.has_model[type_index()]));
  }

  // Tells the next picture's plan() about this one. It may not wait for the real size.
  GST_GPU_DEVICE void leave_estimate() {
    state_.prev_estimated_bits = static_cast<int64_t>(picture_.estimated_bits);
    state_.prev_qp = qp();
  }

  // Takes the picture's real size, with and without its cabac_zero_words. Returns whether it
  // overshoots.
  GST_GPU_DEVICE bool finish(int64_t bits, int64_t coded_bits) {
    if (rate_.vbv_size == 0) return false;
    update_model(bits);
    calibrate(coded_bits);
    const bool is_too_large = overshoots(bits + rate_.header_bits);
    spend(bits + rate_.header_bits);
    return is_too_large;
  }

  // Changes the QP if the picture is too large, or if there was no model and the guess was bad.
  // Returns whether the picture must be encoded again.
  GST_GPU_DEVICE bool correct_qp() {
    if (rate_.vbv_size == 0) return false;
    // A trial's estimate is raised by a tenth, because reconstructed neighbours predict worse than
    // the source. The free bins are taken to cover the headers and the zero coefficients.
    const int64_t bits = with_zero_words(job_,
                                         estimated_bits() * state_.calibration[type_index()] /
                                             (job_.pass.trials_left > 0 ? 232 : 256),
                                         static_cast<int64_t>(picture_.level_bins));
    int next = qp();
    if (!state_.has_model[type_index()]) {
      update_model(bits);
      if (const int wanted = choose_qp(false); magnitude(wanted - next) > 2) next = wanted;
    }
    if (bits > max_picture_bits()) next = max(next, qp_to_fit(job_, bits, max_picture_bits()));
    next = min(next, max_qp());
    const bool changes = next != qp();
    set_qp(picture_, next);
    return changes;
  }

 private:
  // Returns 0 for a P-picture and 1 for an I-picture, to index RateParams and RateState.
  GST_GPU_DEVICE int type_index() const { return picture_.intra ? 1 : 0; }
  GST_GPU_DEVICE int macroblocks() const { return job_.seq.mb_width * job_.seq.mb_height; }

  // In this class, a QP includes PictureState::excess_qp.
  GST_GPU_DEVICE int qp() const { return picture_.qp + picture_.excess_qp; }
  // Returns the highest QP that a bit rate may ask for. Only the level can ask for more.
  GST_GPU_DEVICE int max_qp() const {
    if (rate_.qp_max < kMaxQp) return rate_.qp_max;
    return max(kMaxQp + (picture_.intra ? 0 : kMaxExcessForRate), level_qp());
  }
  GST_GPU_DEVICE int level_qp() const {
    return min(state_.level.min_qp,
               rate_.qp_max < kMaxQp ? rate_.qp_max : kMaxQp + kMaxExcessForLevel);
  }

  // Returns how far the logarithm of the size falls for each step of QP.
  static GST_GPU_DEVICE int slope(int type) { return type == 1 ? 40 : 54; }

  GST_GPU_DEVICE void calibrate(int64_t coded_bits) {
    int& calibration = state_.calibration[type_index()];
    // CABAC shrinks a nearly empty picture far more than it will shrink the next full one, so such
    // a picture must not lower the calibration.
    const bool empty = 4 * estimated_bits() < rate_.peak_bits;
    const int min_calibration = empty ? min(calibration, 256) : 128;
    calibration = (calibration + static_cast<int>(clip_bits(256 * coded_bits / estimated_bits(),
                                                            min_calibration, 512))) /
                  2;
  }

  // An excess over the average rate counts only if no higher QP could have avoided it.
  GST_GPU_DEVICE bool overshoots(int64_t bits) const {
    return bits > rate_.vbv_size - state_.vbv_drained ||
           (rate_.target_bits > 0 && qp() >= max_qp() &&
            state_.overshoot + bits - rate_.target_bits > max_overshoot());
  }

  // Takes the picture out of the VBV, with the filler data that will keep the rate constant.
  GST_GPU_DEVICE void spend(int64_t bits) {
    const int64_t owed = clip_bits(state_.overshoot, state_.vbv_drained, INT64_MAX);
    if (rate_.cbr) bits = clip_bits(rate_.peak_bits - owed - vbv_headroom(), bits, INT64_MAX);
    // After an underflow, the next picture still has the bits that arrive for it.
    state_.vbv_drained = clip_bits(
        clip_bits(state_.vbv_drained + bits, -rate_.vbv_size, rate_.vbv_size) - rate_.peak_bits,
        -vbv_headroom(), rate_.vbv_size);
    state_.overshoot =
        clip_bits(state_.overshoot + bits - rate_.target_bits, -max_overshoot(), max_debt());
  }

  // The level's buffer is charged with estimates, and corrected once the real sizes are known.
  GST_GPU_DEVICE void follow_level_buffer() {
    state_.level.drained += job_.level.estimate_error;
    state_.level.add(job_.level.buffer, state_.prev_estimated_bits, state_.prev_qp);
  }

  // Raises the QP of a constant quality as far as the level demands. No picture is encoded twice,
  // so the size of noise is predicted: a sample takes about log2(1 + gradient / Qstep) bits.
  GST_GPU_DEVICE void keep_within_level() {
    // Noise has about 90 times as much gradient as quarter-size SAD of either kind, and footage has
    // about 16 times its intra SAD.
    int64_t noise =
        static_cast<int64_t>(sums_.gradient) - 16 * static_cast<int64_t>(sums_.intra_sad);
    noise = clip_bits(noise, 0,
                      picture_.intra ? INT64_MAX : 128 * static_cast<int64_t>(sums_.inter_sad));
    const auto bits_at = [&](int qp) {
      const int64_t step = int64_t{qstep_of(qp)} * macroblocks();
      const int entropy = log2_q8(step + noise) - log2_q8(step);
      // Large levels are coded wastefully, and call for cabac_zero_words.
      const int per_sample = entropy + max(entropy - 3 * 256, 0) * 3 / 2;
      return int64_t{per_sample} * macroblocks() * kMbSamples / 256;
    };
    int qp = picture_.qp;
    GST_GPU_LOOP
    while (qp < rate_.qp_max && bits_at(qp) > job_.level.max_picture_bits) ++qp;
    set_qp(picture_, max(qp, level_qp()));
  }

  // When the bit rate changes, the overshoot and the VBV's drain stay the same in seconds.
  GST_GPU_DEVICE void rescale_to_rate() {
    const auto rescale = [](int64_t& bits, int& rate, int next, int64_t low, int64_t high) {
      if (rate != next) bits = rate == 0 ? 0 : bits * next / rate;
      bits = clip_bits(bits, low, high);
      rate = next;
    };
    // After a leap of the frame rate, the last QP is no guide.
    if (state_.bitrate == rate_.bitrate &&
        magnitude(log2_q8(state_.target_bits) - log2_q8(rate_.target_bits)) > 128)
      state_.base_qp = -1;
    state_.target_bits = rate_.target_bits;
    rescale(state_.overshoot, state_.bitrate, rate_.bitrate, -max_overshoot(), max_debt());
    rescale(state_.vbv_drained, state_.max_bitrate, rate_.max_bitrate, -vbv_headroom(),
            rate_.vbv_size);
  }

  // A scene change is a picture that the previous one predicts worse than flat blocks do, and
  // clearly worse than that one was predicted itself.
  GST_GPU_DEVICE bool is_scene_change() const {
    return sums_.inter_sad > sums_.intra_sad &&
           4 * sums_.inter_sad > 5 * state_.prev_inter_sad + uint64_t{64} * macroblocks();
  }

  // Returns the logarithm of the picture's complexity.
  GST_GPU_DEVICE int complexity() const {
    return picture_.intra ? log2_q8(sums_.gradient + uint64_t{128} * macroblocks())
                          : log2_q8(sums_.inter_sad + uint64_t{16} * macroblocks());
  }
  GST_GPU_DEVICE int64_t estimated_bits() const { return estimated_bits_of(job_); }

  // The model: log2(bits) = model + complexity - slope * QP.
  GST_GPU_DEVICE int64_t predict_bits(int type, int complexity, int qp) const {
    constexpr int kDefaultModel[2] = {7 * 256, 2 * 256};
    const int model = state_.has_model[type] ? state_.model[type]
                      : type == 1            ? kDefaultModel[1]
                                             : kDefaultModel[0];
    return exp2_q8(model + complexity - slope(type) * qp);
  }

  GST_GPU_DEVICE void update_model(int64_t bits) {
    // It averages sizes and not their logarithms, because it is the sizes that must add up to the
    // target. The offset keeps the arguments of exp2_q8() positive.
    constexpr int kOffset = 24 * 256;
    const int observed = log2_q8(bits) + slope(type_index()) * effective_qp_of(job_) - complexity();
    int& model = state_.model[type_index()];
    const int weight = picture_.intra ? 4 : 2;
    model = state_.has_model[type_index()] ? log2_q8(((8 - weight) * exp2_q8(model + kOffset) +
                                                      weight * exp2_q8(observed + kOffset)) /
                                                     8) -
                                                 kOffset
                                           : observed;
    state_.has_model[type_index()] = true;
  }

  // The limit is 0.4 seconds' worth, so that ten seconds come within 5% of the target.
  GST_GPU_DEVICE int64_t max_overshoot() const {
    return rate_.target_bits * max(2 * rate_.fps, 3) / 5;
  }
  // Pictures that no QP makes small enough can exceed that limit. Up to a second of it is paid
  // back.
  GST_GPU_DEVICE int64_t max_debt() const { return max_overshoot() * 5 / 2; }
  // CBR starts with this many bits of the VBV empty, so that a small picture needs no filler.
  GST_GPU_DEVICE int64_t vbv_headroom() const {
    return rate_.cbr ? clip_bits((rate_.vbv_size - rate_.peak_bits) / 4, 0, max_overshoot()) : 0;
  }
  // Returns the bits that VBV fullness, the limit on overshoot and MinCR allow this picture, less a
  // tenth for the error of the estimate.
  GST_GPU_DEVICE int64_t max_picture_bits() const {
    const int64_t fullness = rate_.vbv_size - state_.vbv_drained;
    int64_t bits =
        clip_bits(fullness - vbv_headroom(), clip_bits(fullness, 0, rate_.peak_bits), INT64_MAX);
    if (rate_.target_bits > 0) {
      const int64_t credit = clip_bits(max_overshoot() - state_.overshoot, 0, INT64_MAX);
      bits = clip_bits(bits, 0, credit + rate_.target_bits);
    }
    bits = clip_bits(bits, 0, clip_bits(job_.level.max_picture_bits, rate_.peak_bits, INT64_MAX));
    return clip_bits((bits - rate_.header_bits) * 9 / 10, 1, INT64_MAX);
  }

  // Returns the lowest base QP at which a GOP's pictures would have about this mean size.
  GST_GPU_DEVICE int base_qp_for(int64_t bits) const {
    const int gop = rate_.gop_size > 0 ? min(rate_.gop_size, 1000) : 1000;
    int low = 0;
    GST_GPU_LOOP
    for (int high = kMaxQp + kMaxExcessForRate; low < high;) {
      const int qp = (low + high) / 2;
      const int64_t idr = predict_bits(1, state_.complexity[1], min(qp + rate_.qp[1], kMaxQp));
      const int64_t other = state_.has_model[0] || !picture_.intra
                                ? predict_bits(0, state_.complexity[0], qp)
                                : idr / 8;
      if (idr + (gop - 1) * other <= gop * (bits + bits / 14)) {
        high = qp;
      } else {
        low = qp + 1;
      }
    }
    return low;
  }

  // With `limit_step`, the base QP falls by at most 2 and rises by at most 3.
  GST_GPU_DEVICE int choose_qp(bool limit_step) {
    int qp = rate_.qp[type_index()];
    // Overshoot is paid back over half the VBV's duration, and within a second.
    const int64_t frames = clip_bits(rate_.vbv_size / rate_.peak_bits / 2, 2, max(rate_.fps, 2));
    if (rate_.target_bits > 0) {
      const int64_t bits = rate_.target_bits - rate_.header_bits - state_.overshoot / frames;
      int wanted = base_qp_for(clip_bits(bits, rate_.target_bits / 8, 2 * rate_.target_bits));
      // Beyond QP 51 the picture decays quickly, so overshoot is paid back slowly there.
      if (const int64_t most = rate_.target_bits * 3 / 4; wanted > kMaxQp && bits < most)
        wanted = max(base_qp_for(most), kMaxQp);
      state_.base_qp = limit_step && state_.base_qp >= 0
                           ? clip(wanted, state_.base_qp - 2, state_.base_qp + 3)
                           : wanted;
      qp += state_.base_qp;
    }
    // A P-picture leaves room in the VBV for the pictures that follow.
    const int64_t limit =
        picture_.intra
            ? max_picture_bits() * 7 / 8
            : clip_bits(max_picture_bits() / 4,
                        clip_bits(rate_.peak_bits * 3 / 4, 0, max_picture_bits() * 3 / 4),
                        max_picture_bits());
    // The VBV keeps the level, unless the pictures are too large at any QP that a rate may ask for.
    qp = level_qp() > kMaxQp ? max(qp, level_qp()) : qp;
    qp = clip(qp, rate_.qp_min, max_qp());
    GST_GPU_LOOP
    while (qp < max_qp() && predict_bits(type_index(), complexity(), qp) > limit) ++qp;
    return qp;
  }

  const Job& job_;
  const RateParams& rate_;
  const FrameSums& sums_;
  PictureState& picture_;
  RateState& state_;
};

}  // namespace gstgpu::cudaenc
