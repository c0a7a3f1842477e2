#include "format/blosc2/pipeline.hpp"

#include <blosc2.h>
#include <blosc2/codecs-registry.h>
#include <blosc2/filters-registry.h>

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include "base/fail.hpp"
#include "base/parsing.hpp"

namespace chunkwise::internal {

namespace {

using Step = Blosc2Pipeline::Step;
using Split = Blosc2Pipeline::Split;

/// Lossless steps take anything. Lossy ones compute on values, and so take only one kind.
enum class Takes : std::uint8_t { Anything, Floats, Integers };

struct Known {
  std::string_view name;
  std::uint8_t id;
  /// The range of the parameter after "=". Both are 0 if there is none.
  int least = 0;
  int most = 0;
  Takes takes = Takes::Anything;

  [[nodiscard]] bool has_parameter() const { return most != 0; }
};

// clang-format off
constexpr auto kCodecs = std::to_array<Known>({
    {"lz4",      BLOSC_LZ4},
    {"zstd",     BLOSC_ZSTD},
    {"lz4hc",    BLOSC_LZ4HC},
    {"blosclz",  BLOSC_BLOSCLZ},
    {"zlib",     BLOSC_ZLIB},
    {"blizz",    BLOSC_BLIZZ},
    {"ndlz",     BLOSC_CODEC_NDLZ,                   4,   8},
    {"zfp_acc",  BLOSC_CODEC_ZFP_FIXED_ACCURACY,  -128, 127, Takes::Floats},
    {"zfp_prec", BLOSC_CODEC_ZFP_FIXED_PRECISION,    1,  64, Takes::Floats},
    {"zfp_rate", BLOSC_CODEC_ZFP_FIXED_RATE,         1, 100, Takes::Floats},
});
constexpr auto kFilters = std::to_array<Known>({
    {"noshuffle",  BLOSC_NOFILTER},
    {"shuffle",    BLOSC_SHUFFLE},
    {"bitshuffle", BLOSC_BITSHUFFLE},
    {"delta",      BLOSC_DELTA},
    {"bytedelta",  BLOSC_FILTER_BYTEDELTA},
    {"ndcell",     BLOSC_FILTER_NDCELL,      1, 127},
    {"ndmean",     BLOSC_FILTER_NDMEAN,      1, 127, Takes::Floats},
    {"trunc_prec", BLOSC_TRUNC_PREC,       -51,  52, Takes::Floats},
    {"int_trunc",  BLOSC_FILTER_INT_TRUNC, -63,  64, Takes::Integers},
});
// clang-format on

const Known* find_id(std::span<const Known> table, std::uint8_t id) {
  const auto found = std::ranges::find(table, id, &Known::id);
  return found != table.end() ? &*found : nullptr;
}

/// Removes the start of `text` up to `separator`, and returns it.
std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view start = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(start.size() + 1, text.size()));
  return start;
}

int parse_integer(std::string_view text, int least, int most, std::string_view what) {
  const std::optional<int> value = parse_number<int>(text);
  if (!value || *value < least || *value > most) {
    fail<ValueError>("{} needs an integer from {} to {}", what, least, most);
  }
  return *value;
}

Step parse_step(std::span<const Known> table, std::string_view word, std::string_view others,
                DType dtype) {
  const std::string_view name = take_until(word, '=');
  const auto found = std::ranges::find(table, name, &Known::name);
  if (found == table.end()) {
    std::string known;
    for (const Known& row : table)
      known.append(row.name).append(row.has_parameter() ? "=N, " : ", ");
    fail<ValueError>("'{}' is not one of {}{}", name, known, others);
  }
  if ((found->takes == Takes::Floats && dtype != float32 && dtype != float64) ||
      (found->takes == Takes::Integers && !dtype.is_integer())) {
    fail<ValueError>("{} does not take {}", name, dtype.name());
  }
  if (!found->has_parameter()) {
    if (!word.empty()) fail<ValueError>("{} takes no parameter", name);
    return {found->id};
  }
  const int meta = parse_integer(word, found->least, found->most, fmt::format("'{}='", name));
  return {found->id, static_cast<std::uint8_t>(meta)};
}

