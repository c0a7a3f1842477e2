#include "cluster/collective/terms.hpp"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <nlohmann/json.hpp>

#include "base/packing.hpp"
#include "chunkwise/error.hpp"
#include "codec/json.hpp"
#include "format/attributes.hpp"

namespace chunkwise::internal::inline collective {

namespace {

constexpr std::array kFavors = {"speed", "balance", "size"};

std::string shown(const std::optional<std::string>& value) {
  constexpr std::size_t kLongest = 300;
  if (!value) return "none";
  return value->size() <= kLongest ? *value : fmt::format("{:.{}}...", *value, kLongest);
}

}  // namespace

void Terms::set_text(const std::string& name, const std::optional<std::string>& value) {
  statements_[name] = {rank_, value};
}

void Terms::set_number(const std::string& name, std::optional<std::int64_t> value) {
  set_text(name, value ? std::optional(std::to_string(*value)) : std::nullopt);
}

void Terms::set_numbers(const std::string& name, const std::optional<Shape>& values) {
  set_text(name, values ? std::optional(to_string(*values)) : std::nullopt);
}

std::optional<std::string> Terms::text(const std::string& name) const {
  const auto found = statements_.find(name);
  return found == statements_.end() ? std::nullopt : found->second.value;
}

std::optional<std::int64_t> Terms::number(const std::string& name) const {
  const std::optional<Shape> values = numbers(name);
  return values ? std::optional(values->at(0)) : std::nullopt;
}

std::optional<Shape> Terms::numbers(const std::string& name) const {
  const std::optional<std::string> value = text(name);
  if (!value) return std::nullopt;
  Shape values;
  const char* end = value->data() + value->size();
  for (const char* at = value->data(); at != end;) {
    std::int64_t number = 0;
    const char* after = std::from_chars(at, end, number).ptr;
    if (after != at) values.push_back(number);
    at = after != at ? after : at + 1;
  }
  return values;
}

void Terms::set_options(const mpi::ArrayOptions& options) {
  const Layout& layout = options.layout;
  set_text("dtype", options.dtype ? std::optional(options.dtype->name()) : std::nullopt);
  set_text("dims", dump_json(options.dims.value_or(Dims())));
  set_text("attrs", checked_attrs(options.attrs.value_or("{}")));
  set_numbers("chunk_shape", layout.chunk_shape);
  set_numbers("block_shape", layout.block_shape);
  set_text("codec", layout.codec.empty() ? std::nullopt : std::optional(layout.codec));
  set_text("favor", std::nullopt);
  if (layout.favor) set_text("favor", kFavors.at(static_cast<std::size_t>(*layout.favor)));
  set_number("keep_bits", layout.keep_bits);
}

mpi::ArrayOptions Terms::options() const {
  mpi::ArrayOptions options{.dims = parse_json(text("dims").value_or("[]")).get<Dims>(),
                            .attrs = text("attrs"),
                            .layout = {.chunk_shape = numbers("chunk_shape"),
                                       .block_shape = numbers("block_shape"),
                                       .codec = text("codec").value_or(""),
                                       .keep_bits = number("keep_bits")}};
  if (const auto dtype = text("dtype")) options.dtype = DType::parse(*dtype);
  if (const auto favor = text("favor")) options.layout.favor = parse_favor(*favor);
  return options;
}

std::string Terms::merge(const Terms& other) {
  std::string words;
  for (const auto& [name, theirs] : other.statements_) {
    const Statement& ours = statements_.try_emplace(name, theirs).first->second;
    if (ours.value == theirs.value || (!words.empty() && name != kCall)) continue;
    words = fmt::format("the ranks disagree about {}: rank {} has {}, and rank {} has {}", name,
                        ours.rank, shown(ours.value), theirs.rank, shown(theirs.value));
  }
  return words;
}

std::string Terms::encoded() const {
  Packer writer;
  for (const auto& [name, statement] : statements_)
    writer.put(name, statement.rank, statement.value);
  return writer.text();
}

Terms Terms::decode(std::string_view bytes) {
  Terms terms;
  for (Unpacker reader(bytes); !reader.at_end();) {
    Statement& statement = terms.statements_[reader.take<std::string>()];
    statement = {reader.take<int>(), reader.take<std::optional<std::string>>()};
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
