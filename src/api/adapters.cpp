#include "chunkwise/adapters.hpp"

#include <algorithm>

#include "api/evaluation.hpp"
#include "api/group_state.hpp"
#include "api/inherited_cells.hpp"
#include "api/state.hpp"
#include "api/wrapping.hpp"
#include "array/memory_array.hpp"
#include "array/spill_array.hpp"
#include "codec/traits.hpp"
#include "format/formats.hpp"
#include "format/netcdf/netcdf.hpp"
#include "format/zarr/array.hpp"
#include "plan/algorithm.hpp"
#include "plan/rewrites/rewriting.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

std::shared_ptr<ArrayTarget> spilling_target(const NodePtr& node) {
  return std::make_shared<ArrayTarget>(
      "a temporary file",
      [node](const std::optional<Coords>& grain) {
        ArrayGeometry geometry =
            choose_geometry(node->shape(), node->dtype(), Scalar::zero(node->dtype()), {}, grain);
        geometry.chunk_shape = geometry.block_shape;
        return geometry;
      },
      [](const ArrayGeometry& geometry, const BlockSampler&) {
        return create_spill(geometry.shape, geometry.dtype, geometry.block_shape,
                            config().temp_dir);
      });
}

}  // namespace

void read_into(const std::vector<std::pair<Array, void*>>& destinations) {
  std::vector<Request> requests;
  for (const auto& [array, memory] : destinations) {
    const NodePtr node = node_of(array);
    const Coords strides = dense_strides(node->shape(), node->dtype().itemsize());
    requests.push_back({node, memory_target({static_cast<std::byte*>(memory), strides})});
  }
  evaluate(requests);
}

std::string storage_of(const Array& stored) {
  const StoredArray* own = ArrayState::of(stored).own_store();
  if (own == nullptr) return "";
  const std::shared_ptr<const Chunks> zarr = zarr_chunks_of(*own);
  return zarr ? zarr->metadata().bare_document : netcdf_storage_of(*own->blocks());
}

std::vector<Group::Member> open_each(const std::vector<std::string>& paths,
                                     const OpenOptions& options) {
  const Missing missing = missing_named(options.missing);
  std::vector<Group::Member> members;
  for (const StoredNode& node : open_all_stored(paths)) {
    members.push_back(GroupState::present(node, options.decode, missing));
  }
  return members;
}

Shape natural_chunk_shape(const Array& array) {
  const NodePtr root = node_of(array);
  Coords chunk = inherited_cell(*root, Inherited::Chunks);
  const bool is_open = std::ranges::count(chunk, 0) == chunk.size();
  if (is_open) {
    const DType dtype = root->dtype();
    chunk = choose_geometry(root->shape(), dtype, Scalar::zero(dtype), {}, {}).chunk_shape;
  }
  for (int axis = 0; axis < chunk.size(); ++axis) {
    chunk[axis] = std::max<std::int64_t>(std::min(chunk[axis], root->shape()[axis]), 1);
  }
  return chunk.to_shape();
}

Array lazy_copy(const Array& array) {
  const NodePtr root = node_of(array);
  const auto copy_if_wrapped = [](const NodePtr& node) {
    const auto* loaded = node->as<Load>();
    const bool is_wrapped = loaded != nullptr && loaded->source->memory() != nullptr &&
                            dynamic_cast<const BlockArray*>(loaded->source.get()) == nullptr;
    return is_wrapped ? node_of(make_array(node).compute()) : node;
  };
  return make_array(rewritten({&root, 1}, copy_if_wrapped).front(), array.dims(),
                    typed_attrs(array));
}

Reads reads_of(const Array& array) {
  const NodePtr root = node_of(array);
  Reads reads;
  const auto add = [&reads](const Source& source) {
    const auto* blocks = dynamic_cast<const BlockArray*>(&source);
    if (blocks != nullptr && !is_in_memory(*blocks)) reads.paths.push_back(blocks->description());
    if (const ForeignRead* read = foreign_read_of(source)) reads.foreign.push_back(*read);
  };
  for (const NodePtr& node : Node::in_dependency_order({&root, 1})) {
    if (const auto* loaded = node->as<Load>()) {
      add(*loaded->source);
    } else if (const auto* algorithm = node->as<AlgorithmPtr>()) {
      Recipe recipe = (*algorithm)->recipe();
      if (recipe.function) reads.functions.push_back(std::move(recipe.function));
      if (recipe.source) add(*recipe.source);
    }
  }
  return reads;
}

std::vector<Array> set_aside(const std::vector<Array>& arrays) {
  std::int64_t room = config().memory / 4;
  std::vector<std::shared_ptr<ArrayTarget>> targets;
  std::vector<Request> requests;
  for (const Array& array : arrays) {
    const NodePtr node = node_of(array);
    const std::int64_t bytes = byte_size(node->shape(), node->dtype());
    const bool fits = bytes <= room;
    if (fits) room -= bytes;
    targets.push_back(fits ? compressed_target(node, Scalar::zero(node->dtype()), {})
                           : spilling_target(node));
    requests.push_back({node, targets.back()});
  }
  evaluate(requests);
  std::vector<Array> kept;
  kept.reserve(targets.size());
  for (const auto& target : targets) kept.push_back(make_array(load(target->result())));
  return kept;
}

Array checked_for_packing(const Array& values, const Array& fits) {
  return make_array(
      require(node_of(fits), node_of(values),
              "a variable has a value that its encoding cannot store: one beyond the range of the "
              "dtype, one that would equal the _FillValue, or NaN with no _FillValue; call "
              ".drop_encoding() to write it unpacked, or give it a wider encoding"));
}

std::string format_of_save(const std::string& path, const std::string& format) {
  return std::string(format_to_write(locate(path), format).name);
}

bool codec_is_lossy(const std::string& codec) { return codec_traits(codec).is_lossy; }

bool codec_is_memory_only(const std::string& codec) { return codec_traits(codec).is_memory_only; }

Array cf_decoded(const Array& stored, DType dtype) {
  const NodePtr values = node_of(stored);
  return make_array(decoded_as(values, cf_decoding(typed_attrs(stored), values->dtype()), dtype));
}

std::map<std::string, DType> attr_dtypes(const Group::Member& stored) {
  return std::visit([](const auto& member) { return typed_attrs(member).types; }, stored);
}

}  // namespace chunkwise