bool is_shuffle(Step filter) { return filter.id == BLOSC_SHUFFLE || filter.id == BLOSC_BITSHUFFLE; }
bool is_bytedelta(Step filter) { return filter.id == BLOSC_FILTER_BYTEDELTA; }

/// ZFP and Blizz take whole values, unshuffled. Blizz chooses filters of its own.
bool takes_values(const Blosc2Pipeline& pipeline) {
  return pipeline.is_zfp() || pipeline.codec.id == BLOSC_BLIZZ;
}

/// The split mode that a codec needs, if any. NDLZ takes a plane of bytes.
std::optional<Split> needed_split(const Blosc2Pipeline& pipeline) {
  if (takes_values(pipeline)) return Split::Never;
  return pipeline.codec.id == BLOSC_CODEC_NDLZ ? std::optional(Split::Always) : std::nullopt;
}

/// Throws for orders in which a filter would take shuffled or differenced bytes for values.
void check_order(const std::vector<Step>& filters) {
  bool are_values = true;
  for (const Step filter : filters) {
    const Known& known = *find_id(kFilters, filter.id);
    if (!are_values && (known.takes != Takes::Anything || filter.id == BLOSC_DELTA)) {
      fail<ValueError>("{} must come before the other filters", known.name);
    }
    // Delta refers to the chunk's first block as it was before any filter.
    if (filter.id == BLOSC_DELTA && filters.front().id != BLOSC_DELTA) {
      fail<ValueError>("delta cannot follow a lossy filter; use keep_bits");
    }
    are_values = are_values && known.takes != Takes::Anything;
  }
}

Blosc2Pipeline parse_words(std::string_view words, DType dtype) {
  Blosc2Pipeline pipeline;
  if (words == "none") return {.level = 0};
  std::string_view first = take_until(words, ',');
  const bool has_level = first.find(':') != std::string_view::npos;
  pipeline.codec = parse_step(kCodecs, take_until(first, ':'), "none", dtype);
  if (has_level) pipeline.level = parse_integer(first, 0, 9, "the level");
  if (pipeline.codec.id == BLOSC_CODEC_NDLZ && pipeline.codec.meta % 4 != 0) {
    fail<ValueError>("ndlz has cells of 4 or 8");
  }

  std::vector<Step> filters;
  bool adds_shuffle = !takes_values(pipeline);
  while (!words.empty()) {
    const std::string_view word = take_until(words, ',');
    if (word == "dict") {
      pipeline.dictionary = true;
    } else if (word == "split" || word == "nosplit") {
      pipeline.split = word == "split" ? Split::Always : Split::Never;
    } else {
      const Step filter = parse_step(kFilters, word, "dict, split, nosplit", dtype);
      if (filter.id == BLOSC_NOFILTER || is_shuffle(filter)) adds_shuffle = false;
      if (filter.id != BLOSC_NOFILTER) filters.push_back(filter);
    }
  }
  if (adds_shuffle) filters.insert(std::ranges::find_if(filters, is_bytedelta), {BLOSC_SHUFFLE});
  if (filters.size() > pipeline.filters.size()) fail<ValueError>("it has more than 6 filters");
  check_order(filters);
  for (Step& filter : filters) {
    if (is_bytedelta(filter)) filter.meta = dtype.itemsize() > 127 ? 1 : dtype.itemsize();
  }
  std::ranges::copy_backward(filters, pipeline.filters.end());

  if (takes_values(pipeline) && !filters.empty()) {
    fail<ValueError>("{} takes no filter", pipeline.is_zfp() ? "ZFP" : "blizz");
  }
  pipeline.split = needed_split(pipeline).value_or(pipeline.split);
  const std::uint8_t codec = pipeline.codec.id;
  if (pipeline.dictionary && codec != BLOSC_ZSTD && codec != BLOSC_LZ4 && codec != BLOSC_LZ4HC) {
    fail<ValueError>("only zstd, lz4 and lz4hc have dictionaries");
  }
  return pipeline;
}

