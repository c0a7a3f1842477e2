// Writes into arrays and files that another library has made, as under xarray's writers.

#include <algorithm>
#include <list>
#include <nlohmann/json.hpp>

#include "api/block_iteration.hpp"
#include "api/evaluation.hpp"
#include "api/state.hpp"
#include "array/block_grid.hpp"
#include "array/codec_trial.hpp"
#include "base/fail.hpp"
#include "chunkwise/adapters.hpp"
#include "chunkwise/scopes.hpp"
#include "codec/spelling.hpp"
#include "format/netcdf/netcdf.hpp"
#include "format/zarr/array.hpp"
#include "format/zarr/metadata/documents.hpp"
#include "runtime/operands.hpp"
#include "store/files/unsynced.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

Request streamed(const BoxStream& stream, const NodePtr& node) {
  Coords shape = stream.box_shape;
  if (shape.size() != node->rank() ||
      std::ranges::any_of(shape, [](std::int64_t extent) { return extent < 1; })) {
    fail<ValueError>("boxes of shape {} cannot cover an array of shape {}", to_string(shape),
                     to_string(node->shape()));
  }
  shape = cell_box(Coords(shape.size(), 0), shape, node->shape()).shape;
  const auto visit = [&stream, node](const Box& box, const std::byte* values) {
    stream.visit(window_of(box, *node), values);
  };
  return {node, visiting_target(node->dtype(), {shape, shape}, visit)};
}

/// Whether the write gives all its values to an array that has none yet, and does not read that.
bool fills_empty_array(const Write& write, const StoredArray& stored) {
  const NodePtr values = node_of(write.values);
  const BlockArrayPtr old = stored.blocks();
  return !write.reads_target && values->shape() == old->shape() &&
         values->dtype() == old->dtype() && values->size() != 0 && old->stored_bytes() == 0;
}

/// Gives an empty array a faster codec if there is one, and returns the array as it then is.
BlockArrayPtr with_faster_codec(const StoredArray& stored, const BlockSampler& sample) {
  // For less, the trial would take longer than it saves.
  constexpr std::int64_t kWorthATrial = 16 * kMiB;
  const BlockArrayPtr old = stored.blocks();
  const ArrayGeometry& geometry = old->geometry();
  const std::shared_ptr<const Chunks> chunks = zarr_chunks_of(stored);
  const Json codecs = parse_json(chunks->metadata().bare_document).value("codecs", Json::array());
  if (byte_size(geometry.shape, geometry.dtype) < kWorthATrial || codecs.size() != 2 ||
      extension_name(codecs[1]) != "zstd" ||
      extension_configuration(codecs[1]).value("level", 0) != 0) {
    return old;
  }
  const std::optional<std::string> name =
      faster_than_plain_zstd(geometry, sample, [&](const std::string& option) {
        return choose_codec(geometry, {.codec = option}, Place::Memory, {}).codec;
      });
  if (!name) return old;
  edit_document(chunks->location(), [&](Json& document) {
    document["codecs"] = parse_json(codec_list_for(*name, geometry.dtype, false));
  });
  return std::get<std::shared_ptr<StoredArray>>(open_stored(stored.path(), true))->blocks();
}

/// Chunks take effect one by one, so each read must be of the version that the plan began with.
void evaluate_checked(const std::vector<Request>& requests) {
  const StringScope strings;
  Plan plan(config());
  plan.operands().check_each_read();
  plan_requests(plan, requests);
  plan.run();
}

}  // namespace

void write_together(const std::vector<Write>& writes, const std::vector<BoxStream>& streams) {
  std::vector<Request> requests;
  std::list<UnsyncedFolder> folders;
  for (const Write& write : writes) {
    Array target = write.target;
    const StoredArray* stored = ArrayState::of(target).own_store();
    if (stored == nullptr) throw ValueError("only a whole stored array can be written together");
    folders.emplace_back(stored->path());
    if (!fills_empty_array(write, *stored)) {
      target.assign(write.key, write.values);
      continue;
    }
    const BlockArrayPtr old = stored->blocks();
    const auto open = [&write, stored, old](const auto&, const BlockSampler& sample) {
      return (write.may_choose_codec ? with_faster_codec(*stored, sample) : old)
          ->update(old->shape());
    };
    requests.push_back(
        {node_of(write.values),
         std::make_shared<ArrayTarget>(
             old->description(), [old](const auto&) { return old->geometry(); }, open)});
  }
  for (const BoxStream& stream : streams) {
    const NodePtr node = node_of(stream.array);
    if (node->size() != 0) requests.push_back(streamed(stream, node));
  }
  evaluate_checked(requests);
}

bool fill_netcdf(const std::string& path,
                 const std::vector<std::pair<std::string, Array>>& variables) {
  const std::unique_ptr<DefinedFile> file = open_defined_netcdf(path);
  if (!file) return false;
  std::list<std::unique_ptr<BlockWriter>> writers;
  std::vector<Request> requests;
  for (const auto& [key, values] : variables) {
    const NodePtr node = node_of(values);
    auto& writer = writers.emplace_back(file->begin(key, node->shape(), node->dtype()));
    if (!writer) break;
    requests.push_back(
        {node, std::make_shared<ArrayTarget>(
                   fmt::format("{}/{}", path, key),
                   [geometry = writer->geometry()](const auto&) { return geometry; },
                   [&writer](const auto&, const auto&) { return std::move(writer); })});
  }
  const bool takes_all = requests.size() == variables.size();
  if (takes_all) evaluate_checked(requests);
  writers.clear();
  file->close();
  return takes_all;
}

}  // namespace chunkwise
