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

std::string Terms::encoded() const {
  Packer writer;
  for (const auto& [name, statement] : statements_)
    writer.put(name, statement.rank, statement.value, statement.words);
  return writer.text();
}

Terms Terms::decode(std::string_view bytes) {
  Terms terms;
  for (Unpacker reader(bytes); !reader.at_end();) {
    Statement& statement = terms.statements_[reader.take<std::string>()];
    statement = {reader.take<int>(), reader.take<std::string>(), reader.take<std::string>()};
  }
  return terms;
}

std::string Opening::encoded() const {
  Packer writer;
  writer.put(departure.encoded(), background.encoded(), refusal.encoded());
  writer.put(disagreement, terms.encoded(), closing);
  for (const std::int64_t id : dropped) writer.put(id);
  return writer.text();
}

Opening Opening::decode(std::string_view bytes) {
  Unpacker reader(bytes);
  Opening opening{RankFailure::decode(reader.take<std::string_view>()),
                  RankFailure::decode(reader.take<std::string_view>()),
                  RankFailure::decode(reader.take<std::string_view>()),
                  reader.take<std::string>(),
                  Terms::decode(reader.take<std::string_view>()),
                  reader.take<bool>()};
  while (!reader.at_end()) opening.dropped.insert(reader.take<std::int64_t>());
  return opening;
}

void Opening::merge(std::string& left, std::string_view right) {
  Opening all = decode(left);
  Opening other = decode(right);
  all.departure.keep_first(other.departure);
  if (all.departure) {
    // The answer goes to the rank that left too, and MPI sends only short messages unreceived.
    left = Opening{.departure = all.departure}.encoded();
    return;
  }
  all.background.keep_first(other.background);
  all.refusal.keep_first(other.refusal);
  const std::string between = all.terms.merge(other.terms);
  if (all.disagreement.empty()) all.disagreement = between.empty() ? other.disagreement : between;
  all.closing |= other.closing;
  all.dropped.merge(other.dropped);
  left = all.encoded();
}

void Opening::check() const {
  refusal.raise();
  if (!disagreement.empty()) throw ValueError(disagreement);
}

}  // namespace chunkwise::internal::inline collective
