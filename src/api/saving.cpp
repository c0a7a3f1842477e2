#include "api/saving.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "api/axes.hpp"
#include "api/evaluation.hpp"
#include "api/group_state.hpp"
#include "api/nczarr_form.hpp"
#include "api/state.hpp"
#include "base/fail.hpp"
#include "chunkwise/adapters.hpp"
#include "codec/spelling.hpp"
#include "codec/traits.hpp"
#include "codec/zarr_codecs.hpp"
#include "format/attributes.hpp"
#include "format/conventions/markers.hpp"
#include "format/patterns.hpp"
#include "format/zarr/rectilinear/rectilinear.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

using Members = std::vector<std::pair<std::string, Array>>;

/// The regular chunks that these sizes describe, if only the last on an axis is another, and less.
std::optional<Shape> as_regular(const std::vector<Shape>& chunk_sizes) {
  Shape chunk;
  for (const Shape& sizes : chunk_sizes) {
    const auto is_first = [&](std::int64_t size) { return size == sizes.front(); };
    if (sizes.empty() || sizes.back() > sizes.front() ||
        !std::all_of(sizes.begin(), sizes.end() - 1, is_first)) {
      return std::nullopt;
    }
    chunk.push_back(sizes.front());
  }
  return chunk;
}

/// A tree of groups and arrays on its way into storage. Its arrays share their reads.
class Saving {
 public:
  Saving(const std::string& path, const SaveOptions& options, Executor executor)
      : executor_(std::move(executor)),
        description_(options.name.empty() ? path : path + "/" + options.name),
        layout_(layout_of(options)),
        chunk_sizes_(options.chunk_sizes),
        is_nczarr_(options.format == "nczarr"),
        draft_(executor_.begin_draft(path, {options.name, options.format, options.overwrite})) {
    if (chunk_sizes_.empty()) return;
    if (options.chunk_shape) throw ValueError("give chunk_shape or chunk_sizes, not both");
    if (!as_regular(chunk_sizes_) && !draft_->takes_chunk_sizes()) {
      throw ValueError("chunks of several sizes need Zarr v3, and a save that no ranks share");
    }
  }

  void add_group(const std::string& name, const Attrs& attrs) {
    draft_->add_group(name, {checked_attrs(attrs.json), attrs.types});
  }

  void add_array(const std::string& name, const Array& array, Layout asked, const Dims& dims,
                 const Attrs& attrs) {
    SavedValues values{node_of(array), fill_value_for_saving(array, attrs),
                       checked_attrs(attrs.json)};
    if (is_nczarr_) values = in_nczarr_form(std::move(values));
    const NodePtr& node = values.node;
    const Scalar& fill_value = values.fill_value;
    const Dims names = checked_dims(dims, node->rank());
    const Attrs stored{attrs_for_dtype(values.attrs, node->dtype()), attrs.types};
    // Members of a group that have another rank are passed by.
    if (!chunk_sizes_.empty() && (name.empty() || std::ssize(chunk_sizes_) == node->rank())) {
      shape_was_used_ = true;
      const RectilinearGrid grid(RectilinearGrid::json_for(chunk_sizes_, node->shape()),
                                 node->shape());
      asked.chunk_shape = as_regular(chunk_sizes_);
      if (!asked.chunk_shape) return add_uneven(name, values, asked, grid, names, stored);
    }
    const Layout layout = draft_->adapt(asked, node->shape(), node->dtype());
    const auto open = [=, this](const ArrayGeometry& geometry, const BlockSampler& sample) {
      const CodecChoice codec = choose_codec(geometry, layout, Place::Storage,
                                             executor_.tries_codecs ? sample : BlockSampler());
      return draft_->add_array(name, {geometry, codec, names, stored});
    };
    make_room_for(choose_geometry(node->shape(), node->dtype(), fill_value, layout, {}));
    add_request(name, node, geometry_chooser(node, fill_value, layout, Place::Storage), open);
  }

  /// Adds the arrays of one group. Options that cannot apply to one, such as a shape of another
  /// rank, pass it by, and coordinates are never rounded.
  void add_members(const std::string& prefix, const Members& members, bool keep_partitions) {
    std::set<std::string> coordinates;
    for (const auto& [name, array] : members) {
      for (const std::string& other : cf_coordinate_names(array.attrs())) coordinates.insert(other);
    }
    for (const auto& [name, array] : members) {
      Layout layout = layout_;
      for (std::optional<Shape>* shape : {&layout.chunk_shape, &layout.block_shape}) {
        if (*shape && std::ssize(**shape) != array.ndim()) shape->reset();
      }
      const bool stays_exact = (array.dtype() != float32 && array.dtype() != float64) ||
                               array.ndim() == 0 ||
                               array.dims() == Dims{name.substr(name.rfind('/') + 1)} ||
                               coordinates.contains(name) || cf_has_coordinate_units(array.attrs());
      if (stays_exact) layout.keep_bits.reset();
      if (stays_exact && codec_traits(layout.codec).is_lossy) layout.codec.clear();
      shape_was_used_ = shape_was_used_ || layout.chunk_shape || layout.block_shape;
      add_array(prefix + name, array, keep_partitions ? with_partition_of(array, layout) : layout,
                array.dims(), typed_attrs(array));
    }
  }

