// Compiled once for each Highway target.
#if defined(CHUNKWISE_PACK_PLANNER_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef CHUNKWISE_PACK_PLANNER_INL
#undef CHUNKWISE_PACK_PLANNER_INL
#else
#define CHUNKWISE_PACK_PLANNER_INL
#endif

#include <span>

#include "codec/pack/page.hpp"
#include "codec/pack/residuals-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace chunkwise::internal::pack::HWY_NAMESPACE {

/// A page's words, in whole groups.
template <class Word>
struct Page {
  std::span<const Word> words;
  /// A mask for each group, or null.
  const GroupMask* holes = nullptr;
  /// The word that stands in the holes.
  Word hole = 0;
};

/// Chooses a page's predictor by trying the likely ones on a few groups.
template <class Word>
class Planner {
 public:
  Planner(const Page<Word>& page, const Strides& strides, Word base) : page_(page), base_(base) {
    pick_groups();
    consider(Predictor::Base, {});
    // Each axis alone, and then the best of them with each other one.
    std::size_t best_stride = 1;
    unsigned least = ~0U;
    for (std::size_t i = 0; i < strides.size; ++i) {
      const std::size_t stride = strides.values[i];
      const unsigned cost = i > 0 && stride > kGroupSize
                                ? consider(Predictor::Far, {strides.values[i - 1], stride})
                                : consider(Predictor::Near, {.near = stride});
      if (cost < least) {
        least = cost;
        best_stride = stride;
      }
    }
    for (std::size_t i = 0; i < strides.size; ++i) {
      const auto [near, far] = std::minmax(best_stride, strides.values[i]);
      // Until the near lag is in reach there is only the base, which the trials would not notice.
      if (far >= kLongLag && near <= page.words.size() / 16) consider(Predictor::Both, {near, far});
    }
  }

  [[nodiscard]] const Plan<Word>& plan() const { return best_; }

  /// The estimated bits of a group.
  [[nodiscard]] unsigned cost() const { return least_ / kTrials; }

 private:
  static constexpr unsigned kTrials = 6;

  [[nodiscard]] GroupMask holes_at(std::size_t start) const {
    return page_.holes != nullptr ? page_.holes[start / kGroupSize] : 0;
  }

  /// The next group with a value. The page is not constant, so there is one.
  [[nodiscard]] std::size_t find_values(std::size_t start) const {
    while (holes_at(start) == kWholeGroup) {
      start = start + kGroupSize < page_.words.size() ? start + kGroupSize : 0;
    }
    return start;
  }

  void pick_groups() {
    const std::size_t groups = page_.words.size() / kGroupSize;
    for (unsigned trial = 0; trial < kTrials; ++trial) {
      // Uneven steps, to fall in with no axis; none at the very start, which has no history.
      constexpr std::array<std::size_t, kTrials> kPercent = {19, 34, 47, 65, 79, 93};
      starts_[trial] = find_values(groups * kPercent[trial] / 100 * kGroupSize);
      values_tried_ += hwy::PopCount(~holes_at(starts_[trial]));
    }
  }

  /// Holes are not filled yet, so the base stands in for those that a prediction uses.
  HWY_INLINE void residuals_among_holes(const Word* at, Predictor predictor, Lags lags,
                                        Group<Word>& residuals) const {
    CHUNKWISE_UNROLL
    for (std::size_t v = 0; v < kVectors<Word>; ++v, at += kLanes<Word>) {
      auto prediction = splat(base_);
      if (predictor != Predictor::Base) prediction = load_filled(at - lags.reach(predictor));
      if (predictor == Predictor::Both) {
        prediction = load_filled(at - lags.near) + load_filled(at - lags.far) - prediction;
      }
      residuals[v] = hn::IfThenZeroElse(load(at) == splat(page_.hole), load(at) - prediction);
    }
  }

  HWY_INLINE Vec<Word> load_filled(const Word* at) const {
    return hn::IfThenElse(load(at) == splat(page_.hole), splat(base_), load(at));
  }

  /// Keeps this choice if it is the best so far, and returns its cost.
  HWY_NOINLINE unsigned consider(Predictor wanted, Lags lags) {
    Plan<Word> plan{wanted, lags, base_};
    unsigned cost = 0;
    for (const std::size_t start : starts_) {
      Group<Word> residuals;
      const Predictor predictor = plan.predictor_at(start);
      if (page_.holes != nullptr) {
        residuals_among_holes(&page_.words[start], predictor, lags, residuals);
      } else {
        find_residuals(&page_.words[start], predictor, lags, base_, residuals);
      }
      const Word edge_bits = group_edges<Word>(residuals);
      const unsigned width = wants_flips(edge_bits) ? field_width(edge_bits ^ kTopBit<Word>) + 1
                                                    : field_width(edge_bits);
      const unsigned dense = width * kGroupSize;
      const GroupMask nonzero = with_edges(residuals, ~Word{0});
      cost += std::min(dense, patch_cost(hwy::PopCount(nonzero), width));
      // Holes are searched anyway, so only other zeros count here.
      plan.sparse |=
          patch_cost(hwy::PopCount(nonzero | holes_at(start)), width) + kGroupSize < dense;
    }
    // A short lag and a second lag each slow decoding, so each must save a bit for every value, or
    // else a good share of what data that packs well takes.
    const bool short_lag =
        wanted != Predictor::Base && wanted != Predictor::Far && lags.near < kLongLag;
    const unsigned slowdowns = (short_lag ? 1 : 0) + (wanted == Predictor::Both ? 1 : 0);
    const unsigned score = cost + std::min(slowdowns * values_tried_, cost / 4);
    if (score < best_score_) {
      best_ = plan;
      best_score_ = score;
      least_ = cost;
    }
    return score;
  }

  Page<Word> page_;
  Word base_;
  std::array<std::size_t, kTrials> starts_{};
  unsigned values_tried_ = 0;
  Plan<Word> best_;
  unsigned best_score_ = ~0U;
  unsigned least_ = 0;
};

}  // namespace chunkwise::internal::pack::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