std::string step_name(std::span<const Known> table, Step step) {
  const Known* known = find_id(table, step.id);
  if (known == nullptr) return fmt::format("plugin{}", step.id);
  if (!known->has_parameter()) return std::string(known->name);
  return fmt::format("{}={}", known->name, int{static_cast<std::int8_t>(step.meta)});
}

}  // namespace

bool Blosc2Pipeline::has_delta() const {
  return std::ranges::count(filters, BLOSC_DELTA, &Step::id) != 0;
}

bool Blosc2Pipeline::is_lossy() const {
  const auto loses = [](const Known* step) {
    return step != nullptr && step->takes != Takes::Anything;
  };
  return loses(find_id(kCodecs, codec.id)) || std::ranges::any_of(filters, [&](Step filter) {
           return loses(find_id(kFilters, filter.id));
         });
}

bool Blosc2Pipeline::is_zfp() const {
  return codec.id >= BLOSC_CODEC_ZFP_FIXED_ACCURACY && codec.id <= BLOSC_CODEC_ZFP_FIXED_RATE;
}

Blosc2Pipeline parse_pipeline(std::string_view option, DType dtype) {
  try {
    return parse_words(option, dtype);
  } catch (const ValueError& error) {
    fail<ValueError>("bad codec '{}' for Blosc2: {}", option, error.what());
  }
}

void check_pipeline_suits(const Blosc2Pipeline& pipeline, const Coords& block_shape) {
  const bool is_ndlz = pipeline.codec.id == BLOSC_CODEC_NDLZ;
  if (is_ndlz && block_shape.size() != 2) fail<ValueError>("Blosc2's ndlz needs two axes");
  if (pipeline.is_zfp() &&
      (block_shape.empty() || block_shape.size() > 4 || std::ranges::min(block_shape) < 4)) {
    fail<ValueError>("Blosc2's ZFP needs blocks of one to four axes, each 4 or longer, not {}",
                     to_string(block_shape));
  }
}

std::string pipeline_name(const Blosc2Pipeline& pipeline) {
  if (pipeline.level == 0) return "none";
  std::vector<Step> filters;
  for (Step filter : pipeline.filters) {
    if (filter.id == BLOSC_FILTER_BYTEDELTA_BUGGY) filter.id = BLOSC_FILTER_BYTEDELTA;
    if (filter.id != BLOSC_NOFILTER) filters.push_back(filter);
  }
  const auto shuffles = std::ranges::count_if(filters, is_shuffle);
  const auto usual_place = std::ranges::find_if(filters, is_bytedelta);
  if (!takes_values(pipeline)) {
    if (shuffles == 0) {
      filters.push_back({BLOSC_NOFILTER});
    } else if (shuffles == 1 && usual_place != filters.begin() &&
               usual_place[-1].id == BLOSC_SHUFFLE) {
      filters.erase(usual_place - 1);
    }
  }
  std::string name = step_name(kCodecs, pipeline.codec);
  if (pipeline.level != Blosc2Pipeline().level) name += fmt::format(":{}", pipeline.level);
  for (const Step filter : filters) name += "," + step_name(kFilters, filter);
  if (pipeline.dictionary) name += ",dict";
  if (needed_split(pipeline)) return name;
  if (pipeline.split == Split::Always) name += ",split";
  if (pipeline.split == Split::Never) name += ",nosplit";
  return name;
}

void check_built_in(const Blosc2Pipeline& pipeline) {
  if (find_id(kCodecs, pipeline.codec.id) == nullptr) {
    fail<DataError>("it needs a plugin for Blosc2's codec {}, and plugins are not loaded",
                    pipeline.codec.id);
  }
  for (const Step filter : pipeline.filters) {
    const Known* known = find_id(kFilters, filter.id);
    if (known == nullptr && filter.id != BLOSC_FILTER_BYTEDELTA_BUGGY) {
      fail<DataError>("it needs a plugin for Blosc2's filter {}, and plugins are not loaded",
                      filter.id);
    }
    if (known != nullptr && known->least > 0 && static_cast<std::int8_t>(filter.meta) <= 0) {
      fail<DataError>("its filter {} has no cells", known->name);
    }
  }
}

}  // namespace chunkwise::internal
