// Labels objects of any size in bounded memory. Each cell is grown by one layer towards the start
// of each axis, so that any two elements that touch lie in one cell together. Neighbouring cells
// then share a face, on which their pieces of objects are matched. Only the label of each piece is
// kept, and the pieces of a cell are found again when its labels are wanted.

#include <algorithm>
#include <map>
#include <mutex>
#include <numeric>

#include "api/evaluation.hpp"
#include "api/state.hpp"
#include "array/spill_array.hpp"
#include "chunkwise/config.hpp"
#include "chunkwise/linalg_errors.hpp"
#include "ops/definition.hpp"
#include "ops/image/arguments.hpp"
#include "ops/image/components.hpp"
#include "ops/image/filter.hpp"
#include "plan/shapes/halo.hpp"
#include "plan/shapes/lane.hpp"

namespace chunkwise::ndimage {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

/// In the worst case every element is a run, with its place in the sets and room to grow.
constexpr std::int64_t kScratchPerElement = 32;

struct Labelling {
  Coords shape;
  Coords cell;
  std::vector<std::uint8_t> structure;
  /// For each cell in C order, the place of its first piece among the `labels`.
  std::vector<std::int64_t> first_pieces{};
  std::vector<std::int64_t> labels{};
  Connectivity connectivity{shape.size(), structure};

  /// `flags` has the cell that begins at `start`, with its layer. That is blank beyond the edges.
  [[nodiscard]] Components components(std::byte* flags, const Coords& start,
                                      const Coords& grown) const {
    for (int axis = 0; axis < start.size(); ++axis) {
      if (start[axis] != 0) continue;
      fill_strided({flags, dense_strides(grown, 1)}, with_extent(grown, axis, 1),
                   Scalar::zero(bool_));
    }
    return {flags, grown, connectivity};
  }

  [[nodiscard]] std::int64_t number_of_cell(const Coords& start) const {
    return ravel(grid_shape(start, cell), grid_shape(shape, cell));
  }
};

/// Gathers the pieces of all cells, in any order, and joins them into objects. Thread-safe.
class Matching {
 public:
  explicit Matching(Labelling& labelling)
      : labelling_(labelling), cells_(grid_shape(labelling.shape, labelling.cell)) {
    labelling.first_pieces.resize(product(cells_));
  }

  void add_cell(const Coords& start, const Coords& grown, std::byte* flags) {
    const int rank = start.size();
    const Coords steps = dense_strides(labelling_.shape, 1);
    const std::int64_t corner = dot(start, steps) - dot(Coords(rank, 1), steps);
    std::vector<std::int64_t> firsts;
    // Both cells see the same runs on a face, and in the same order.
    std::vector<std::array<std::vector<std::int32_t>, 2>> faces(rank);
    labelling_.components(flags, start, grown).for_each_row([&](const Coords& row, auto runs) {
      for (const auto& [begin, end, piece] : runs) {
        if (piece == std::ssize(firsts)) firsts.push_back(corner + dot(row, steps) + begin);
        for (int axis = 0; axis < rank; ++axis) {
          const bool is_last = axis + 1 == rank;
          if ((is_last ? begin : row[axis]) == 0) faces[axis][0].push_back(piece);
          if ((is_last ? end : row[axis] + 1) == grown[axis]) faces[axis][1].push_back(piece);
        }
      }
    });

    const std::scoped_lock lock(mutex_);
    check_budget(sets_.size() + std::ssize(firsts));
    const std::int64_t cell = labelling_.number_of_cell(start);
    labelling_.first_pieces[cell] = sets_.size();
    for (std::size_t i = 0; i < firsts.size(); ++i) sets_.add();
    firsts_.insert(firsts_.end(), firsts.begin(), firsts.end());
    const Coords cell_steps = dense_strides(cells_, 1);
    for (int axis = 0; axis < rank; ++axis) {
      if (start[axis] != 0) meet({cell, axis}, cell, std::move(faces[axis][0]));
      if (start[axis] + grown[axis] <= labelling_.shape[axis]) {
        meet({cell + cell_steps[axis], axis}, cell, std::move(faces[axis][1]));
      }
    }
  }

