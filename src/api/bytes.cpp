#include "chunkwise/bytes.hpp"

#include "api/group_state.hpp"
#include "api/saving.hpp"
#include "api/state.hpp"
#include "base/fail.hpp"
#include "codec/traits.hpp"
#include "format/attributes.hpp"
#include "format/blosc2/blosc2.hpp"
#include "format/formats.hpp"
#include "format/zarr/zarr.hpp"
#include "store/memory_store.hpp"
#include "store/zip_store.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

constexpr const char* kKey = "bytes";

Layout with_partition_of(const Array& array, Layout layout) {
  if (!layout.chunk_shape && !layout.block_shape) {
    layout.chunk_shape = array.chunk_shape();
    layout.block_shape = array.block_shape();
  }
  return layout;
}

void write_array(const Array& array, const Layout& asked, Draft& draft) {
  const NodePtr node = node_of(array);
  const Layout layout = draft.adapt(asked, node->shape(), node->dtype());
  const Attrs attrs = typed_attrs(array);
  const auto open = [&](const ArrayGeometry& geometry, const BlockSampler& sample) {
    return draft.add_array("", {geometry,
                                choose_codec(geometry, layout, Place::Storage, sample),
                                array.dims(),
                                {attrs_for_dtype(attrs.json, node->dtype()), attrs.types}});
  };
  const Scalar fill_value = fill_value_for_saving(array, attrs);
  evaluate({{node, std::make_shared<ArrayTarget>(
                       kKey, geometry_chooser(node, fill_value, layout, Place::Storage), open)}});
  draft.commit();
}

/// Whether an array in memory can have that codec, and keep its values.
bool serves_in_memory(const std::string& codec, const ArrayGeometry& geometry) {
  if (codec_traits(codec).is_lossy) return false;
  try {
    choose_codec(geometry, {.codec = codec}, Place::Memory, {});
    return true;
  } catch (const ValueError&) {
    return false;
  }
}

OpenOptions options_for(bool writable, bool decode, Missing missing) {
  return {writable ? "r+" : "r", decode, name_of(missing)};
}

}  // namespace

std::vector<std::byte> to_bytes(const Array& array, const BytesOptions& options) {
  const Layout layout = with_partition_of(array, layout_of(options));
  const std::string& format = options.format;
  if (format == "b2nd") {
    Bytes frame;
    write_array(array, layout, *begin_blosc2_bytes(frame));
    return frame;
  }
  if (!format.empty() && format != "zarr3" && format != "zarr2") {
    fail<ValueError>("bytes are in the format zarr3, zarr2 or b2nd, not '{}'", format);
  }
  const StorePtr store = make_memory_store();
  write_array(array, layout, *begin_zarr_draft({store, kKey}, {.format = format}));
  return move_into_zip(*store, kKey);
}

Array from_bytes(std::span<const std::byte> bytes, const Layout& layout) {
  const Location file{make_memory_store(), kKey};
  file.store->put(kKey, bytes);
  const Format* format = format_of_file(*file.store->open(kKey));
  if (format == nullptr || (format->open != open_zip && format->open != open_blosc2)) {
    fail<DataError>("these {} bytes are neither a zipped Zarr array nor a Blosc2 frame",
                    bytes.size());
  }
  const std::optional<StoredNode> node = format->open(file, "");
  const auto* stored = node ? std::get_if<std::shared_ptr<StoredArray>>(&*node) : nullptr;
  if (stored == nullptr) throw DataError("these bytes hold a group, not an array");

  const Array array = std::get<Array>(GroupState::present(*stored, false));
  Layout kept = with_partition_of(array, layout);
  const BlockArrayPtr blocks = (*stored)->blocks();
  if (kept.codec.empty() && !kept.favor &&
      serves_in_memory(blocks->codec_name(), blocks->geometry())) {
    kept.codec = blocks->codec_name();
  }
  return array.compute(kept);
}

Array copy(const Array& array) {
  const ArrayState& state = ArrayState::of(array);
  BlockArrayPtr blocks = state.own_store() == nullptr ? state.own_blocks() : nullptr;
  if (!blocks) return array.compute();
  return ArrayState::whole(std::make_shared<Contents>(std::move(blocks)), array.dims(),
                           typed_attrs(array));
}

std::optional<Origin> origin(const Array& array) {
  const ArrayState& state = ArrayState::of(array);
  const StoredArray* stored = state.own_store();
  if (stored == nullptr) return std::nullopt;
  return Origin{{stored->path()},
                options_for(stored->writable(), state.contents().decoding().has_value(),
                            stored->blocks()->missing())};
}

Origin origin(const Group& group) {
  const GroupState& state = GroupState::of(group);
  if (state.joined) return state.joined->origin();
  return {{group.path()}, options_for(state.stored->writable(), state.decode, state.missing)};
}

}  // namespace chunkwise
