// Rate-distortion quantisation. It chooses each level, each group's coded_sub_block_flag and each
// block's last coefficient by their RD costs. Rates come from a fixed model, because the states of
// the contexts depend on all earlier CTUs.
#pragma once

#include "quality.h"
#include "scan.h"
#include "transform.h"

namespace gstgpu::cudaenc::h265 {

// A lane has a group of the blocks, in scan order.
struct LevelChoice {
  // The RD cost of the lane's block.
  Lanes<int> costs;
  // The groups that have levels, and the last coefficient that each may keep.
  uint32_t groups;
  Lanes<int> ends;
};

// What some syntax will take, as rate control wants to know it.
struct SizeEstimate {
  // The rate as an RD cost, and the bins of the levels other than zero.
  int rate = 0;
  int level_bins = 0;

  GST_GPU_DEVICE void operator+=(const SizeEstimate& other) {
    rate += other.rate;
    level_bins += other.level_bins;
  }
  // Only one lane may call this.
  GST_GPU_DEVICE void add_to(PictureState& state) const {
    atomic_add<unsigned long long>(&state.estimated_bits, rate / kBitCost);
    atomic_add<unsigned long long>(&state.level_bins, level_bins);
  }
};

// Most groups have nothing worth a level, which a lane finds out for each. The others are then
// taken two at a time, with a lane for each coefficient.
class Quantiser {
 public:
  GST_GPU_DEVICE Quantiser(const Job& job, Coefficients& values, const Blocks& blocks,
                           const Scale& scale, Scan scan)
      : values_(values),
        blocks_(blocks),
        scale_(scale),
        scan_(scan),
        shift_(21 + scale.qp / 6 - job.seq.bit_depth - blocks.log2),
        scaling_shift_(job.seq.bit_depth + blocks.log2 - 5) {}

  // `cbf_cost` is what it costs to signal that a block has levels. Only the groups in `wanted` get
  // any.
  GST_GPU_DEVICE LevelChoice choose(int cbf_cost, uint32_t wanted = ~0U) const {
    Lanes<int> zero_costs;
    Lanes<int> peaks;
    for (const int lane : EachLane()) measure_group(lane, zero_costs[lane], peaks[lane]);
    const int lanes = blocks_.lanes();
    LevelChoice choice{group_sum(zero_costs, lanes), 0, {}};
    const uint32_t live = wanted & ballot([&](int lane) { return peaks[lane] >= kMinSteps; });
    if (live == 0) return choice;

    // These are relative to a group of zeros. The low bits of the second are the last coefficient.
    Lanes<int> in_middle = per_lane([](int) { return kNever; });
    Lanes<int> as_last = per_lane([](int) { return kGroupSize * kNever; });
    for_each_pair(live, [&](Pair pair) { weigh_groups(pair, in_middle, as_last); });

    const Lanes<int> if_empty = per_lane([&](int lane) {
      return blocks_.within_block(lane) == 0 ? kEmptyFirstGroupCost : kEmptyGroupCost;
    });
    const Lanes<int> before = exclusive_scan(
        per_lane([&](int lane) { return min(in_middle[lane], if_empty[lane]); }), lanes);
    const Lanes<int> best = group_min(
        per_lane([&](int lane) {
          return kWarpSize * min(before[lane] + (as_last[lane] >> 4) + cbf_cost, 0) + lane;
        }),
        lanes);
    choice.groups = ballot([&](int lane) {
      const int last = best[lane] & (kWarpSize - 1);
      choice.costs[lane] += best[lane] >> 5;
      choice.ends[lane] = lane == last ? as_last[lane] & 15 : 15;
      return best[lane] < 0 && (lane == last || (lane < last && in_middle[lane] < if_empty[lane]));
    });
    return choice;
  }

  // Writes the levels of `choice.groups`, and replaces all coefficients by what a decoder makes of
  // them.
  GST_GPU_DEVICE SizeEstimate apply(const LevelChoice& choice, Ctu& ctu) const {
    Lanes<SizeEstimate> sizes{};
    for (const int lane : EachLane()) {
      for (int index = lane; index < blocks_.groups(); index += kWarpSize) {
        if (index >= kWarpSize || bit(choice.groups, index) == 0)
          write_strip(reinterpret_cast<uint16_t*>(group_at(index)), 1 << blocks_.log2, Square{});
      }
    }
    for_each_pair(choice.groups, [&](Pair pair) { write_groups(pair, choice, ctu, sizes); });
    return {warp_sum([&](int lane) { return sizes[lane].rate; }),
            warp_sum([&](int lane) { return sizes[lane].level_bins; })};
  }

 private:
  // Magnitudes are in 256ths of Qstep. No level pays below the first of these. The second is where
  // a coefficient counts as significant for the model.
  static constexpr int kMinSteps = 140;
  static constexpr int kLikelySteps = 170;
  static constexpr int kNever = 1 << 20;
  // The rates of coded_sub_block_flag. The first group has none, and so has all its other flags.
  static constexpr int kEmptyGroupCost = 8;
  static constexpr int kCodedGroupCost = 20;
  static constexpr int kEmptyFirstGroupCost = 64;