  void add_tree(const Group& root, const Attrs& attrs, bool keep_partitions) {
    add_group("", attrs);
    std::vector<std::pair<std::string, Group>> waiting{{"", root}};
    while (!waiting.empty()) {
      const auto [prefix, group] = waiting.back();
      waiting.pop_back();
      add_ome_xml(prefix, group);
      Members arrays;
      for (const std::string& name : group.names()) {
        const Group::Member member = group.member(name);
        if (const auto* array = std::get_if<Array>(&member)) {
          arrays.emplace_back(name, *array);
        } else {
          const auto& inner = std::get<Group>(member);
          add_group(prefix + name, typed_attrs(inner));
          waiting.emplace_back(prefix + name + "/", inner);
        }
      }
      add_members(prefix, arrays, keep_partitions);
    }
  }

  /// The array as a copy must store it to mean the same: decoded, if its attributes will be lost.
  [[nodiscard]] Array as_copied(const Array& stored) const {
    if (draft_->keeps_attributes()) return stored;
    const std::optional<CfDecoding> decoding = cf_decoding(typed_attrs(stored), stored.dtype());
    return decoding ? make_array(decoded_as(node_of(stored), decoding, decoding->dtype)) : stored;
  }

  Array commit_array() { return std::get<Array>(commit()); }

  Group commit_group() {
    if (const auto& shape = layout_.chunk_shape ? layout_.chunk_shape : layout_.block_shape;
        shape && !shape_was_used_) {
      fail<ValueError>("no array has as many axes as the shape {}", to_string(Coords(*shape)));
    }
    if (!chunk_sizes_.empty() && !shape_was_used_) {
      fail<ValueError>("no array has {} axes, as the sizes of the chunks do", chunk_sizes_.size());
    }
    return std::get<Group>(commit());
  }

  /// Completes a layout that leaves the partition open.
  [[nodiscard]] Layout with_partition_of(const Array& array, Layout layout) const {
    if (layout.chunk_shape || layout.block_shape ||
        std::ssize(chunk_sizes_) == std::max(array.ndim(), 1))
      return layout;
    layout.chunk_shape = array.chunk_shape();
    layout.block_shape = array.block_shape();
    // A netCDF chunk may be a single number, or a whole variable.
    const auto suits = [&](const Shape& block) {
      const std::int64_t bytes = byte_size(block, array.dtype());
      return bytes >= 64 * kKiB && bytes <= 16 * kMiB;
    };
    if (!layout.block_shape && !draft_->chunks_are_files()) {
      // A selection or a join of maps is fastest to write, and to read again, as maps.
      if (const Shape block = natural_chunk_shape(array); suits(block)) layout.block_shape = block;
    }
    const StoredArray* stored = ArrayState::of(array).contents().stored();
    if (layout.block_shape && layout.block_shape == layout.chunk_shape && stored != nullptr &&
        !stored->chunks_are_files() && draft_->chunks_are_files()) {
      layout.chunk_shape.reset();
      if (!suits(*layout.block_shape)) layout.block_shape.reset();
    }
    return layout;
  }

 private:
  void add_request(const std::string& name, const NodePtr& node, ArrayTarget::ChooseGeometry choose,
                   ArrayTarget::OpenWriter open) {
    const std::string description = name.empty() ? description_ : description_ + "/" + name;
    batches_.back().push_back(
        {node, std::make_shared<ArrayTarget>(description, std::move(choose), std::move(open))});
  }

  /// Such chunks are shards only if the layout has blocks, which must divide each of them.
  void add_uneven(const std::string& name, const SavedValues& values, Layout layout,
                  const RectilinearGrid& grid, const Dims& dims, const Attrs& attrs) {
    const bool has_blocks =
        layout.block_shape ||
        (is_codec_list(layout.codec) && sharded_block_shape(layout.codec, values.node->rank()));
    layout.chunk_shape = grid.largest().to_shape();
    if (!has_blocks) layout.block_shape = layout.chunk_shape;
    const ArrayGeometry largest =
        geometry_chooser(values.node, values.fill_value, layout, Place::Storage)({});
    ArraySpec spec{largest, choose_codec(largest, layout, Place::Storage, {}), dims, attrs,
                   chunk_sizes_};
    spec.codec.verbatim = spec.codec.verbatim || !has_blocks;
    make_room_for(largest);
    add_request(
        name, values.node,
        [handed = geometry_to_write(grid, largest)](const auto&) { return handed; },
        [this, name, spec](const auto&, const auto&) { return draft_->add_array(name, spec); });
  }

