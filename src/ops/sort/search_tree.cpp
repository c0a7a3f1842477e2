#include "ops/sort/search_tree.hpp"

#include <algorithm>
#include <bit>
#include <limits>

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/sort/search_tree.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace chunkwise::internal::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// The keys at `places` of a level that fills `kVectors` vectors.
template <int kVectors, class D, class Key>
HWY_INLINE auto look_up(D d, const Key* level, hn::Vec<D> places) {
  const auto lanes = static_cast<Key>(hn::Lanes(d));
  if constexpr (kVectors == 1) {
    return hn::TableLookupLanes(hn::LoadU(d, level),
                                hn::IndicesFromVec(d, hn::And(places, hn::Set(d, lanes - 1))));
  } else {
    const Key half = kVectors / 2 * lanes;
    return hn::IfThenElse(hn::TestBit(places, hn::Set(d, half)),
                          look_up<kVectors / 2>(d, level + half, places),
                          look_up<kVectors / 2>(d, level, places));
  }
}

/// Takes each search one level down. `node_at` gives the keys of that level at some places.
template <class D, class Key, class NodeAt>
HWY_INLINE void descend(D d, std::span<const Key> keys, Key* places, bool or_equal,
                        NodeAt node_at) {
  for (std::size_t i = 0; i < keys.size(); i += hn::Lanes(d)) {
    const auto key = hn::LoadU(d, &keys[i]);
    const auto place = hn::LoadU(d, places + i);
    const auto node = node_at(place);
    const auto goes_right = or_equal ? hn::Not(hn::Lt(key, node)) : hn::Lt(node, key);
    hn::StoreU(hn::Sub(hn::Add(place, place), hn::VecFromMask(d, goes_right)), d, places + i);
  }
}

/// A batch goes down a level at a time, so that no search waits for its own last step.
template <class Key>
void search(const Key* nodes, int levels, Key size, std::span<Key> all, bool or_equal) {
  constexpr std::size_t kBatch = 512;
  const hn::CappedTag<Key, 16> d;
  HWY_ALIGN Key places[kBatch];  // NOLINT(*-avoid-c-arrays)
  for (std::size_t first = 0; first < all.size(); first += kBatch) {
    const std::span keys = all.subspan(first, std::min(kBatch, all.size() - first));
    for (std::size_t i = 0; i < keys.size(); i += hn::Lanes(d))
      hn::Store(hn::Zero(d), d, places + i);
    for (std::size_t width = 1; width < std::size_t{1} << levels; width *= 2) {
      const Key* level = nodes + width;
      const auto with = [&](auto node_at) HWY_ATTR {
        descend(d, std::span<const Key>(keys), &places[0], or_equal, node_at);
      };
      const std::size_t vectors = width / hn::Lanes(d);
      if (vectors <= 1) {
        with([=](auto at) HWY_ATTR { return look_up<1>(d, level, at); });
      } else if (vectors == 2) {
        with([=](auto at) HWY_ATTR { return look_up<2>(d, level, at); });
      } else if (vectors == 4) {
        with([=](auto at) HWY_ATTR { return look_up<4>(d, level, at); });
      } else if (vectors == 8) {
        with([=](auto at) HWY_ATTR { return look_up<8>(d, level, at); });
      } else {
        with([=](auto at) HWY_ATTR { return hn::GatherIndex(d, level, at); });
      }
    }
    // The greatest key also passes the padding.
    for (std::size_t i = 0; i < keys.size(); i += hn::Lanes(d)) {
      hn::StoreU(hn::Min(hn::Load(d, places + i), hn::Set(d, size)), d, &keys[i]);
    }
  }
}

void search_narrow(const std::int32_t* nodes, int levels, std::int32_t size,
                   std::span<std::int32_t> keys, bool or_equal) {
  search(nodes, levels, size, keys, or_equal);
}

void search_wide(const std::int64_t* nodes, int levels, std::int64_t size,
                 std::span<std::int64_t> keys, bool or_equal) {
  search(nodes, levels, size, keys, or_equal);
}

}  // namespace
}  // namespace chunkwise::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace chunkwise::internal {

HWY_EXPORT(search_narrow);
HWY_EXPORT(search_wide);

template <class Key>
SearchTree<Key>::SearchTree(std::span<const Key> sorted)
    : size_(static_cast<Key>(sorted.size())),
      levels_(static_cast<int>(std::bit_width(sorted.size()))),
      // A whole vector can be loaded at any level.
      nodes_((std::size_t{1} << levels_) + 16, std::numeric_limits<Key>::max()) {
  for (std::size_t rank = 1; rank <= sorted.size(); ++rank) {
    nodes_[((std::size_t{1} << levels_) + rank) >> (std::countr_zero(rank) + 1)] = sorted[rank - 1];
  }
}

template <class Key>
void SearchTree<Key>::count_less(std::span<Key> keys, bool or_equal) const {
  if constexpr (sizeof(Key) == sizeof(std::int32_t)) {
    HWY_DYNAMIC_DISPATCH(search_narrow)(nodes_.data(), levels_, size_, keys, or_equal);
  } else {
    HWY_DYNAMIC_DISPATCH(search_wide)(nodes_.data(), levels_, size_, keys, or_equal);
  }
}

template class SearchTree<std::int32_t>;
template class SearchTree<std::int64_t>;

}  // namespace chunkwise::internal
#endif