  // Two groups, of which each half of the warp has one. They are the same if only one is left.
  struct Pair {
    int first;
    int second;

    constexpr int of(int lane) const { return lane < kGroupSize ? first : second; }
  };

  template <typename Work>
  static GST_GPU_DEVICE void for_each_pair(uint32_t groups, Work work) {
    GST_GPU_LOOP
    while (groups != 0) {
      const int first = bottom_bit(groups);
      groups &= groups - 1;
      work(Pair{first, groups != 0 ? bottom_bit(groups) : first});
      groups &= groups - 1;
    }
  }
  static GST_GPU_DEVICE uint32_t own_half(uint32_t votes, int lane) {
    return votes >> (lane & kGroupSize) & 0xFFFF;
  }

  GST_GPU_DEVICE int16_t* group_at(int index) const {
    const Point at = group_position(blocks_.log2, scan_, blocks_.within_block(index));
    return values_.square_at(blocks_.log2, blocks_.block_of(index), at.x, at.y);
  }
  GST_GPU_DEVICE int16_t& coefficient_of(Pair pair, int lane) const {
    const Point at = position_in_group(scan_, lane % kGroupSize);
    return group_at(pair.of(lane))[(at.y << blocks_.log2) + at.x];
  }
  GST_GPU_DEVICE int steps_of(int coefficient) const {
    return magnitude(coefficient) * scale_.inverse >> shift_;
  }
  // Returns the RD cost of an error, in 256ths. It stops growing where a level is sure to pay.
  GST_GPU_DEVICE int error_cost(int steps) const {
    const int weighted = min(min(magnitude(steps), 1 << 20) * scale_.step >> 8, 1448);
    return weighted * weighted;
  }

  GST_GPU_DEVICE void measure_group(int lane, int& zero_cost, int& peak) const {
    zero_cost = peak = 0;
    GST_GPU_LOOP
    for (int index = lane; index < blocks_.groups(); index += kWarpSize) {
      const Square square =
          read_strip<4>(reinterpret_cast<const uint16_t*>(group_at(index)), 1 << blocks_.log2);
      int sum = 0;
      int largest = 0;
      GST_GPU_UNROLL
      for (int i = 0; i < kGroupSize; ++i) {
        const int steps = steps_of(static_cast<int16_t>(square.at[i / 4][i % 4]));
        sum += error_cost(steps);
        largest = max(largest, steps);
      }
      zero_cost += sum >> 8;
      if (index == lane) peak = largest;
    }
  }

  // The rates of one coefficient's levels. Its contexts will have adapted to how dense levels are,
  // for which the density of its own group stands in.
  struct Rates {
    GST_GPU_DEVICE Rates(int density, int number) : density(density) {
      // This is the probability of a level, in 256ths.
      const int chance = clip(8 * density + (number < 1 ? 120 : number < 6 ? 56 : 32), 16, 232);
      zero = (8 * 256 - rough_log2_q8(256 - chance)) / 16;
      significant = (8 * 256 - rough_log2_q8(chance)) / 16;
    }
    GST_GPU_DEVICE int of(int level) const {
      if (level == 0) return zero;
      // These include the sign.
      return significant +
             (level == 1 ? 14 + density : 58 - density + 26 * rough_log2_q8(level - 1) / 256);
    }

    int density = 0;
    int zero = 0;
    int significant = 0;
  };

  struct Coefficient {
    int steps;
    Rates rates{0, 0};
    int level;
  };

  GST_GPU_DEVICE int cost_at(const Coefficient& own, int level) const {
    return ((error_cost(own.steps - 256 * level) - error_cost(own.steps)) >> 8) +
           own.rates.of(level);
  }

  GST_GPU_DEVICE Lanes<Coefficient> choose_levels(Pair pair) const {
    const Lanes<int> steps =
        per_lane([&](int lane) { return steps_of(coefficient_of(pair, lane)); });
    const uint32_t likely = ballot([&](int lane) { return steps[lane] >= kLikelySteps; });
    return per_lane([&](int lane) {
      Coefficient own{steps[lane],
                      Rates(popcount(own_half(likely & ~(1U << lane), lane)), lane % kGroupSize),
                      (steps[lane] + 128) >> 8};
      if (own.level > 0 && cost_at(own, own.level - 1) <= cost_at(own, own.level)) --own.level;
      return own;
    });
  }

  GST_GPU_DEVICE int last_position_cost(Pair pair, int lane) const {
    const Point group = group_position(blocks_.log2, scan_, blocks_.within_block(pair.of(lane)));
    const Point within = position_in_group(scan_, lane % kGroupSize);
    const auto cost_of = [](int position) {
      const int prefix = last_prefix_of(position);
      return 11 * prefix + kBitCost * last_suffix_length(prefix);
    };
    return kBitCost + 4 * blocks_.log2 + cost_of(4 * group.x + within.x) +
           cost_of(4 * group.y + within.y);
  }

