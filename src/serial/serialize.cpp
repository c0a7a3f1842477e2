#include <algorithm>

#include "api/group_state.hpp"
#include "api/state.hpp"
#include "codec/digest.hpp"
#include "codec/little_endian.hpp"
#include "serial/form.hpp"

// The bytes are the signature, the version, the arrays, and a digest of all that. Arrays that have
// blocks, and their views, come back as such, so that a write to one reaches its storage.

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

constexpr std::string_view kSignature = "chunkwise expression";
constexpr int kVersion = 1;
constexpr std::size_t kDigestSize = sizeof(std::uint64_t);

void write_steps(GraphWriter& writer, const ArrayState& state) {
  writer.out().put(state.is_read_only(), state.steps().size());
  for (const ArrayState::ViewStep& step : state.steps()) {
    const auto* map = std::get_if<IndexMap>(&step);
    writer.out().put(map != nullptr);
    if (map != nullptr) {
      writer.write_map(*map);
    } else {
      writer.out().put(std::get<Coords>(step));
    }
  }
}

Array read_steps(GraphReader& reader, Array array, const Coords& shape_then) {
  const auto read_only = reader.in().take<bool>();
  const auto take_step = [&](const ArrayState::ViewStep& step) {
    array = ArrayState::of(array).view(step, {}, read_only);
  };
  std::size_t left = reader.in().take_length();
  if (left > 0 && Coords(array.shape()) != shape_then) {
    take_step(IndexMap::of_box({Coords(shape_then.size(), 0), shape_then}));
  }
  for (; left > 0; --left) {
    if (reader.in().take<bool>()) {
      take_step(reader.read_map());
    } else {
      take_step(reader.in().take<Coords>());
    }
  }
  return array;
}

/// Null if the array is to come back as an expression.
BlockArrayPtr blocks_behind(const ArrayState& state) {
  const bool is_derived = std::ranges::any_of(state.steps(), [](const auto& step) {
    return std::holds_alternative<ArrayState::Derivation>(step);
  });
  return is_derived ? nullptr : state.contents().blocks();
}

Array read_blocks_and_steps(GraphReader& reader) {
  const GraphReader::Opened opened = reader.read_source();
  const auto decode = reader.in().take<bool>();
  const Array whole = opened.stored
                          ? std::get<Array>(GroupState::present(opened.stored, decode))
                          : ArrayState::whole(std::make_shared<Contents>(
                                std::dynamic_pointer_cast<const BlockArray>(opened.source)));
  return read_steps(reader, whole, opened.shape);
}

/// What lies between the version and the digest.
ByteView checked_body(ByteView bytes) {
  const ByteView signature = std::as_bytes(std::span(kSignature));
  if (!std::ranges::equal(bytes.first(std::min(bytes.size(), signature.size())), signature)) {
    throw DataError("these bytes are not a serialised expression");
  }
  const std::size_t end = std::max(bytes.size(), kDigestSize) - kDigestSize;
  if (end <= signature.size() ||
      digest_of(bytes.first(end)) != load_little<std::uint64_t>(&bytes[end])) {
    throw DataError("the serialised expression is damaged or cut short");
  }
  return bytes.first(end).subspan(signature.size());
}

}  // namespace

std::vector<std::byte> serialize(const std::vector<Array>& arrays,
                                 std::vector<Callback>* callbacks) {
  std::vector<NodePtr> results;
  results.reserve(arrays.size());
  for (const Array& array : arrays) results.push_back(node_of(array));
  GraphWriter writer(GraphWriter::Purpose::Restoring, results, callbacks);
  writer.out().put(kVersion, arrays.size());

  std::vector<NodePtr> expressions;
  std::vector<BlockArrayPtr> kept;  // The writer knows sources by their addresses.
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    const ArrayState& state = ArrayState::of(arrays[i]);
    const BlockArrayPtr blocks = kept.emplace_back(blocks_behind(state));
    writer.out().put(state.dims(), state.attrs().text(), blocks != nullptr);
    if (!blocks) {
      expressions.push_back(results[i]);
      continue;
    }
    const StoredArray* stored = state.contents().stored();
    writer.write_source(blocks, stored != nullptr && stored->writable());
    writer.out().put(state.contents().decoding().has_value());
    write_steps(writer, state);
  }
  writer.write_nodes(expressions);

  Bytes bytes = writer.out().release();
  const ByteView signature = std::as_bytes(std::span(kSignature));
  bytes.insert(bytes.begin(), signature.begin(), signature.end());
  const std::uint64_t digest = digest_of(bytes);
  bytes.resize(bytes.size() + kDigestSize);
  store_little(&bytes[bytes.size() - kDigestSize], digest);
  return bytes;
}

std::vector<Array> deserialize(std::span<const std::byte> bytes,
                               const std::vector<Callback>& callbacks) {
  GraphReader reader(checked_body(bytes), callbacks);
  Unpacker& in = reader.in();
  if (const auto version = in.take<int>(); version != kVersion) {
    fail<DataError>("the serialised expression has version {}, and this chunkwise reads only {}",
                    version, kVersion);
  }
  struct Entry {
    Dims dims;
    std::string attrs;
    std::optional<Array> array{};
  };
  std::vector<Entry> entries;
  for (std::size_t left = in.take_length(); left > 0; --left) {
    entries.push_back({in.take<Dims>(), in.take<std::string>()});
    if (in.take<bool>()) entries.back().array = read_blocks_and_steps(reader);
  }
  const std::vector<NodePtr> expressions = reader.read_nodes();

  std::vector<Array> arrays;
  std::size_t next = 0;
  for (const Entry& entry : entries) {
    Array& array =
        arrays.emplace_back(entry.array ? *entry.array : make_array(expressions.at(next++)));
    // A whole stored array has the metadata that its storage has now.
    if (ArrayState::of(array).own_store() != nullptr) continue;
    array.set_dims(entry.dims);
    array.set_attrs(entry.attrs);
  }
  return arrays;
}

}  // namespace chunkwise