  /// Numbers the objects in the order of their first elements, and returns their count.
  std::int64_t finish() {
    std::vector<std::int64_t> objects;
    for (std::int64_t piece = 0; piece < sets_.size(); ++piece) {
      const std::int64_t root = sets_.find(piece);
      firsts_[root] = std::min(firsts_[root], firsts_[piece]);
      if (root == piece) objects.push_back(piece);
    }
    std::ranges::sort(objects, {}, [&](std::int64_t root) { return firsts_[root]; });
    std::vector<std::int64_t>& labels = labelling_.labels = std::move(firsts_);
    for (std::int64_t i = 0; i < std::ssize(objects); ++i) labels[objects[i]] = i + 1;
    for (std::int64_t piece = 0; piece < sets_.size(); ++piece) {
      labels[piece] = labels[sets_.find(piece)];
    }
    return std::ssize(objects);
  }

 private:
  /// The later of the two cells that share it, and the axis along which they lie.
  using Face = std::pair<std::int64_t, int>;

  struct Side {
    std::int64_t first_piece;
    std::vector<std::int32_t> pieces;
  };

  void check_budget(std::int64_t pieces) const {
    constexpr std::int64_t kBytesPerPiece = 3 * sizeof(std::int64_t);
    if (pieces * kBytesPerPiece <= std::max(budget_ / 2, kMiB)) return;
    fail<BudgetError>(
        "labelling has found {} objects or pieces of them, which need more than half of the memory "
        "budget; raise that, or remove specks first",
        pieces);
  }

  void meet(const Face& face, std::int64_t cell, std::vector<std::int32_t> pieces) {
    if (pieces.empty()) return;
    Side own{labelling_.first_pieces[cell], std::move(pieces)};
    const auto other = waiting_.extract(face);
    if (!other) {
      waiting_.emplace(face, std::move(own));
      return;
    }
    const auto& [first_piece, theirs] = other.mapped();
    for (std::size_t i = 0; i < theirs.size(); ++i) {
      if (i > 0 && theirs[i] == theirs[i - 1] && own.pieces[i] == own.pieces[i - 1]) continue;
      sets_.join(first_piece + theirs[i], own.first_piece + own.pieces[i]);
    }
  }

  Labelling& labelling_;
  Coords cells_;
  std::int64_t budget_ = config().memory;
  std::mutex mutex_;
  DisjointSets<std::int64_t> sets_;
  /// The C-order number of each piece's first element.
  std::vector<std::int64_t> firsts_;
  std::map<Face, Side> waiting_;
};

/// Its input is the mask, with one more layer at the start of each axis.
class Painting final : public Algorithm {
 public:
  Painting(std::shared_ptr<const Labelling> labelling, const Coords& origin)
      : labelling_(std::move(labelling)), origin_(origin) {}

  [[nodiscard]] Recipe recipe() const override {
    const Labelling& all = *labelling_;
    return {"label", packed(all.cell, all.structure, all.first_pieces, all.labels)};
  }

  [[nodiscard]] bool keeps_positions() const override { return true; }

  [[nodiscard]] Narrowed narrow(const Node& node, const Region& needed) const override {
    const Region produced = whole_cells(needed, labelling_->cell, node.shape());
    Region read = produced;
    Coords origin = origin_;
    for (int axis = 0; axis < node.rank(); ++axis) {
      ++read[axis].count;
      origin[axis] += produced[axis].start;
    }
    return {produced, {read}, std::make_shared<Painting>(labelling_, origin)};
  }

