#include "chunkwise/sets.hpp"

#include <array>
#include <bit>
#include <cstring>
#include <map>
#include <mutex>

#include "api/evaluation.hpp"
#include "api/state.hpp"
#include "base/dtypes.hpp"
#include "chunkwise/config.hpp"
#include "chunkwise/creation.hpp"
#include "chunkwise/reductions.hpp"
#include "chunkwise/scopes.hpp"
#include "codec/little_endian.hpp"
#include "ops/counting.hpp"
#include "ops/definition.hpp"
#include "ops/scan/scan.hpp"
#include "ops/sort/ordering.hpp"
#include "ops/sort/search.hpp"
#include "ops/sort/sort.hpp"
#include "plan/structure/concat.hpp"
#include "plan/structure/reshape.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

/// Whether the type has a value that does not equal itself.
bool has_nan(DType dtype) { return is_inexact(dtype) || dtype.is_time(); }

NodePtr flattened(const NodePtr& node) { return reshaped(node, {node->size()}); }

NodePtr without_first(const NodePtr& line) {
  return view(line, IndexMap::of_box({{1}, {line->size() - 1}}));
}

NodePtr without_last(const NodePtr& line) {
  return view(line, IndexMap::of_box({{0}, {line->size() - 1}}));
}

/// Whether each of `values` equals an entry of `table`, which has their type and one axis.
NodePtr contains(const NodePtr& table, const NodePtr& values) {
  constexpr std::int64_t kFewEntries = 16;
  if (table->size() > kFewEntries || values->dtype().is_text()) {
    const NodePtr found = search(sorted({table}, {}), values, Question::Contains);
    return has_nan(values->dtype()) ? call("logical_and", {found, call("equal", {values, values})})
                                    : found;
  }
  NodePtr found = filled(values->shape(), Scalar::zero(bool_));
  for (std::int64_t place = 0; place < table->size(); ++place) {
    const NodePtr entry = view(table, {{}, {AxisMap::fixed(place)}});
    found = call("logical_or", {found, call("equal", {values, entry})});
  }
  return found;
}

/// Where a new value begins in `line`, which is sorted.
NodePtr beginnings(const NodePtr& line, bool equal_nan) {
  if (line->size() == 0) return filled({0}, Scalar::zero(bool_));
  const NodePtr before = without_last(line);
  NodePtr differs = call("not_equal", {without_first(line), before});
  if (equal_nan && has_nan(line->dtype())) {
    differs = call("logical_and", {differs, call("equal", {before, before})});
  }
  return concatenate({filled({1}, Scalar(true).cast(bool_)), differs}, 0);
}

/// Values with one axis, and as int64 how many elements each stands for. A value may recur.
struct Tally {
  NodePtr values;
  NodePtr counts;
};

struct TooManyValues {};

struct Counted {
  Bytes values;
  std::vector<std::int64_t> counts;
  /// Keeps the text of the values, if they are strings.
  std::shared_ptr<void> text{};
};

/// Joins the neighbours that have the same bits.
Counted count_neighbours(ByteView sorted, std::size_t itemsize) {
  Counted counted;
  visit_size(itemsize, [&](auto size) {
    const std::byte* end = sorted.data() + sorted.size();
    for (const std::byte* next = sorted.data(); next != end;) {
      const std::byte* first = next;
      while (next != end && std::memcmp(first, next, size) == 0) next += size;
      counted.values.insert(counted.values.end(), first, first + size);
      counted.counts.push_back(static_cast<std::int64_t>((next - first) / size));
    }
  });
  return counted;
}

/// For integers so narrow that each value can have a counter, which is faster than sorting.
template <class Word>
Counted count_each_value(const std::byte* values, std::int64_t length) {
  std::vector<std::uint32_t> counts(std::size_t{1} << (8 * sizeof(Word)));
  in_turns(length, [values, each = counts.data()](std::size_t i) {
    ++each[load_little<Word>(values + i * sizeof(Word))];
  });
  Counted counted;
  for (std::size_t value = 0; value < counts.size(); ++value) {
    if (counts[value] == 0) continue;
    const auto bytes = std::bit_cast<std::array<std::byte, sizeof(Word)>>(static_cast<Word>(value));
    counted.values.insert(counted.values.end(), bytes.begin(), bytes.end());
    counted.counts.push_back(counts[value]);
  }
  return counted;
}

