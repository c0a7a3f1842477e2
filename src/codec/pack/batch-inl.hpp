// Compiled once for each Highway target.
#if defined(CHUNKWISE_PACK_BATCH_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef CHUNKWISE_PACK_BATCH_INL
#undef CHUNKWISE_PACK_BATCH_INL
#else
#define CHUNKWISE_PACK_BATCH_INL
#endif

#include "codec/pack/residuals-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace chunkwise::internal::pack::HWY_NAMESPACE {

/// The residuals of some consecutive groups. Finding a batch's widths before packing any of it
/// keeps the long path from a group's values to its shift counts from stalling the processor.
template <class Word>
class Batch {
 public:
  static constexpr std::size_t kGroups = 16;

  /// Takes `count` groups from number `first`. `holes` has a mask for each group or is null.
  HWY_NOINLINE void fill(const Word* words, std::size_t first, std::size_t count,
                         const Plan<Word> plan, const GroupMask* holes) {
    const std::size_t start = first * kGroupSize;
    const std::size_t reach = plan.lags.reach(plan.predictor);
    predictors_.fill(plan.predictor);
    if (holes != nullptr || count < kGroups || start < reach) {
      fill_one_by_one(words, first, count, plan, holes);
    } else if (plan.predictor == Predictor::Base) {
      fill_alike<Predictor::Base>(words + start, {}, plan.base);
    } else if (plan.predictor == Predictor::Both) {
      fill_alike<Predictor::Both>(words + start, plan.lags, 0);
    } else {
      fill_alike<Predictor::Near>(words + start, {.near = reach}, 0);
    }
    CHUNKWISE_UNROLL
    for (std::size_t i = 0; i < kGroups; i += kLanes<Word>) {
      store(or_within<kLanes<Word>>(i), &edge_bits_[i]);
    }
  }

  HWY_INLINE void load_residuals(std::size_t i, Group<Word>& residuals) const {
    load_group(residuals_[i].data(), residuals);
  }
  [[nodiscard]] HWY_INLINE Word edge_bits(std::size_t i) const { return edge_bits_[i]; }
  [[nodiscard]] HWY_INLINE Predictor predictor(std::size_t i) const { return predictors_[i]; }

 private:
  template <Predictor kPredictor>
  HWY_INLINE void fill_alike(const Word* at, Lags lags, Word base) {
    for (std::size_t i = 0; i < kGroups; ++i, at += kGroupSize) {
      Group<Word> residuals;
      subtract_prediction<kPredictor>(at, lags, base, residuals);
      keep(i, residuals);
    }
  }

  HWY_INLINE void fill_one_by_one(const Word* words, std::size_t first, std::size_t count,
                                  const Plan<Word>& plan, const GroupMask* holes) {
    for (std::size_t i = 0; i < kGroups; ++i) {
      if (i >= count || (holes != nullptr && holes[first + i] == kWholeGroup)) {
        edges_[i].fill(0);
        predictors_[i] = Predictor::Base;
        continue;
      }
      const std::size_t start = (first + i) * kGroupSize;
      predictors_[i] = plan.predictor_at(start);
      Group<Word> residuals;
      find_residuals(words + start, predictors_[i], plan.lags, plan.base, residuals);
      keep(i, residuals);
    }
  }

  HWY_INLINE void keep(std::size_t i, const Group<Word>& residuals) {
    store_group(residuals, residuals_[i].data());
    store(edges_by_lane<Word>(residuals), edges_[i].data());
  }

  /// The edges of `kCount` groups from number `first`, each folded into its share of one vector.
  /// That takes a third of the steps that folding each group by itself does.
  template <std::size_t kCount>
  [[nodiscard]] HWY_INLINE Vec<Word> or_within(std::size_t first) const {
#if HWY_TARGET != HWY_SCALAR
    if constexpr (kCount > 1) {
      const auto lower = or_within<kCount / 2>(first);
      const auto upper = or_within<kCount / 2>(first + kCount / 2);
      return hn::ConcatEven(Tag<Word>(), upper, lower) | hn::ConcatOdd(Tag<Word>(), upper, lower);
    }
#endif
    return load(edges_[first].data());
  }

  HWY_ALIGN_MAX std::array<std::array<Word, kGroupSize>, kGroups> residuals_;
  std::array<LaneTable<Word>, kGroups> edges_;
  std::array<Word, kGroups> edge_bits_;
  std::array<Predictor, kGroups> predictors_;
};

}  // namespace chunkwise::internal::pack::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
