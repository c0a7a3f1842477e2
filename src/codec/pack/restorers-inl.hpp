// Compiled once for each Highway target.
#if defined(CHUNKWISE_PACK_RESTORERS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef CHUNKWISE_PACK_RESTORERS_INL
#undef CHUNKWISE_PACK_RESTORERS_INL
#else
#define CHUNKWISE_PACK_RESTORERS_INL
#endif

#include "codec/pack/group-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace chunkwise::internal::pack::HWY_NAMESPACE {

// A restorer adds predictions to a group's residuals, and stores the values after those that they
// were predicted from. The low bytes of a sum depend only on those of its terms, so items that are
// narrower than a word are restored where they belong, without ever being words.

template <class Item, class Word>
HWY_INLINE Group<Item> low_bytes(const Group<Word>& words) {
  if constexpr (sizeof(Item) == sizeof(Word)) {
    return words;
  } else {
    using Half = hwy::UnsignedFromSize<sizeof(Word) / 2>;
    const Tag<Half> tag;
    Group<Half> halves;
    CHUNKWISE_UNROLL
    for (std::size_t v = 0; v < kVectors<Half>; ++v) {
#if HWY_TARGET == HWY_SCALAR
      halves[v] = hn::TruncateTo(tag, words[v]);
#else
      halves[v] =
          hn::ConcatEven(tag, hn::BitCast(tag, words[2 * v + 1]), hn::BitCast(tag, words[2 * v]));
#endif
    }
    return low_bytes<Item, Half>(halves);
  }
}

/// For lags that are at least a vector of items long.
template <Predictor kPredictor, class Item>
struct LongLagRestorer {
  Lags lags;
  Item base = 0;

  HWY_INLINE void operator()(const Group<WordFor<Item>>& residuals, Item* to) const {
    const Group<Item> items = low_bytes<Item, WordFor<Item>>(residuals);
    CHUNKWISE_UNROLL
    for (std::size_t v = 0; v < kVectors<Item>; ++v, to += kLanes<Item>) {
      store(items[v] + predict<kPredictor>(to, lags, base), to);
    }
  }
};

/// Undoes a lag shorter than a vector, where a value depends on others in its own vector.
template <class Word>
class RunningSum {
 public:
  explicit RunningSum(std::size_t lag) {
    if (lag >= kN) return;
    for (std::size_t lane = 0; lane < kN; ++lane) {
      carried_[lane] = static_cast<Word>(kN - lag + lane % lag);
      for (std::size_t step = 0; step < kSteps; ++step) {
        const bool inside = lane >= lag << step;
        sources_[step][lane] = inside ? static_cast<Word>(lane - (lag << step)) : 0;
        inside_[step][lane] = inside ? ~Word{0} : 0;
      }
    }
  }

  /// Each value is its difference plus the value one lag earlier.
  HWY_INLINE Vec<Word> operator()(Vec<Word> differences, Vec<Word> previous) const {
    CHUNKWISE_UNROLL
    for (std::size_t step = 0; step < kSteps; ++step) {
      differences += pick(differences, sources_[step]) & load(inside_[step].data());
    }
    return differences + pick(previous, carried_);
  }

 private:
  static constexpr std::size_t kN = kLanes<Word>;
  static constexpr std::size_t kSteps = std::countr_zero(kN);
  using Table = LaneTable<Word>;

  Table carried_{};
  std::array<Table, kSteps> sources_{};
  std::array<Table, kSteps> inside_{};
};

/// For Near and Both with a lag that is shorter than a vector of items. It goes by vectors of
/// words.
template <Predictor kPredictor, class Item>
struct ShortLagRestorer {
  using Word = WordFor<Item>;

  Lags lags;
  const RunningSum<Word>& running_sum;

  HWY_INLINE void operator()(const Group<Word>& residuals, Item* to) const {
    auto values = load_words(to - kLanes<Word>);
    const bool within_vector = sizeof(Item) == sizeof(Word) || lags.near < kLanes<Word>;
    CHUNKWISE_UNROLL
    for (std::size_t v = 0; v < kVectors<Word>; ++v, to += kLanes<Word>) {
      auto differences = residuals[v];
      if constexpr (kPredictor == Predictor::Both) {
        differences += load_words(to - lags.far) - load_words(to - lags.far - lags.near);
      }
      values = within_vector ? running_sum(differences, values)
                             : differences + load_words(to - lags.near);
      store_words(values, to);
    }
  }
};

/// Restores a group that is cut short, value by value.
template <class Item>
void restore_some(std::span<const WordFor<Item>> residuals, Predictor predictor, Lags lags,
                  Item base, Item* to) {
  const std::size_t reach = lags.reach(predictor);
  for (const WordFor<Item> residual : residuals) {
    WordFor<Item> prediction = predictor == Predictor::Base ? base : *(to - reach);
    if (predictor == Predictor::Both) {
      prediction = *(to - lags.near) - prediction + *(to - lags.far);
    }
    *to++ = static_cast<Item>(residual + prediction);
  }
}

}  // namespace chunkwise::internal::pack::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