  /// A collection of OME-Zarr images keeps most of its metadata in a file of its own.
  void add_ome_xml(const std::string& prefix, const Group& group) {
    constexpr const char* kKey = "OME/METADATA.ome.xml";
    if (group.attrs().find("\"bioformats2raw.layout\"") == std::string::npos) return;
    const std::unique_ptr<Value> file = GroupState::of(group).stored->plain_file(kKey);
    if (!file) return;
    std::vector<std::byte> bytes(file->size());
    file->read(0, bytes);
    draft_->add_plain_file(prefix + kKey, bytes);
  }

  /// Each array of a pass holds a chunk in memory, so only so many can share their reads.
  void make_room_for(const ArrayGeometry& geometry) {
    const Box chunk =
        cell_box(Coords(geometry.shape.size(), 0), geometry.chunk_shape, geometry.shape);
    const std::int64_t bytes = byte_size(chunk.shape, geometry.dtype);
    if (batch_bytes_ != 0 && batch_bytes_ + bytes > executor_.memory / 2) {
      batches_.emplace_back();
      batch_bytes_ = 0;
    }
    batch_bytes_ += bytes;
  }

  Group::Member commit() {
    for (const std::vector<Request>& batch : batches_) executor_.evaluate(batch);
    batches_.clear();
    return GroupState::present(draft_->commit(), false);
  }

  Executor executor_;
  std::string description_;
  Layout layout_;
  std::vector<Shape> chunk_sizes_;
  bool is_nczarr_;
  std::unique_ptr<Draft> draft_;
  std::vector<std::vector<Request>> batches_{1};
  std::int64_t batch_bytes_ = 0;
  bool shape_was_used_ = false;
};

Attrs attrs_to_save(const Attrs& own, const SaveOptions& options) {
  return options.attrs ? own.replaced_by(Attrs::parse(*options.attrs)) : own;
}

void refuse_dims(const SaveOptions& options) {
  if (options.dims) throw ValueError("dims can be given for one array, not for a group");
}

}  // namespace

Scalar internal::fill_value_for_saving(const Array& array, const Attrs& attrs) {
  if (implies_default_fill(attrs, array.dtype()))
    return Scalar(kDefaultFloatFill).cast(array.dtype());
  return ArrayState::of(array).contents().fill_value();
}

Array internal::save_with(const Executor& executor, const Array& array, const std::string& path,
                          const SaveOptions& options, bool is_copy) {
  Saving saving(path, options, executor);
  Layout layout = layout_of(options);
  if (is_copy) layout = saving.with_partition_of(array, layout);
  saving.add_array("", is_copy ? saving.as_copied(array) : array, layout,
                   options.dims.value_or(array.dims()), attrs_to_save(typed_attrs(array), options));
  return saving.commit_array();
}

Group internal::save_with(const Executor& executor, const Group& group, const std::string& path,
                          const SaveOptions& options, bool is_copy) {
  refuse_dims(options);
  Saving saving(path, options, executor);
  saving.add_tree(group, attrs_to_save(typed_attrs(group), options), is_copy);
  return saving.commit_group();
}

Group internal::save_with(const Executor& executor, const Members& arrays, const std::string& path,
                          const SaveOptions& options, bool is_copy) {
  refuse_dims(options);
  Saving saving(path, options, executor);
  saving.add_group("", attrs_to_save({}, options));
  for (const auto& [name, array] : arrays) {
    if (name.empty()) throw ValueError("a member needs a name");
  }
  saving.add_members("", arrays, is_copy);
  return saving.commit_group();
}

void internal::copy_member(const Group::Member& member, const std::string& path,
                           const SaveOptions& options) {
  std::visit([&](const auto& source) { save_with({}, source, path, options, true); }, member);
}

Array Array::save(const std::string& path, const SaveOptions& options) const {
  return save_with({}, *this, path, options);
}

Group Group::save(const std::string& path, const SaveOptions& options) const {
  return save_with({}, *this, path, options);
}

Group save(const std::vector<std::pair<std::string, Array>>& arrays, const std::string& path,
           const SaveOptions& options) {
  return save_with({}, arrays, path, options);
}

}  // namespace chunkwise
