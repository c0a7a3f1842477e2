// Compiled once for each Highway target.
#if defined(CHUNKWISE_PACK_RESIDUALS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef CHUNKWISE_PACK_RESIDUALS_INL
#undef CHUNKWISE_PACK_RESIDUALS_INL
#else
#define CHUNKWISE_PACK_RESIDUALS_INL
#endif

#include "codec/pack/group-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace chunkwise::internal::pack::HWY_NAMESPACE {

/// How the encoder predicts a page's words.
template <class Word>
struct Plan {
  Predictor predictor = Predictor::Base;
  Lags lags;
  Word base = 0;
  /// Residuals are often zero, so patches are likely to pay.
  bool sparse = false;

  /// The first groups lack the history that `predictor` needs.
  [[nodiscard]] HWY_INLINE Predictor predictor_at(std::size_t start) const {
    if (HWY_LIKELY(start >= lags.reach(predictor))) return predictor;
    return start >= lags.near ? Predictor::Near : Predictor::Base;
  }
};

template <Predictor kPredictor, class Word>
HWY_INLINE void subtract_prediction(const Word* at, Lags lags, Word base, Group<Word>& residuals) {
  CHUNKWISE_UNROLL
  for (std::size_t v = 0; v < kVectors<Word>; ++v, at += kLanes<Word>) {
    residuals[v] = load(at) - predict<kPredictor>(at, lags, base);
  }
}

template <class Word>
HWY_INLINE void find_residuals(const Word* at, Predictor predictor, Lags lags, Word base,
                               Group<Word>& residuals) {
  if (predictor == Predictor::Both) {
    subtract_prediction<Predictor::Both>(at, lags, base, residuals);
  } else if (predictor == Predictor::Base) {
    subtract_prediction<Predictor::Base>(at, lags, base, residuals);
  } else {
    const Lags one{.near = lags.reach(predictor)};
    subtract_prediction<Predictor::Near>(at, one, base, residuals);
  }
}

/// The bits that differ from the one below. The lowest and the highest of them bound the part of a
/// signed number that must be stored, so one OR over a group finds both ends of its fields.
template <class V>
HWY_INLINE V edges(V residuals) {
  return residuals ^ (residuals + residuals);
}

template <class D>
HWY_INLINE hn::TFromD<D> or_of_lanes(D d, hn::Vec<D> vector) {
#if HWY_TARGET != HWY_SCALAR
  if constexpr (hn::MaxLanes(D()) > 1) {
    const hn::Half<D> half;
    return or_of_lanes(half, hn::LowerHalf(half, vector) | hn::UpperHalf(half, vector));
  }
#endif
  static_cast<void>(d);
  return hn::GetLane(vector);
}

template <class Word>
HWY_INLINE Vec<Word> edges_by_lane(const Group<Word>& residuals) {
  auto all = edges(residuals[0]);
  CHUNKWISE_UNROLL
  for (std::size_t v = 1; v < kVectors<Word>; ++v) all = all | edges(residuals[v]);
  return all;
}

template <class Word>
HWY_INLINE Word group_edges(const Group<Word>& residuals) {
  return or_of_lanes(Tag<Word>(), edges_by_lane<Word>(residuals));
}

/// The residuals that have an edge among `bits`.
template <class Word>
HWY_INLINE GroupMask with_edges(const Group<Word>& residuals, Word bits) {
  GroupMask without = 0;
  CHUNKWISE_UNROLL
  for (std::size_t v = 0; v < kVectors<Word>; ++v) {
    without |= bits_of<Word>((edges(residuals[v]) & splat(bits)) == splat(Word{0}), v);
  }
  return ~without;
}

/// Whether the top bit alone makes these residuals wide, as when floats change sign.
template <class Word>
constexpr bool wants_flips(Word edge_bits) {
  return edge_bits >> (kBits<Word> - 2) == 2;
}

template <class Word>
HWY_INLINE unsigned field_width(Word edge_bits) {
  return edge_bits == 0 ? 0 : std::bit_width(edge_bits) - std::countr_zero(edge_bits);
}

/// Roughly the bits taken by a mask and `count` patches. They share groups with other patches, so
/// they end up a little wider than they need.
constexpr unsigned patch_cost(std::size_t count, unsigned width) {
  return static_cast<unsigned>(kGroupSize + count * (width + 2));
}

}  // namespace chunkwise::internal::pack::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
