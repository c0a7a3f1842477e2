// Compiled once for each Highway target.
#if defined(CHUNKWISE_PACK_STREAM_ENCODER_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef CHUNKWISE_PACK_STREAM_ENCODER_INL
#undef CHUNKWISE_PACK_STREAM_ENCODER_INL
#else
#define CHUNKWISE_PACK_STREAM_ENCODER_INL
#endif

#include <span>

#include "base/scratch.hpp"
#include "codec/pack/lanes-inl.hpp"
#include "codec/pack/residuals-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace chunkwise::internal::pack::HWY_NAMESPACE {

/// The residuals that are cheaper as patches: all but the zeros, or a few outliers, or none.
template <class Word>
HWY_INLINE GroupMask choose_patches(const Group<Word>& residuals, Word edge_bits) {
  constexpr std::size_t kMostOutliers = 16;
  const int low = std::countr_zero(edge_bits);
  const unsigned width = field_width(edge_bits);
  GroupMask best = 0;
  // Patches slow both directions, so they must save a bit for each value.
  unsigned least = (width - 1) * kGroupSize;
  const GroupMask nonzero = with_edges(residuals, ~Word{0});
  if (const unsigned cost = patch_cost(hwy::PopCount(nonzero), width); cost < least) {
    best = nonzero;
    least = cost;
  }
  for (int kept = static_cast<int>(width) - 3; kept > 0; kept -= 2) {
    const GroupMask outliers = with_edges(residuals, ~Word{0} << (low + kept));
    const std::size_t count = hwy::PopCount(outliers);
    if (count > kMostOutliers || outliers == nonzero) break;
    if (const unsigned cost = kept * kGroupSize + patch_cost(count, width); cost < least) {
      best = outliers;
      least = cost;
    }
  }
  return best;
}

/// Moves the residuals that `mask` marks to `patches`, writing up to a vector past them.
template <class Word>
HWY_INLINE void extract_patches(Group<Word>& residuals, GroupMask mask, Word*& patches) {
  CHUNKWISE_UNROLL
  for (std::size_t v = 0; v < kVectors<Word>; ++v) {
    const auto lanes = lanes_of<Word>(mask, v);
    store(hn::Compress(residuals[v], lanes), patches);
    patches += hn::CountTrue(Tag<Word>(), lanes);
    residuals[v] = hn::IfThenZeroElse(lanes, residuals[v]);
  }
}

class ControlWriter {
 public:
  static constexpr std::size_t kMostPerGroup = sizeof(Descriptor) + 2 * sizeof(GroupMask);

  explicit ControlWriter(std::byte* to) : begin_(to), next_(to) {}

  HWY_INLINE void add_fields(Descriptor descriptor) {
    put(next_, descriptor);
    run_ = nullptr;
  }

  /// Adds a group with no fields, to the run before it if that is alike.
  HWY_INLINE void add_empty(Predictor predictor, unsigned flags) {
    if (run_ != nullptr) {
      Descriptor run;
      std::memcpy(&run, run_, sizeof(run));
      if (run.low() < Descriptor::kMaxRun &&
          run.bits == Descriptor::of(run.low(), 0, predictor, flags).bits) {
        run = Descriptor::of(run.low() + 1, 0, predictor, flags);
        std::memcpy(run_, &run, sizeof(run));
        return;
      }
    }
    run_ = next_;
    put(next_, Descriptor::of(1, 0, predictor, flags));
  }

  HWY_INLINE void add_mask(GroupMask mask) { put(next_, mask); }

  [[nodiscard]] HWY_INLINE ByteView bytes() const { return {begin_, next_}; }

 private:
  std::byte* begin_;
  std::byte* next_;
  std::byte* run_ = nullptr;
};

/// Writes `words`, a whole number of groups, at `to` and returns the stream's end, or null if that
/// would pass `limit`. May write a group and a row past `limit`. `holes` has a mask for each group
/// or is null. Patches are appended at `patches_end` unless it is null.
template <class Word>
HWY_NOINLINE std::byte* encode_stream(const std::span<const Word> words, const Plan<Word> plan,
                                      const GroupMask* holes, Word*& patches_end, std::byte* to,
                                      const std::byte* limit, Scratch& scratch) {
  std::byte* const rows = to + 2 * sizeof(std::uint16_t);
  if (rows > limit) return nullptr;
  const auto room = static_cast<std::size_t>(limit - rows);
  const std::size_t groups = words.size() / kGroupSize;
  ControlWriter control(scratch.take(groups * ControlWriter::kMostPerGroup).data());
  LaneWriter<Word> lanes(rows);
  Word* patches = patches_end;
  // The search for patches is slow, so it waits for a group that is much wider than the last ones.
  constexpr unsigned kSuspicious = 4;
  unsigned usual_width = 0;

  for (std::size_t group = 0; group < groups; ++group) {
    const GroupMask hole_mask = holes != nullptr ? holes[group] : 0;
    if (HWY_UNLIKELY(hole_mask == kWholeGroup)) {
      control.add_empty(Predictor::Base, 0);
      continue;
    }
    const std::size_t start = group * kGroupSize;
    const Predictor predictor = plan.predictor_at(start);
    Group<Word> residuals;
    find_residuals(&words[start], predictor, plan.lags, plan.base, residuals);
    Word edge_bits = group_edges<Word>(residuals);

    GroupMask flips = 0;
    if (HWY_UNLIKELY(wants_flips(edge_bits))) {
      flips = with_edges(residuals, kTopBit<Word>);
      CHUNKWISE_UNROLL
      for (auto& vector : residuals) vector = vector ^ (edges(vector) & splat(kTopBit<Word>));
      edge_bits ^= kTopBit<Word>;
    }

    GroupMask patched = 0;
    const unsigned width = field_width(edge_bits);
    if (HWY_UNLIKELY(width >= usual_width + kSuspicious || hole_mask != 0 || plan.sparse) &&
        width > 1 && patches != nullptr) {
      patched = choose_patches(residuals, edge_bits);
      if (patched != 0) {
        extract_patches(residuals, patched, patches);
        edge_bits = group_edges<Word>(residuals);
      }
      usual_width = (usual_width + field_width(edge_bits) + 1) / 2;
    } else {
      usual_width = width;
    }

    const unsigned flags =
        (flips != 0 ? Descriptor::kFlips : 0) | (patched != 0 ? Descriptor::kPatches : 0);
    if (HWY_LIKELY(edge_bits != 0)) {
      const unsigned low = std::countr_zero(edge_bits);
      const unsigned high = std::bit_width(edge_bits) - 1;
      control.add_fields(Descriptor::of(low, high, predictor, flags));
      lanes.write(residuals, low, high);
      if (HWY_UNLIKELY(lanes.size() > room)) return nullptr;
    } else {
      control.add_empty(predictor, flags);
    }
    if (patched != 0) control.add_mask(patched);
    if (flips != 0) control.add_mask(flips);
  }

  lanes.flush();
  const ByteView control_bytes = control.bytes();
  if (lanes.size() + control_bytes.size() > room) return nullptr;
  patches_end = patches;
  put(to, static_cast<std::uint16_t>(lanes.size() / kRowBytes));
  put(to, static_cast<std::uint16_t>(control_bytes.size()));
  return std::copy(control_bytes.begin(), control_bytes.end(), rows + lanes.size());
}

}  // namespace chunkwise::internal::pack::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
