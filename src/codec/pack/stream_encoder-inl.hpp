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
#include "codec/pack/patches-inl.hpp"
#include "codec/pack/residuals-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace chunkwise::internal::pack::HWY_NAMESPACE {

/// The residuals that are cheaper as patches: all but the zeros, or a few outliers, or none.
template <class Word>
HWY_INLINE GroupMask choose_patches(const Group<Word>& residuals, Word edge_bits,
                                    bool with_outliers) {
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
  for (int kept = static_cast<int>(width) - 3; with_outliers && kept > 0; kept -= 2) {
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

/// With fewer holes than this, a group is not worth packing without them.
inline constexpr std::size_t kFewHoles = 16;

/// The search for outliers is slow, so it waits for a group this much wider than the last ones.
inline constexpr unsigned kSuspiciousJump = 4;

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

/// The residuals of some consecutive groups. Finding a batch's widths before packing any of it
/// keeps the long path from a group's values to its shift counts from stalling the processor.
template <class Word>
struct Batch {
  static constexpr std::size_t kGroups = 16;

  HWY_ALIGN_MAX std::array<std::array<Word, kGroupSize>, kGroups> residuals;
  std::array<Word, kGroups> edge_bits;
  std::array<Predictor, kGroups> predictors;
};

template <class Word>
HWY_NOINLINE void fill_batch(const Word* words, std::size_t first, std::size_t count,
                             const Plan<Word>& page_plan, const GroupMask* holes,
                             Batch<Word>& batch) {
  const Plan<Word> plan = page_plan;
  for (std::size_t i = 0; i < count; ++i) {
    if (holes != nullptr && holes[first + i] == kWholeGroup) {
      batch.edge_bits[i] = 0;
      batch.predictors[i] = Predictor::Base;
      continue;
    }
    const std::size_t start = (first + i) * kGroupSize;
    const Predictor predictor = plan.predictor_at(start);
    Group<Word> residuals;
    find_residuals(words + start, predictor, plan.lags, plan.base, residuals);
    store_group(residuals, batch.residuals[i].data());
    batch.edge_bits[i] = group_edges<Word>(residuals);
    batch.predictors[i] = predictor;
  }
}

/// Writes `words`, a whole number of groups, at `to` and returns the stream's end, or null if that
/// would pass `limit`. May write a group and a row past `limit`. `holes` has a mask for each group
/// or is null. Patches are appended at `patches` unless it is null.
template <class Word>
HWY_NOINLINE std::byte* encode_stream(const std::span<const Word> words, const Plan<Word>& plan,
                                      const GroupMask* holes, Word*& patches, std::byte* to,
                                      const std::byte* limit, Scratch& scratch) {
  std::byte* const rows = to + 2 * sizeof(std::uint16_t);
  if (rows > limit) return nullptr;
  const auto room = static_cast<std::size_t>(limit - rows);
  const std::size_t groups = words.size() / kGroupSize;
  ControlWriter control(scratch.take(groups * ControlWriter::kMostPerGroup).data());
  LaneWriter<Word> lanes(rows);
  Batch<Word> batch;
  unsigned usual_width = 0;

  for (std::size_t first = 0; first < groups; first += Batch<Word>::kGroups) {
    const std::size_t count = std::min(groups - first, Batch<Word>::kGroups);
    fill_batch(words.data(), first, count, plan, holes, batch);
    for (std::size_t i = 0; i < count; ++i) {
      Word edge_bits = batch.edge_bits[i];
      if (HWY_UNLIKELY(edge_bits == 0)) {
        control.add_empty(batch.predictors[i], 0);
        continue;
      }
      Group<Word> residuals;
      load_group(batch.residuals[i].data(), residuals);

      GroupMask flips = 0;
      if (HWY_UNLIKELY(wants_flips(edge_bits))) {
        flips = with_edges(residuals, kTopBit<Word>);
        CHUNKWISE_UNROLL
        for (auto& vector : residuals) vector = vector ^ (edges(vector) & splat(kTopBit<Word>));
        edge_bits ^= kTopBit<Word>;
      }

      GroupMask patched = 0;
      const unsigned width = field_width(edge_bits);
      const bool sparse =
          plan.sparse || (holes != nullptr && hwy::PopCount(holes[first + i]) >= kFewHoles);
      const bool outliers = width >= usual_width + kSuspiciousJump;
      if (HWY_UNLIKELY(outliers || sparse) && width > 1 && patches != nullptr) {
        patched = choose_patches(residuals, edge_bits, outliers);
        if (patched != 0) {
          extract_patches(residuals, patched, patches);
          patches += hwy::PopCount(patched);
          edge_bits = group_edges<Word>(residuals);
        }
        // Halfway, so that outliers in several groups in a row are all found.
        usual_width = (usual_width + (edge_bits != 0 ? field_width(edge_bits) : width) + 1) / 2;
      } else {
        usual_width = width;
      }

      const unsigned flags =
          (flips != 0 ? Descriptor::kFlips : 0) | (patched != 0 ? Descriptor::kPatches : 0);
      if (HWY_LIKELY(edge_bits != 0)) {
        const unsigned low = std::countr_zero(edge_bits);
        const unsigned high = std::bit_width(edge_bits) - 1;
        control.add_fields(Descriptor::of(low, high, batch.predictors[i], flags));
        lanes.write(residuals, low, high);
        if (HWY_UNLIKELY(lanes.size() > room)) return nullptr;
      } else {
        control.add_empty(batch.predictors[i], flags);
      }
      if (patched != 0) control.add_mask(patched);
      if (flips != 0) control.add_mask(flips);
    }
  }

  lanes.flush();
  const ByteView control_bytes = control.bytes();
  if (lanes.size() + control_bytes.size() > room) return nullptr;
  put(to, static_cast<std::uint16_t>(lanes.size() / kRowBytes));
  put(to, static_cast<std::uint16_t>(control_bytes.size()));
  return std::copy(control_bytes.begin(), control_bytes.end(), rows + lanes.size());
}

}  // namespace chunkwise::internal::pack::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