  [[nodiscard]] PlannedPtr plan(const PlannedCall& call, Plan& plan) const override {
    const Coords& cell = labelling_->cell;
    const auto run = [self = *this, dtype = call.dtype](const HaloBox& box, const Strided& out) {
      dtype == int32 ? self.paint<std::int32_t>(box, out) : self.paint<std::int64_t>(box, out);
    };
    return plan_halo(
        plan, call,
        {"labels", cell, Coords(cell.size(), 1), run, product(cell) * kScratchPerElement});
  }

 private:
  template <class Label>
  void paint(const HaloBox& box, const Strided& out) const {
    Coords start = box.own.start;
    for (int axis = 0; axis < start.size(); ++axis) start[axis] += origin_[axis];
    const Labelling& all = *labelling_;
    const auto labels = std::span(all.labels).subspan(all.first_pieces[all.number_of_cell(start)]);
    const std::int64_t corner = dot(Coords(start.size(), 1), out.strides) - out.strides.back();
    const Components found = all.components(box.inputs.front().data, start, box.grown);
    if (found.pieces() > std::ssize(labels)) throw DataError("the labels do not suit their mask");
    found.for_each_row([&](const Coords& row, auto runs) {
      if (std::find(row.begin(), row.end() - 1, 0) != row.end() - 1) return;
      auto* values = reinterpret_cast<Label*>(out.data + (dot(row, out.strides) - corner));
      std::fill_n(values, box.own.shape.back(), 0);
      for (const auto& [begin, end, piece] : runs) {
        std::fill(values + std::max(begin - 1, 0), values + end - 1,
                  static_cast<Label>(labels[piece]));
      }
    });
  }