Counted count_equal(const std::byte* values, std::int64_t length, DType dtype) {
  if (dtype.is_bool() || dtype.is_integer()) {
    if (dtype.itemsize() == 1) return count_each_value<std::uint8_t>(values, length);
    if (dtype.itemsize() == 2) return count_each_value<std::uint16_t>(values, length);
  }
  Scratch scratch;
  const MutableBytes sorted = scratch.take(static_cast<std::size_t>(byte_size({length}, dtype)));
  ordering_of(dtype)->sort({values, 1, length}, sorted.data(), scratch);
  return count_neighbours(sorted, dtype.itemsize());
}

/// Evaluates `flat`, which has one axis, and counts the equal elements of each block. Empty, soon,
/// if that leaves too many values to be worth it, or to hold.
std::optional<Tally> tally_blocks(const NodePtr& flat) {
  constexpr std::int64_t kLeastGain = 8;
  const DType dtype = flat->dtype();
  const std::int64_t itemsize = byte_size({}, dtype);
  const std::int64_t budget = config().memory;
  const std::int64_t block = std::min<std::int64_t>(
      std::int64_t{1} << 18, budget / 64 / (2 * itemsize + sorting_scratch(dtype, false)));
  if (block < kLeastGain || flat->size() <= block) return {};

  const StringScope strings;
  std::mutex mutex;
  std::map<std::int64_t, Counted> blocks;
  std::int64_t room = budget / 16 / (itemsize + byte_size({}, int64));
  const auto visit = [&](const Box& box, const std::byte* values) {
    Counted counted = count_equal(values, box.shape[0], dtype);
    const std::scoped_lock lock(mutex);
    room -= std::ssize(counted.counts);
    if (room < 0 || std::ssize(counted.counts) > block / kLeastGain) throw TooManyValues{};
    blocks.emplace(box.start[0], std::move(counted));
  };
  try {
    evaluate({{flat, visiting_target(dtype, {{block}, {block}}, visit)}});
  } catch (const TooManyValues&) {
    return {};
  }

  const auto all = std::make_shared<Counted>();
  all->text = strings.owner();
  for (const auto& [first, part] : blocks) {
    all->values.insert(all->values.end(), part.values.begin(), part.values.end());
    all->counts.insert(all->counts.end(), part.counts.begin(), part.counts.end());
  }
  const auto held = [&](void* data, DType type) {
    return node_of(wrap(
        Buffer{.data = data, .dtype = type, .shape = {std::ssize(all->counts)}, .owner = all}));
  };
  return Tally{held(all->values.data(), dtype), held(all->counts.data(), int64)};
}

/// A shorter list with the same distinct values, if that is all that `options` need.
std::optional<Tally> shortened(const NodePtr& flat, const UniqueOptions& options) {
  if (options.return_index || options.return_inverse) return {};
  std::optional<Tally> tally = tally_blocks(flat);
  const bool joined_nan =
      tally && !options.equal_nan && has_nan(flat->dtype()) &&
      any(make_array(call("not_equal", {tally->values, tally->values}))).item<bool>();
  return joined_nan ? std::nullopt : tally;
}

/// How many elements come before each of `keys` once those are sorted.
NodePtr elements_before(const NodePtr& keys, const std::optional<Tally>& tally) {
  if (!tally) return positions(keys->shape(), 0);
  const NodePtr counts = sorted({keys, tally->counts}, {.gives = SortRule::Gives::Companions});
  return call("subtract", {scan(counts, 0, Fold::Sum), counts});
}

void keep_if_small(Unique& result) {
  std::vector<Array*> places{&result.values};
  if (result.indices) places.push_back(&*result.indices);
  if (result.counts) places.push_back(&*result.counts);
  std::vector<Array> lazy;
  std::int64_t room = config().memory / 8;
  for (const Array* place : places) room -= lazy.emplace_back(*place).nbytes();
  if (room < 0) return;
  const std::vector<Array> kept = compute(lazy);
  for (std::size_t i = 0; i < kept.size(); ++i) *places[i] = kept[i];
}

}  // namespace

