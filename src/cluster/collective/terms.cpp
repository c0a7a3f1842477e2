#include "cluster/collective/terms.hpp"

#include <array>
#include <nlohmann/json.hpp>

#include "chunkwise/error.hpp"
#include "codec/json.hpp"
#include "format/attributes.hpp"

namespace chunkwise::internal::inline collective {

namespace {

using Text = std::optional<std::string>;

constexpr std::array kFavors = {"speed", "balance", "size"};

}  // namespace

void Terms::state(const std::string& name, std::string value, const std::string& words) {
  constexpr std::size_t kLongest = 300;
  statements_[name] = {
      rank_, std::move(value),
      words.size() <= kLongest ? words : fmt::format("{:.{}}...", words, kLongest)};
}

void Terms::set_options(const mpi::ArrayOptions& options) {
  const Layout& layout = options.layout;
  set("dtype", options.dtype ? Text(options.dtype->name()) : Text());
  set("dims", dump_json(options.dims.value_or(Dims())));
  set("attrs", checked_attrs(options.attrs.value_or("{}")));
  set("chunk_shape", layout.chunk_shape);
  set("block_shape", layout.block_shape);
  set("codec", layout.codec.empty() ? Text() : Text(layout.codec));
  set("favor", layout.favor ? Text(kFavors.at(static_cast<std::size_t>(*layout.favor))) : Text());
  set("keep_bits", layout.keep_bits);
}

mpi::ArrayOptions Terms::options() const {
  mpi::ArrayOptions options{.dims = parse_json(get<std::string>("dims")).get<Dims>(),
                            .attrs = get<std::string>("attrs"),
                            .layout = {.chunk_shape = get<std::optional<Shape>>("chunk_shape"),
                                       .block_shape = get<std::optional<Shape>>("block_shape"),
                                       .codec = get<Text>("codec").value_or(""),
                                       .keep_bits = get<std::optional<int>>("keep_bits")}};
  if (const auto dtype = get<Text>("dtype")) options.dtype = DType::parse(*dtype);
  if (const auto favor = get<Text>("favor")) options.layout.favor = parse_favor(*favor);
  return options;
}

std::string Terms::merge(const Terms& other) {
  std::string words;
  for (const auto& [name, theirs] : other.statements_) {
    const Statement& ours = statements_.try_emplace(name, theirs).first->second;
    if (ours.value == theirs.value || (!words.empty() && name != kCall)) continue;
    words = fmt::format("the ranks disagree about {}: rank {} has {}, and rank {} has {}", name,
                        ours.rank, ours.words, theirs.rank, theirs.words);
  }
  return words;
}

void Opening::merge(const Opening& other) {
  departure.keep_first(other.departure);
  if (departure) {
    // The answer goes to the rank that left too, and MPI sends only short messages unreceived.
    *this = Opening{.departure = departure};
    return;
  }
  background.keep_first(other.background);
  refusal.keep_first(other.refusal);
  const std::string between = terms.merge(other.terms);
  if (disagreement.empty()) disagreement = between.empty() ? other.disagreement : between;
  closing |= other.closing;
  dropped.insert(other.dropped.begin(), other.dropped.end());
}

void Opening::check() const {
  refusal.raise();
  if (!disagreement.empty()) throw ValueError(disagreement);
}

}  // namespace chunkwise::internal::inline collective