  std::shared_ptr<const Labelling> labelling_;
  /// Where the node's first element lies in the whole result.
  Coords origin_;
};

NodePtr painted(Labelling labelling, const NodePtr& layered, DType dtype) {
  const Coords shape = labelling.shape;
  auto algorithm = std::make_shared<Painting>(std::make_shared<Labelling>(std::move(labelling)),
                                              Coords(shape.size(), 0));
  return make_node(shape, dtype, std::move(algorithm), {layered});
}

const Restorer kRestorer("label", [](StoredCall& stored) {
  Unpacker& in = stored.settings;
  return painted({stored.shape, in.take<Coords>(), in.take<std::vector<std::uint8_t>>(),
                  in.take<std::vector<std::int64_t>>(), in.take<std::vector<std::int64_t>>()},
                 stored.inputs.at(0), stored.dtype);
});

std::vector<std::uint8_t> checked_structure(const Array& structure, int rank) {
  if (Coords(structure.shape()) != Coords(rank, 3)) {
    fail<ValueError>("the structure must have the shape {}, not {}", to_string(Coords(rank, 3)),
                     to_string(Coords(structure.shape())));
  }
  check_window(structure.shape());
  const auto flags = structure.astype(bool_).to_vector<std::uint8_t>();
  if (!std::equal(flags.begin(), flags.end(), flags.rbegin())) {
    throw ValueError("the structure must be symmetric about its centre");
  }
  return flags;
}

/// Compressed in memory, or in a temporary file if a bit for each element would be too much.
BlockArrayPtr evaluated_mask(const NodePtr& mask) {
  const Config settings = config();
  const Scalar blank = Scalar::zero(bool_);
  std::shared_ptr<ArrayTarget> target = compressed_target(mask, blank, {});
  if (mask->size() / 8 > settings.memory / 4) {
    const auto choose = [whole =
                             geometry_chooser(mask, blank, {}, Place::Memory)](const auto& grain) {
      ArrayGeometry geometry = whole(grain);
      geometry.chunk_shape = geometry.block_shape;
      return geometry;
    };
    const auto open = [&](const ArrayGeometry& geometry, const BlockSampler&) {
      return create_spill(geometry.shape, bool_, geometry.block_shape, settings.temp_dir);
    };
    target = std::make_shared<ArrayTarget>("a temporary file", choose, open, Place::Memory);
  }
  evaluate({{mask, target}});
  return target->result();
}

/// As large as for a margin of a usual object's width, so that few objects are cut.
Coords cell_for(const BlockArray& mask) {
  constexpr std::int64_t kUsualObject = 8;
  const Coords& shape = mask.shape();
  const std::int64_t budget = config().memory;
  const Coords block = clipped(mask.block_shape(), shape);
  const std::int64_t affordable = budget / 8 / kScratchPerElement;
  if (product(block) > affordable) return compact_box(shape, affordable);
  return cell_for_margin(block, Coords(shape.size(), kUsualObject), shape, kScratchPerElement / 4,
                         budget);
}

/// Returns the labels, as int32 if that holds them, and their count. The mask has elements.
std::pair<NodePtr, std::int64_t> labels_of(const NodePtr& lazy_mask,
                                           std::vector<std::uint8_t> structure) {
  const BlockArrayPtr mask = evaluated_mask(lazy_mask);
  const Coords& shape = mask->shape();
  const Coords cell = cell_for(*mask);
  NodePtr layered = load(mask);
  Coords grown = cell;
  for (int axis = 0; axis < shape.size(); ++axis) {
    IndexList::Builder indices;
    indices.add(0);
    indices.add({0, 1, shape[axis]});
    layered = view_along(layered, axis, indices.build());
    ++grown[axis];
  }

  Labelling labelling{shape, cell, std::move(structure)};
  Matching matching(labelling);
  const auto visit = [&](const Box& box, std::byte* flags) {
    Coords start = grid_shape(box.start, grown);
    for (int axis = 0; axis < start.size(); ++axis) start[axis] *= cell[axis];
    matching.add_cell(start, box.shape, flags);
  };
  evaluate({{view(layered, side_by_side(layered->shape(), cell, Coords(shape.size(), 1))),
             visiting_target(bool_, {grown, grown}, visit)}});
  const std::int64_t count = matching.finish();
  return {painted(std::move(labelling), layered, count <= INT32_MAX ? int32 : int64), count};
}

/// The greatest count up to which the type holds every whole number.
std::uint64_t most_labels(DType dtype) {
  return visit_dtype(dtype, []<class T>(T) {
    constexpr int kBits = std::numeric_limits<T>::digits;
    return UINT64_MAX >> (64 - kBits);
  });
}

}  // namespace

Labelled label(const Array& image, const std::optional<Array>& structure,
               std::optional<DType> output) {
  const DType dtype =
      output_type(image, output.value_or(image.size() < INT32_MAX - 1 ? int32 : int64));
  const auto flags = checked_structure(
      structure ? *structure : generate_binary_structure(image.ndim(), 1), image.ndim());
  const Array mask = image.astype(bool_);
  if (image.size() == 0) return {mask.astype(dtype), 0};
  if (image.ndim() == 0) return {mask.astype(dtype).compute(), mask.item<std::int64_t>()};
  const auto [labels, count] = labels_of(node_of(mask), flags);
  if (std::cmp_greater(count, most_labels(dtype))) {
    fail<OverflowError>("there are {} objects, more than {} holds; give a wider type as output",
                        count, dtype.name());
  }
  return {make_array(cast(labels, dtype), image.dims()), count};
}

namespace {

std::vector<Definition> definitions() {
  return {
      {"ndimage.label(input, structure=None, output=None)",
       "Return the numbers of the connected objects, and their count. `input` is evaluated at "
       "once. The labels are lazy, and hold a compressed mask of it.",
       [](const Array& image, const std::optional<Array>& structure, std::optional<DType> output) {
         const auto [labels, count] = label(image, structure, output);
         return Argument{Argument::Sequence{{{labels}, {Scalar(count)}}}};
       }}};
}

const Catalogued kCatalogued(kImageTopic, definitions);

}  // namespace

}  // namespace chunkwise::ndimage
