#include "format/zarr/tree.hpp"

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <utility>

#include "array/block_grid.hpp"
#include "base/fail.hpp"
#include "codec/spelling.hpp"
#include "codec/traits.hpp"
#include "format/zarr/array.hpp"
#include "format/zarr/metadata/consolidated.hpp"
#include "format/zarr/metadata/documents.hpp"
#include "format/zarr/metadata/save_record.hpp"
#include "format/zarr/rectilinear/rectilinear.hpp"
#include "format/zarr/writer.hpp"

namespace chunkwise::internal {

namespace {

/// Such as a grid mapping, or the coordinate of one level.
bool is_lone_label(const ArrayMetadata& array) {
  const Coords& shape = array.geometry.shape;
  return product(shape) == 1 && array.geometry.dtype.is_real() &&
         (shape.empty() || !std::ranges::all_of(array.dims, &std::string::empty));
}

/// Of an array with one element.
bool holds_fill_value(const Chunks& chunks) {
  const ArrayGeometry& array = chunks.geometry();
  const Coords origin(array.shape.size(), 0);
  Scratch scratch;
  const MutableBytes values = scratch.take(block_layout(array).bytes());
  chunks.read(chunks.open(origin, scratch, true), origin, values, scratch);
  return std::memcmp(values.data(), array.fill_value.bytes(), array.dtype.itemsize()) == 0;
}

}  // namespace

Dialect dialect_named(const std::string& format) {
  if (format == "nczarr") return Dialect::Nczarr;
  return format == "zarr2" ? Dialect::Zarr2 : Dialect::Zarr3;
}

TreeDraft::TreeDraft(Dialect dialect, const DraftOptions& options)
    : dialect_(dialect), starts_empty_(options.starts_empty), is_member_(!options.member.empty()) {
  if (!options.member.empty()) check_member_name(options.member);
  if (dialect == Dialect::Nczarr) nczarr_.emplace();
}

void TreeDraft::write_to(Location root, std::shared_ptr<void> stage) {
  root_ = std::move(root);
  stage_ = std::move(stage);
}

Layout TreeDraft::adapt(const Layout& layout, const Coords& shape, DType dtype) const {
  // Padding would spoil a lossy codec's values, and xarray would take a member's longer chunks for
  // its own, which Dask's then do not fit.
  const bool may_pad = !is_member_ && nodes_.empty() && !codec_traits(layout.codec).is_lossy;
  const std::optional<Coords> grown =
      may_pad || product(shape) == 0 ? shape_to_grow_into(shape, dtype) : std::nullopt;
  if (dialect_ == Dialect::Zarr3) {
    Layout growing = layout;
    if (grown && !layout.chunk_shape && !layout.block_shape && !is_codec_list(layout.codec)) {
      const Partition chosen = partition(grown->to_shape(), dtype, {.favor = layout.favor});
      growing.chunk_shape = chosen.chunk_shape;
      growing.block_shape = chosen.block_shape;
    }
    return growing;
  }
  // With no shards, a block is a file: one that suits the cache would make too many.
  constexpr ByteRange kChunkBytes{kMiB / 2, 2 * kMiB};
  Layout flat = layout;
  if (!flat.chunk_shape) flat.chunk_shape = flat.block_shape;
  if (!flat.chunk_shape) {
    flat.chunk_shape =
        partition(grown.value_or(shape).to_shape(), dtype, {.block_bytes = kChunkBytes})
            .block_shape;
  }
  flat.block_shape = flat.chunk_shape;
  return flat;
}

void TreeDraft::add_group(const std::string& name, const Attrs& attrs) {
  Json document = starts_empty_ ? group_document(attrs.text(), dialect_) : ome_.group(name, attrs);
  add(root_.child(name).key, document);
}

std::unique_ptr<BlockWriter> TreeDraft::add_array(const std::string& name, const ArraySpec& spec) {
  const Location array = root_.child(name);
  Json document = ome_.array(name, spec, starts_empty_);
  ++*unfinished_;
  const auto finish = [stage = stage_, unfinished = unfinished_] {
    --*unfinished;
    return BlockArrayPtr();
  };
  if (!spec.chunk_sizes.empty()) {
    document["chunk_grid"] = RectilinearGrid::json_for(spec.chunk_sizes, spec.geometry.shape);
    add(array.key, document);
    return make_rectilinear_writer(array, document, spec.codec.keep_bits, finish);
  }
  add(array.key, document);
  const Chunks chunks = chunks_for(array, document, spec.codec.keep_bits);
  if (spec.codec.keep_bits) keep_bits_[name] = *spec.codec.keep_bits;
  if (!starts_empty_ && is_lone_label(chunks.metadata())) {
    lone_values_[array.key] = std::make_shared<Chunks>(chunks);
  }
  return make_staged_writer(chunks, finish);
}

void TreeDraft::add_plain_file(const std::string& key, ByteView bytes) {
  root_.store->put(root_.child(key).key, bytes);
}

void TreeDraft::finish_tree() const {
  if (nodes_.empty() || *unfinished_ != 0) throw std::logic_error("the draft is not complete");
  if (nczarr_) nczarr_->write_inside(root_.store);
  write_save_records();
  if (!starts_empty_ && nodes_.at("") != Node::Array) consolidate({root_.store, ""});
}

/// Whenever xarray adds to a dataset, it writes the coordinates again and drops those that equal
/// the fill value. So these get no record: without their chunk, they read the same.
void TreeDraft::write_save_records() const {
  std::vector<Location> arrays;
  for (const auto& [key, node] : nodes_) {
    if (node == Node::Array) arrays.push_back({root_.store, key});
  }
  root_.store->for_each(arrays.size(), [&](std::size_t i) {
    const auto lone = lone_values_.find(arrays[i].key);
    const bool is_blank = lone != lone_values_.end() && holds_fill_value(*lone->second);
    write_save_record(arrays[i], !starts_empty_ && !is_blank);
  });
}

void TreeDraft::add(const std::string& key, Json& document, bool implied) {
  const auto known = nodes_.find(key);
  if (known != nodes_.end()) {
    if (implied && known->second != Node::Array) return;
    if (known->second != Node::ImpliedGroup || !is_group(document)) {
      fail<ValueError>("the name '{}' is given to two arrays or groups", key);
    }
  }
  if (!key.empty()) {
    check_member_name(key);
    Json parent = group_document("", dialect_);
    add(parent_key(key), parent, true);
  }
  if (nczarr_) nczarr_->add(key, document);
  write_document({root_.store, key}, document);
  nodes_[key] = is_group(document) ? Node::Group : Node::Array;
  if (implied) nodes_[key] = Node::ImpliedGroup;
}

}  // namespace chunkwise::internal
