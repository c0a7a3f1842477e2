// Compiled once for each Highway target.
#if defined(CHUNKWISE_PACK_STREAM_ENCODER_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef CHUNKWISE_PACK_STREAM_ENCODER_INL
#undef CHUNKWISE_PACK_STREAM_ENCODER_INL
#else
#define CHUNKWISE_PACK_STREAM_ENCODER_INL
#endif

#include <span>

#include "base/scratch.hpp"
#include "codec/pack/batch-inl.hpp"
#include "codec/pack/lanes-inl.hpp"
#include "codec/pack/patches-inl.hpp"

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

/// Writes one group after another.
template <class Word>
class GroupWriter {
 public:
  /// Patches are appended at `patches` unless it is null.
  GroupWriter(std::byte* rows, std::byte* control, Word*& patches)
      : lanes_(rows), control_(control), patches_(patches) {}

  /// Writes group `i`. It is `sparse` if many of its residuals are likely to be zero.
  HWY_INLINE void write(const Batch<Word>& batch, std::size_t i, bool sparse) {
    Word edge_bits = batch.edge_bits(i);
    if (edge_bits == 0) {
      control_.add_empty(batch.predictor(i), 0);
      return;
    }
    Group<Word> residuals;
    batch.load_residuals(i, residuals);

    GroupMask flips = 0;
    if (wants_flips(edge_bits)) {
      flips = with_edges(residuals, kTopBit<Word>);
      CHUNKWISE_UNROLL
      for (auto& vector : residuals) vector = vector ^ (edges(vector) & splat(kTopBit<Word>));
      edge_bits ^= kTopBit<Word>;
    }

    GroupMask patched = 0;
    const unsigned width = field_width(edge_bits);
    const bool outliers = width >= usual_width_ + kSuspiciousJump;
    if ((outliers || sparse) && width > 1 && patches_ != nullptr) {
      patched = choose_patches(residuals, edge_bits, outliers);
      if (patched != 0) {
        extract_patches(residuals, patched, patches_);
        patches_ += hwy::PopCount(patched);
        edge_bits = group_edges<Word>(residuals);
      }
      // Halfway, so that outliers in several groups in a row are all found.
      usual_width_ = (usual_width_ + (edge_bits != 0 ? field_width(edge_bits) : width) + 1) / 2;
    } else {
      usual_width_ = width;
    }

    const unsigned flags =
        (flips != 0 ? Descriptor::kFlips : 0) | (patched != 0 ? Descriptor::kPatches : 0);
    if (HWY_LIKELY(edge_bits != 0)) {
      const unsigned low = std::countr_zero(edge_bits);
      const unsigned high = std::bit_width(edge_bits) - 1;
      control_.add_fields(Descriptor::of(low, high, batch.predictor(i), flags));
      lanes_.write(residuals, low, high);
    } else {
      control_.add_empty(batch.predictor(i), flags);
    }
    if (patched != 0) control_.add_mask(patched);
    if (flips != 0) control_.add_mask(flips);
  }

  /// Does what `write` does from group `i` to `end`, none of them sparse, until one needs more than
  /// fields. Returns where it stopped. Most groups go this way, with all state in registers.
  HWY_NOINLINE std::size_t write_plain(const Batch<Word>& batch, std::size_t i, std::size_t end) {
    LaneWriter<Word> lanes = lanes_;
    ControlWriter control = control_;
    std::size_t usual_width = usual_width_;
    for (; i < end; ++i) {
      const Word edge_bits = batch.edge_bits(i);
      if (HWY_UNLIKELY(edge_bits == 0 || wants_flips(edge_bits))) break;
      const std::size_t low = hwy::Num0BitsBelowLS1Bit_Nonzero64(edge_bits);
      const std::size_t high = 63 - hwy::Num0BitsAboveMS1Bit_Nonzero64(edge_bits);
      if (HWY_UNLIKELY(high - low + 1 >= usual_width + kSuspiciousJump)) break;
      usual_width = high - low + 1;
      control.add_fields(Descriptor::of(low, high, batch.predictor(i), 0));
      Group<Word> residuals;
      batch.load_residuals(i, residuals);
      lanes.write(residuals, low, high);
    }
    lanes_ = lanes;
    control_ = control;
    usual_width_ = static_cast<unsigned>(usual_width);
    return i;
  }

  [[nodiscard]] HWY_INLINE LaneWriter<Word>& lanes() { return lanes_; }
  [[nodiscard]] HWY_INLINE ByteView control() const { return control_.bytes(); }

 private:
  LaneWriter<Word> lanes_;
  ControlWriter control_;
  Word*& patches_;
  unsigned usual_width_ = 0;
};

/// Writes a stream in which each word of that many groups is the base, and returns its end.
inline std::byte* encode_blank_stream(std::size_t groups, std::byte* to) {
  const std::size_t runs = (groups + Descriptor::kMaxRun - 1) / Descriptor::kMaxRun;
  put(to, std::uint16_t{0});
  put(to, static_cast<std::uint16_t>(runs * sizeof(Descriptor)));
  for (std::size_t done = 0; done < groups; done += Descriptor::kMaxRun) {
    const auto run =
        static_cast<unsigned>(std::min<std::size_t>(groups - done, Descriptor::kMaxRun));
    put(to, Descriptor::of(run, 0, Predictor::Base, 0));
  }
  return to;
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
  GroupWriter<Word> writer(rows, scratch.take(groups * ControlWriter::kMostPerGroup).data(),
                           patches);
  Batch<Word> batch;

  for (std::size_t first = 0; first < groups; first += Batch<Word>::kGroups) {
    const std::size_t count = std::min(groups - first, Batch<Word>::kGroups);
    batch.fill(words.data(), first, count, plan, holes);
    // A bit for each group, and one that ends the batch.
    unsigned sparse = plan.sparse ? ~0U : 1U << count;
    for (std::size_t i = 0; holes != nullptr && i < count; ++i) {
      sparse |= unsigned{hwy::PopCount(holes[first + i]) >= kFewHoles} << i;
    }
    const bool fits = writer.lanes().size() + count * kGroupSize * sizeof(Word) <= room;
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t dense = std::countr_zero(sparse >> i);
      if (fits && dense > 1) i = writer.write_plain(batch, i, i + dense);
      if (i == count) break;
      writer.write(batch, i, (sparse >> i & 1U) != 0);
      if (HWY_UNLIKELY(writer.lanes().size() > room)) return nullptr;
    }
  }

  writer.lanes().flush();
  const std::size_t size = writer.lanes().size();
  const ByteView control = writer.control();
  if (size + control.size() > room) return nullptr;
  put(to, static_cast<std::uint16_t>(size / kRowBytes));
  put(to, static_cast<std::uint16_t>(control.size()));
  return std::copy(control.begin(), control.end(), rows + size);
}

}  // namespace chunkwise::internal::pack::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