Array isin(const Operand& elements, const Operand& tests, bool invert) {
  const Array given = array_of(elements);
  const NodePtr table = flattened(node_of(array_of(tests)));
  DType dtype = promote_types(given.dtype(), table->dtype());
  // No type holds both uint64 and negative numbers, but those that both can be have the same bits.
  const bool mixes_signs =
      dtype.is_float() && given.dtype().is_integer() && table->dtype().is_integer();
  if (mixes_signs) dtype = int64;
  const NodePtr values = cast(node_of(given), dtype);
  NodePtr found = contains(cast(table, dtype), values);
  if (mixes_signs) found = call("logical_and", {found, call("greater_equal", {values, 0})});
  return make_array(invert ? call("logical_not", {found}) : found, given.dims());
}

Unique unique(const Array& a, const UniqueOptions& options) {
  const NodePtr flat = flattened(node_of(a));
  const std::optional<Tally> tally = shortened(flat, options);
  const NodePtr keys = tally ? tally->values : flat;
  NodePtr line = sorted({keys}, {});
  if (byte_size(line->shape(), line->dtype()) <= config().memory / 8) {
    line = node_of(make_array(line).compute());
  }
  Array flags = make_array(beginnings(line, options.equal_nan));
  const bool has_more_uses =
      options.return_index || options.return_counts || options.return_inverse;
  if (has_more_uses) flags = flags.compute();
  const auto at_beginnings = [&](const NodePtr& node) { return make_array(node)[{flags}]; };

  Unique result{at_beginnings(line)};
  const NodePtr order = sorted({keys}, {.gives = SortRule::Gives::Positions});
  if (options.return_index) result.indices = at_beginnings(order);
  if (options.return_counts) {
    const NodePtr bounds = concatenate({node_of(at_beginnings(elements_before(keys, tally))),
                                        filled({1}, Scalar(flat->size()).cast(int64))},
                                       0);
    result.counts = make_array(call("subtract", {without_first(bounds), without_last(bounds)}));
  }
  if (options.return_inverse) {
    // Sorting the places by where their elements came from puts them back there.
    const NodePtr places = call("subtract", {scan(cast(node_of(flags), int64), 0, Fold::Sum), 1});
    const NodePtr inverse = sorted({order, places}, {.gives = SortRule::Gives::Companions});
    result.inverse_indices = make_array(reshaped(inverse, a.shape()), a.dims());
  }
  keep_if_small(result);
  return result;
}

namespace {

std::vector<Array> parts_of(const Unique& found) {
  std::vector parts{found.values};
  for (const std::optional<Array>& part : {found.indices, found.inverse_indices, found.counts}) {
    if (part) parts.push_back(*part);
  }
  return parts;
}

std::vector<Definition> definitions() {
  return {
      {"isin(element, test_elements, assume_unique=False, invert=False)",
       "Tell, lazily, whether each element equals one of `test_elements`. Those are sorted and "
       "held in memory, an eighth of the budget at a time; each such part takes a pass over "
       "`element`.",
       [](const Array& elements, const Array& tests, bool invert) {
         return isin(elements, tests, invert);
       }},
      {"unique(ar, return_index=False, return_inverse=False, return_counts=False, *, "
       "equal_nan=True)",
       "Return the distinct values in increasing order, in a tuple if more is asked for. The array "
       "is sorted at once, for the shape. Results are held in memory if they fit an eighth of the "
       "budget. Larger ones and the inverse are lazy: they hold a compressed mask, and sort again.",
       [](const Array& a, bool index, bool inverse, bool counts, bool equal_nan) {
         const std::vector<Array> parts = parts_of(unique(a, {index, inverse, counts, equal_nan}));
         return parts.size() == 1 ? Argument{parts.front()} : tuple_of(parts);
       }},
      {"unique_values(x, /)",
       "Return the distinct values, each NaN being one. It sorts and holds memory like `unique`.",
       unique_values},
      {"unique_counts(x, /)",
       "Return `unique_values` and how often each occurs. It holds memory like `unique`.",
       [](const Array& a) { return parts_of(unique_counts(a)); }},
      {"unique_inverse(x, /)",
       "Return `unique_values` and each element's place among them. It holds memory like `unique`.",
       [](const Array& a) { return parts_of(unique_inverse(a)); }},
      {"unique_all(x, /)",
       "Return `unique_values`, where each first stands, the inverse and the counts. It holds "
       "memory like `unique`.",
       [](const Array& a) { return parts_of(unique_all(a)); }},
  };
}

const Catalogued kCatalogued("Sorting and searching", definitions);

}  // namespace

}  // namespace chunkwise
