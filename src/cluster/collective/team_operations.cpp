// Distributions, and arrays that stand alone.

#include <algorithm>
#include <nlohmann/json.hpp>
#include <tuple>

#include "array/box_fit.hpp"
#include "base/fail.hpp"
#include "chunkwise/storage.hpp"
#include "cluster/collective/exchange/conversion.hpp"
#include "cluster/collective/files/array_documents.hpp"
#include "cluster/collective/operations.hpp"
#include "format/changes.hpp"
#include "format/zarr/metadata/documents.hpp"
#include "format/zarr/tree.hpp"

namespace chunkwise::internal::inline collective {

namespace {

std::unique_ptr<Draft> begin_array(const std::string& path, bool overwrite) {
  const Location target = locate(path);
  if (const auto above = read_document(target.parent());
      above && is_group(*above) && is_v2(*above)) {
    fail<ValueError>("{} is a Zarr v2 group, and ranks write only v3", target.parent().path());
  }
  return begin_zarr_draft(target, {.format = "zarr3", .overwrite = overwrite});
}

Array open_source(const ReadRequest& request) {
  Array array = open_array(request.path, {.decode = request.decodes,
                                          .missing = request.may_lack_chunks ? "auto" : "error"});
  if (request.row) array = array[{*request.row}];
  const HeldArray& held = request.held;
  if (Coords(array.shape()) != held.part->shape()) {
    fail<ValueError>("{} has the shape {}, and the distribution has {}", request.path,
                     to_string(array.shape()), to_string(held.part->shape()));
  }
  if (array.size() == 0) return array;
  if (request.exact_dtype && array.dtype() != held.dtype) {
    fail<TypeError>("{} holds {}, and the buffer {}", request.path, array.dtype().name(),
                    held.dtype.name());
  }
  check_readable(array.dtype(), held.dtype, request.path);
  return array;
}

using Grid = std::tuple<Coords, Coords>;

/// The chunks to deal out, and their blocks. Small chunks go together, to save messages.
Grid grid_to_read(const ReadRequest& request, int servers) {
  const Array stored = open_array(request.path, {.decode = false});
  const Decomposition& part = *request.held.part;
  std::optional<Shape> chunk = stored.chunk_shape();
  std::optional<Shape> block = stored.block_shape();
  if (!chunk || !block) {
    const ArrayGeometry geometry = aligned_geometry(part, request.held.dtype, {}, servers);
    return {geometry.chunk_shape, geometry.block_shape};
  }
  if (request.row) {
    chunk->erase(chunk->begin());
    block->erase(block->begin());
  }
  const std::int64_t together = std::min(kMiB, byte_size(part.shape(), stored.dtype()) / servers) /
                                byte_size(*chunk, stored.dtype());
  return {
      together > 1 ? fit_chunk(part.shape(), *chunk, {0, together, 2 * together}) : Coords(*chunk),
      *block};
}

}  // namespace

void distribute_regularly(Session& session, TeamCall& call) {
  const Terms& terms = call.terms;
  const Coords shape = terms.get<Shape>("the shape");
  const std::vector<mpi::Spread> axes =
      parse_spread_words(terms.get<std::string>("the distribution"));
  const Coords ghosts = ghosts_for(shape, terms.get<Shape>("ghosts"));
  const int ranks = session.roles().compute_count();
  const Coords grid = process_grid(shape, axes, terms.get<Shape>("the grid"), ranks);
  call.part = regular_decomposition(shape, axes, grid, ghosts, ranks, session.compute_number());
  session.add_part(call.part);
}

void distribute_boxes(Session& session, TeamCall& call) {
  const Coords shape = call.terms.get<Shape>("the shape");
  const Coords ghosts = ghosts_for(shape, call.terms.get<Shape>("ghosts"));
  // They come in the order of the compute ranks: a leader that computes is rank 0, and dedicated
  // servers add nothing.
  const std::string boxes = session.everyone().all_reduce(call.boxes);
  session.everyone().agree(
      [&] { call.part = irregular_decomposition(shape, boxes, ghosts, session.compute_number()); });
  session.add_part(call.part);
}

void write_one_array(Session& session, TeamCall& call) {
  const std::string path = call.terms.get<std::string>("the path");
  const mpi::ArrayOptions options = call.terms.options();
  const HeldArray held =
      held_array(call, "", session.part(call.terms.get<std::int64_t>("which distribution")));

  std::unique_ptr<Draft> draft;
  const auto [staged, document] = session.everyone().lead([&] {
    const ArraySpec spec = spec_for(held, options, session.roles().server_count(), path);
    draft = begin_array(path, call.terms.get<bool>("overwrite"));
    draft->add_array("", spec)->commit();  // The servers write the chunks.
    const Location& stage = dynamic_cast<TreeDraft&>(*draft).root();
    return std::tuple(stage.store->share(), dump_json(existing_document(stage)));
  });
  const WrittenArray array =
      written_array(held, parse_json(document), options.layout.keep_bits, path, "");
  session.finish_write(
      write_arrays(session.station(), {array}, std::make_shared<FileBatch>(staged), staged));
  session.everyone().lead([&] { std::exchange(draft, nullptr)->commit(); });
  note_replaced(array.chunks->location());
  // Where ranks are threads, one that went on to open the array would find it replaced.
  session.everyone().agree([] {});
}

void read_stored(Session& session, const std::vector<ReadRequest>& requests) {
  std::vector<ReadArray> arrays;
  session.everyone().agree([&] {
    for (const ReadRequest& request : requests) {
      arrays.push_back({request.held, std::nullopt, {}, {}});
      if (session.server_number() >= 0) arrays.back().source = open_source(request);
    }
  });
  const std::vector<Grid> grids = session.everyone().lead([&] {
    std::vector<Grid> chosen;
    for (const ReadRequest& request : requests)
      chosen.push_back(grid_to_read(request, session.roles().server_count()));
    return chosen;
  });
  for (std::size_t i = 0; i < arrays.size(); ++i)
    std::tie(arrays[i].chunk_shape, arrays[i].block_shape) = grids[i];
  session.everyone().first_failure(read_arrays(session.station(), arrays)).raise();
}

void read_one_array(Session& session, TeamCall& call) {
  const DecompositionPtr part = session.part(call.terms.get<std::int64_t>("which distribution"));
  read_stored(session, {{.held = held_array(call, "", part),
                         .path = call.terms.get<std::string>("the path"),
                         .decodes = true,
                         .may_lack_chunks = true}});
}

}  // namespace chunkwise::internal::inline collective