  GST_GPU_DEVICE void weigh_groups(Pair pair, Lanes<int>& in_middle, Lanes<int>& as_last) const {
    const Lanes<Coefficient> own = choose_levels(pair);
    const Lanes<int> costs =
        per_lane([&](int lane) { return cost_at(own[lane], own[lane].level); });
    const Lanes<int> before = exclusive_scan<kGroupSize>(costs);
    const Lanes<int> sums = per_lane([&](int lane) { return before[lane] + costs[lane]; });
    const Lanes<int> ends = group_min<kGroupSize>(per_lane([&](int lane) {
      return own[lane].level == 0 ? kGroupSize * kNever
                                  : kGroupSize * (sums[lane] - own[lane].rates.significant +
                                                  last_position_cost(pair, lane)) +
                                        lane % kGroupSize;
    }));
    for (const int lane : EachLane()) {
      const int from = lane == pair.first ? kGroupSize - 1 : kWarpSize - 1;
      const int sum = sums.of(from);
      const int end = ends.of(from);
      if ((lane != pair.first && lane != pair.second) || end == kGroupSize * kNever) continue;
      in_middle[lane] = sum + (blocks_.within_block(lane) == 0 ? 0 : kCodedGroupCost);
      as_last[lane] = end;
    }
  }

  // Where the parity of a group's levels is not the hidden sign, this makes the cheapest change of
  // one level. The first and the last level stay, so that the same sign is still hidden.
  GST_GPU_DEVICE void hide_signs(Lanes<Coefficient>& own, uint32_t negative) const {
    const uint32_t significant = ballot([&](int lane) { return own[lane].level != 0; });
    const uint32_t odd = ballot([&](int lane) { return own[lane].level % 2 != 0; });
    const uint32_t wrong = ballot([&](int lane) {
      const uint32_t levels = own_half(significant, lane);
      return hides_sign(levels) &&
             popcount(own_half(odd, lane)) % 2 != bit(own_half(negative, lane), bottom_bit(levels));
    });
    if (wrong == 0) return;
    const Lanes<int> best = group_min<kGroupSize>(per_lane([&](int lane) {
      const uint32_t levels = own_half(significant, lane);
      const int number = lane % kGroupSize;
      if (bit(wrong, lane) == 0 || number < bottom_bit(levels) || number > top_bit(levels))
        return INT_MAX;
      const int level = own[lane].level;
      const bool may_fall =
          level > (number == bottom_bit(levels) || number == top_bit(levels) ? 1 : 0);
      const int up = cost_at(own[lane], level + 1);
      const int down = may_fall ? cost_at(own[lane], level - 1) : kNever;
      return 64 * (min(up, down) - cost_at(own[lane], level)) + 2 * lane + (up < down ? 1 : 0);
    }));
    for (const int lane : EachLane()) {
      if (bit(wrong, lane) != 0 && (best[lane] & 63) / 2 == lane)
        own[lane].level += 2 * (best[lane] & 1) - 1;
    }
  }

  GST_GPU_DEVICE void write_groups(Pair pair, const LevelChoice& choice, Ctu& ctu,
                                   Lanes<SizeEstimate>& sizes) const {
    Lanes<Coefficient> own = choose_levels(pair);
    const uint32_t negative = ballot([&](int lane) { return coefficient_of(pair, lane) < 0; });
    const Lanes<int> ends = per_lane([&](int lane) { return choice.ends.of(pair.of(lane)); });
    for (const int lane : EachLane()) {
      if (lane % kGroupSize > ends[lane]) own[lane].level = 0;
    }
    hide_signs(own, negative);
    for (const int lane : EachLane()) {
      if (lane >= kGroupSize && pair.first == pair.second) continue;
      const int level = bit(negative, lane) != 0 ? -own[lane].level : own[lane].level;
      ctu.levels[blocks_.group_at(pair.of(lane))][lane % kGroupSize] = static_cast<int16_t>(level);
      // 8.6.3, with a flat scaling list.
      coefficient_of(pair, lane) = static_cast<int16_t>(clip_to_16_bits(
          (level * (16 * scale_.level_scale << scale_.qp / 6) + (1 << scaling_shift_ >> 1)) >>
          scaling_shift_));
      if (level != 0) sizes[lane].level_bins += 3 + top_bit(own[lane].level);
      if (lane % kGroupSize <= ends[lane]) sizes[lane].rate += own[lane].rates.of(own[lane].level);
      if (lane % kGroupSize == ends[lane])
        sizes[lane].rate += ends[lane] < 15 ? last_position_cost(pair, lane) : kBitCost;
    }
  }

  Coefficients& values_;
  const Blocks blocks_;
  const Scale scale_;
  const Scan scan_;
  // The first turns a coefficient into 256ths of Qstep, and the second is bdShift of 8.6.3.
  const int shift_;
  const int scaling_shift_;
};

}  // namespace gstgpu::cudaenc::h265
