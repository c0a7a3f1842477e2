// Images on another grid, whose positions are an affine function of the result's.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "api/state.hpp"
#include "array/layout_choice.hpp"
#include "chunkwise/elementwise.hpp"
#include "ops/definition.hpp"
#include "ops/image/arguments.hpp"
#include "plan/restaging.hpp"
#include "plan/shapes/halo.hpp"

namespace chunkwise::ndimage {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

/// Serialised expressions hold these numbers.
enum class Edge : std::uint8_t { Constant, GridConstant, Nearest, Reflect, Mirror, Wrap, GridWrap };

Edge edge_named(const std::string& mode) {
  constexpr std::array kNames{"constant", "grid-constant", "nearest",  "reflect",
                              "mirror",   "wrap",          "grid-wrap"};
  const auto* found = std::ranges::find(kNames, mode == "grid-mirror" ? "reflect" : mode);
  if (found == kNames.end()) {
    fail<ValueError>("unknown mode '{}'; there are {}", mode, fmt::join(kNames, ", "));
  }
  return static_cast<Edge>(found - kNames.begin());
}

/// Brings a position to within one element of an axis of `length`, for the edges that repeat it.
/// Halves fall to the side that they do in SciPy, which shows in the nearest value.
double folded(double x, double length, Edge edge) {
  if (x >= 0 && x <= length - 1) return x;
  if (length == 1) return 0;
  if (edge == Edge::Nearest) return std::clamp(x, 0.0, length - 1);
  if (edge == Edge::Wrap) return std::fmod(x, length - 1) + (x < 0 ? length - 1 : 0);
  if (edge == Edge::GridWrap)
    return x < 0 ? x + length * (std::trunc((-1 - x) / length) + 1) : std::fmod(x, length);
  const double skipped = edge == Edge::Mirror ? 1 : 0;
  const double period = 2 * (length - skipped);
  x = x >= -period && x < 0 && edge == Edge::Reflect ? x : std::fmod(x, period);
  if (x >= length) return period - x - (1 - skipped);
  if (x >= 0) return x;
  const bool is_far = edge == Edge::Mirror ? x <= 1 - length : x < -length;
  return is_far ? x + period : -x - (1 - skipped);
}

/// The one or two elements along an axis that a position lies at. -1 stands for `cval`.
struct Neighbours {
  std::array<std::int64_t, 2> places;
  std::array<double, 2> weights;
};

/// An axis of the image has the position `(sum of rows[axis] * (p + inner)) + outer[axis]`.
struct Mapping {
  int order;
  Edge edge;
  double cval;
  std::vector<std::vector<double>> rows;
  std::vector<double> inner;
  std::vector<double> outer;

  /// Of the whole image.
  Coords extents{};

  [[nodiscard]] double place_of(int axis, const Coords& position) const {
    double x = outer[axis];
    for (int own = 0; own < position.size(); ++own) {
      x += (static_cast<double>(position[own]) + inner[own]) * rows[axis][own];
    }
    return x;
  }

  /// Holds the neighbours of all positions in a region of the result.
  [[nodiscard]] Run reach(int axis, const Region& region) const {
    Coords low;
    Coords high;
    for (std::size_t own = 0; own < region.size(); ++own) {
      const bool rises = rows[axis][own] >= 0;
      low.push_back(rises ? region[own].start : region[own].last());
      high.push_back(rises ? region[own].last() : region[own].start);
    }
    const auto last = static_cast<double>(extents[axis] - 1);
    const double from = place_of(axis, low);
    const double to = place_of(axis, high);
    const bool repeats =
        edge != Edge::Constant && edge != Edge::GridConstant && edge != Edge::Nearest;
    if (repeats && (from < 0 || to >= last)) return {0, 1, extents[axis]};
    // At the last element, the neighbour of no weight may be the one before it.
    const auto first = static_cast<std::int64_t>(std::clamp(from, 1.0, last + 1) - 2);
    const std::int64_t start = std::max<std::int64_t>(first, 0);
    return {start, 1, static_cast<std::int64_t>(std::clamp(to + 1, 0.0, last)) - start + 1};
  }

  [[nodiscard]] Neighbours neighbours(int axis, const Coords& position) const {
    double x = place_of(axis, position);
    const auto length = static_cast<double>(extents[axis]);
    if (edge == Edge::Constant && !(x >= 0 && x <= length - 1)) return {{-1, -1}, {1, 0}};
    // Far beyond these edges nothing changes, and the position would not fit an integer.
    x = edge == Edge::GridConstant || edge == Edge::Nearest ? std::clamp(x, -2.0, length + 1)
                                                            : folded(x, length, edge);
    const double first = std::floor(order == 0 ? x + 0.5 : x);
    const auto place = [&](double at) {
      if (edge == Edge::GridConstant)
        return at >= 0 && at < length ? static_cast<std::int64_t>(at) : -1;
      const bool mirrors = edge == Edge::Constant || edge == Edge::Wrap;
      return static_cast<std::int64_t>(folded(at, length, mirrors ? Edge::Mirror : edge));
    };
    const double weight = order == 0 ? 1 : 1 - (x - first);
    return {{place(first), place(first + order)}, {weight, 1 - weight}};
  }
};

/// Where the first elements of a narrowed node and of its input lie in the whole arrays.
struct Origins {
  Coords result;
  Coords image;
};

/// Computes boxes of the result from the part of the image that each needs.
class Resampler {
 public:
  /// A box is halved until the part of the image that it needs has at most this many elements.
  static constexpr std::int64_t kMostRead = 1 << 17;

  Resampler(Mapping mapping, const Origins& origins, Expression image)
      : mapping_(std::move(mapping)), origins_(origins), image_(std::move(image)) {}

  void compute(Worker& worker, const Box& box,  // NOLINT(misc-no-recursion): it halves the box
               const Strided& out) const {
    if (compute_at_once(worker, box, out)) return;
    const auto axis = static_cast<int>(std::ranges::max_element(box.shape) - box.shape.begin());
    Box half = box;
    half.shape[axis] /= 2;
    compute(worker, half, out);
    const Strided rest{out.data + half.shape[axis] * out.strides[axis], out.strides};
    half.start[axis] += half.shape[axis];
    half.shape[axis] = box.shape[axis] - half.shape[axis];
    compute(worker, half, rest);
  }

 private:
  /// The neighbours along one axis of the image, which repeat along the axes that have no say.
  struct Table {
    std::span<Neighbours> entries;
    Coords steps;
  };

  /// Widens `read` along `axis`, until it holds all the neighbours.
  Table table_for(Worker& worker, const Box& box, int axis, Box& read) const {
    Coords shape = box.shape;
    for (int own = 0; own < shape.size(); ++own) {
      if (mapping_.rows[axis][own] == 0) shape[own] = 1;
    }
    Table table{worker.scratch().take_array<Neighbours>(product(shape)), dense_strides(shape, 1)};
    std::int64_t least = image_.shape()[axis] - 1;
    std::int64_t most = 0;
    Coords offset(shape.size(), 0);
    Coords position = offset;
    for (Neighbours& entry : table.entries) {
      for (int own = 0; own < shape.size(); ++own)
        position[own] = origins_.result[own] + box.start[own] + offset[own];
      entry = mapping_.neighbours(axis, position);
      for (std::int64_t& place : entry.places) {
        if (place < 0) continue;
        place -= origins_.image[axis];
        least = std::min(least, place);
        most = std::max(most, place);
      }
      advance(offset, shape);
    }
    read.start.push_back(std::min(least, most));
    read.shape.push_back(most - read.start.back() + 1);
    for (int own = 0; own < shape.size(); ++own) {
      if (shape[own] == 1) table.steps[own] = 0;
    }
    return table;
  }

  bool compute_at_once(Worker& worker, const Box& box, const Strided& out) const {
    const Worker::Frame frame(worker);
    Box read;
    std::vector<Table> tables;
    tables.reserve(image_.shape().size());
    for (int axis = 0; axis < image_.shape().size(); ++axis) {
      tables.push_back(table_for(worker, box, axis, read));
    }
    if (product(read.shape) > kMostRead) {
      if (product(box.shape) > 1) return false;
      compute_across_edges(worker, tables, out);
      return true;
    }
    const Coords steps = dense_strides(read.shape, 1);
    const auto* values = reinterpret_cast<const double*>(image_.evaluate(worker, read).data);
    for (int axis = 0; axis < steps.size(); ++axis) {
      for (Neighbours& entry : tables[axis].entries) {
        for (std::int64_t& place : entry.places) {
          place = place < 0 ? kOutside : (place - read.start[axis]) * steps[axis];
        }
      }
    }
    Coords rows = box.shape;
    const std::int64_t length = std::exchange(rows.back(), 1);
    const auto offsets = worker.scratch().take_array<std::int64_t>(length);
    const auto terms = worker.scratch().take_array<double>(length);
    Coords row(rows.size(), 0);
    do {
      const std::span results(reinterpret_cast<double*>(out.at(row).data), length);
      std::ranges::fill(results, 0);
      for (std::int64_t corner = 0; corner < corners(); ++corner) {
        add_corner(tables, row, corner, values, offsets, terms, results);
      }
      // A position beyond a constant edge has `cval` itself, not a sum of its parts.
      for (std::size_t axis = 0; mapping_.edge == Edge::Constant && axis < tables.size(); ++axis) {
        const Neighbours* entry = &tables[axis].entries[dot(row, tables[axis].steps)];
        for (std::int64_t i = 0, step = tables[axis].steps.back(); i < length; ++i) {
          if (entry[i * step].places[0] < 0) results[i] = mapping_.cval;
        }
      }
    } while (advance(row, rows));
    return true;
  }

  [[nodiscard]] std::int64_t corners() const {
    return 1L << mapping_.order * image_.shape().size();
  }
  [[nodiscard]] std::size_t side(std::int64_t corner, std::size_t axis) const {
    return corner >> (image_.shape().size() - 1 - axis) & 1;
  }

  void add_corner(std::span<const Table> tables, const Coords& row, std::int64_t corner,
                  const double* values, std::span<std::int64_t> offsets, std::span<double> terms,
                  std::span<double> results) const {
    const auto along_row = [&](auto visit) {
      for (std::size_t axis = 0; axis < tables.size(); ++axis) {
        const Neighbours* entry = &tables[axis].entries[dot(row, tables[axis].steps)];
        const std::int64_t step = tables[axis].steps.back();
        const std::size_t own = side(corner, axis);
        for (std::size_t i = 0; i < terms.size(); ++i, entry += step) visit(i, *entry, own);
      }
    };
    std::ranges::fill(offsets, 0);
    along_row(
        [&](std::size_t i, const Neighbours& n, std::size_t s) { offsets[i] += n.places[s]; });
    const double cval = mapping_.cval;
    for (std::size_t i = 0; i < terms.size(); ++i)
      terms[i] = offsets[i] < 0 ? cval : values[offsets[i]];
    if (mapping_.order != 0) {
      along_row(
          [&](std::size_t i, const Neighbours& n, std::size_t s) { terms[i] *= n.weights[s]; });
    }
    for (std::size_t i = 0; i < terms.size(); ++i) results[i] += terms[i];
  }

  /// For one element whose neighbours lie at both ends of an axis that wraps.
  void compute_across_edges(Worker& worker, std::span<const Table> tables,
                            const Strided& out) const {
    double total = 0;
    for (std::int64_t corner = 0; corner < corners(); ++corner) {
      Box one{{}, Coords(image_.shape().size(), 1)};
      for (std::size_t axis = 0; axis < tables.size(); ++axis) {
        one.start.push_back(tables[axis].entries.front().places[side(corner, axis)]);
      }
      double term = *reinterpret_cast<const double*>(image_.evaluate(worker, one).data);
      for (std::size_t axis = 0; axis < tables.size(); ++axis) {
        term *= tables[axis].entries.front().weights[side(corner, axis)];
      }
      total += term;
    }
    *reinterpret_cast<double*>(out.data) = total;
  }

  /// An offset that stays negative whatever the other axes add.
  static constexpr std::int64_t kOutside = -2 * kMostRead;

  Mapping mapping_;
  Origins origins_;
  Expression image_;
};

/// Its input and its result are float64.
class Resampling final : public Algorithm {
 public:
  Resampling(Mapping mapping, const Origins& origins)
      : mapping_(std::move(mapping)), origins_(origins) {}

  [[nodiscard]] bool reads_blocks_again() const override { return true; }

  [[nodiscard]] Narrowed narrow(const Node& node, const Region& needed) const override {
    Region produced;
    Region read;
    Origins origins;
    for (const Run& run : needed) {
      produced.push_back({run.start, 1, run.last() - run.start + 1});
      origins.result.push_back(run.start);
    }
    for (int axis = 0; axis < node.inputs().front()->rank(); ++axis) {
      origins.image.push_back(read.emplace_back(mapping_.reach(axis, produced)).start);
    }
    return {produced, {read}, std::make_shared<Resampling>(mapping_, origins)};
  }

  [[nodiscard]] Recipe recipe() const override {
    const auto& [order, edge, cval, rows, inner, outer, extents] = mapping_;
    return {"resample", packed(order, static_cast<int>(edge), cval, rows, inner, outer)};
  }

  [[nodiscard]] PlannedPtr plan(const PlannedCall& call, Plan& plan) const override {
    const PlannedPtr input = computed_once(plan, call.inputs.front());
    const Coords block = block_for(call.shape, natural_box(plan, input));
    Coords read;
    for (int axis = 0; axis < input->rank(); ++axis) {
      double span = 0;
      for (int own = 0; own < block.size(); ++own) {
        span += std::abs(mapping_.rows[axis][own]) * static_cast<double>(block[own]);
      }
      read.push_back(
          std::llround(std::clamp(span, 1.0, static_cast<double>(input->shape()[axis]))));
    }
    const Expression image = compile_for_boxes(plan, input, read);
    const std::int64_t bytes =
        byte_size({Resampler::kMostRead}, float64) +
        product(block) * image.shape().size() * std::int64_t{sizeof(Neighbours)};
    return on_demand(
        call.shape, float64,
        {.name = "a resampled image",
         .block_shape = block,
         .inputs = {image},
         .own_bytes = bytes,
         .compute = std::bind_front(&Resampler::compute, Resampler(mapping_, origins_, image)),
         .is_costly = true});
  }

 private:
  /// Compact, but as thin as the image's blocks where those are planes.
  [[nodiscard]] Coords block_for(Coords shape, const Coords& natural) const {
    for (int axis = 0; axis < std::min(shape.size(), natural.size()); ++axis) {
      if (natural[axis] == 1 && mapping_.rows[axis][axis] != 0) shape[axis] = 1;
    }
    return compact_box(shape, default_block_bytes() / 4);
  }

  Mapping mapping_;
  Origins origins_;
};

NodePtr resampling_node(Mapping mapping, const NodePtr& image, const Coords& shape) {
  mapping.extents = image->shape();
  const Origins origins{Coords(shape.size(), 0), Coords(image->rank(), 0)};
  return make_node(shape, float64, std::make_shared<Resampling>(std::move(mapping), origins),
                   {image});
}

const Restorer kRestorer("resample", [](StoredCall& stored) {
  Unpacker& in = stored.settings;
  Mapping mapping{in.take<int>(),
                  static_cast<Edge>(in.take<int>()),
                  in.take<double>(),
                  in.take<std::vector<std::vector<double>>>(),
                  in.take<std::vector<double>>(),
                  in.take<std::vector<double>>()};
  return resampling_node(std::move(mapping), stored.inputs.at(0), stored.shape);
});

/// Integers are rounded away from zero, and clipped.
Array as_output(const Array& values, DType dtype) {
  if (!dtype.is_integer()) return (dtype.is_bool() ? trunc(values) : values).astype(dtype);
  return visit_dtype(dtype, [&]<class T>(T) {
    constexpr T kMost = std::numeric_limits<T>::max();
    const Array rounded = values + copysign(0.5, values);
    const Array raised = maximum(rounded, static_cast<double>(std::numeric_limits<T>::lowest()));
    return where(rounded >= static_cast<double>(kMost), Scalar(kMost).cast(dtype),
                 raised.astype(dtype));
  });
}

Array resampled(const Array& image, const Shape& shape, const ResampleOptions& options,
                std::vector<std::vector<double>> rows, std::vector<double> inner,
                std::vector<double> outer) {
  constexpr int kMostAxes = 8;
  if (options.order != 0 && options.order != 1) {
    fail<ValueError>("splines of order {} are not supported; give order=0 or order=1",
                     options.order);
  }
  if (image.ndim() == 0 || shape.empty() || image.ndim() > kMostAxes) {
    fail<ValueError>("an image to resample must have from 1 to {} axes", kMostAxes);
  }
  check_shape(shape, float64);
  const auto is_finite = [](const std::vector<double>& numbers) {
    constexpr double kFar = 1e100;
    return std::ranges::all_of(numbers, [](double x) { return std::abs(x) < kFar; });
  };
  if (!std::ranges::all_of(rows, is_finite) || !is_finite(inner) || !is_finite(outer)) {
    throw ValueError("the matrix and the offset must be finite");
  }
  const DType dtype = output_type(image, options.output);
  Mapping mapping{options.order,   edge_named(options.mode), options.cval,
                  std::move(rows), std::move(inner),         std::move(outer)};
  const NodePtr values =
      image.size() == 0 ? filled(shape, Scalar(options.cval).cast(float64))
                        : resampling_node(std::move(mapping), cast(node_of(image), float64), shape);
  // Under their old names, the axes would be saved with coordinates that no longer apply.
  return as_output(make_array(values), dtype);
}

std::vector<std::vector<double>> diagonal_matrix(const std::vector<double>& diagonal) {
  std::vector rows(diagonal.size(), std::vector<double>(diagonal.size()));
  for (std::size_t i = 0; i < rows.size(); ++i) rows[i][i] = diagonal[i];
  return rows;
}

}  // namespace

Array zoom(const Array& image, const std::vector<double>& factors, const ResampleOptions& options,
           bool grid_mode) {
  const Shape from = image.shape();
  Shape shape;
  std::vector<double> steps = one_for_each(factors, from.size(), "zoom");
  for (std::size_t axis = 0; axis < from.size(); ++axis) {
    const double extent = std::nearbyint(static_cast<double>(from[axis]) * steps[axis]);
    if (!(extent >= 0 && extent < 1e18)) fail<ValueError>("cannot zoom by {}", steps[axis]);
    shape.push_back(static_cast<std::int64_t>(extent));
    const double ends = grid_mode ? 0 : 1;
    steps[axis] = extent == ends ? 1 : (static_cast<double>(from[axis]) - ends) / (extent - ends);
  }
  const double half = grid_mode ? 0.5 : 0;
  const Array zoomed = resampled(image, shape, options, diagonal_matrix(steps),
                                 std::vector(from.size(), half), std::vector(from.size(), -half));
  const bool is_copy = std::ranges::all_of(factors, [](double factor) { return factor == 1; });
  return is_copy ? image.astype(zoomed.dtype()) : zoomed;
}

Array affine_transform(const Array& image, const Array& matrix, const std::vector<double>& offset,
                       const std::optional<Shape>& output_shape, const ResampleOptions& options) {
  const Shape shape = output_shape.value_or(image.shape());
  const Shape given = matrix.shape();
  const std::int64_t rank = image.ndim();
  const bool has_offset = given == Shape{rank, rank + 1} || given == Shape{rank + 1, rank + 1};
  const bool is_diagonal = given == Shape{rank};
  if (has_offset || is_diagonal ? std::ssize(shape) != rank
                                : given != Shape{rank, std::ssize(shape)}) {
    fail<ValueError>("a matrix of shape {} does not lead from {} axes to {}",
                     to_string(Coords(given)), shape.size(), rank);
  }
  const std::vector<double> numbers = matrix.to_vector<double>();
  std::vector<double> outer = one_for_each(has_offset ? std::vector{0.0} : offset, rank, "offset");
  std::vector<double> inner(shape.size());
  if (is_diagonal) {
    // SciPy shifts before it scales, which shows where a position lies halfway.
    for (int axis = 0; axis < rank; ++axis) {
      if (numbers[axis] != 0) inner[axis] = std::exchange(outer[axis], 0) / numbers[axis];
    }
    return resampled(image, shape, options, diagonal_matrix(numbers), inner, outer);
  }
  std::vector<std::vector<double>> rows;
  for (auto next = numbers.begin(); next != numbers.end(); next += given.back()) {
    rows.emplace_back(next, next + given.back());
  }
  if (std::ssize(rows) > rank) {
    if (rows.back() != diagonal_matrix(std::vector(rank + 1, 1.0)).back()) {
      throw ValueError("the last row of a homogeneous matrix must be zeros and a final 1");
    }
    rows.pop_back();
  }
  for (int axis = 0; has_offset && axis < rank; ++axis) outer[axis] = rows[axis].back();
  return resampled(image, shape, options, rows, inner, outer);
}

namespace {

// `prefilter` matters only to the splines of higher orders.
std::vector<Definition> definitions() {
  using Output = std::optional<DType>;
  return {
      {R"(ndimage.zoom(input, zoom, output=None, order=3, mode="constant", cval=0.0, prefilter=True, *, grid_mode=False))",
       "Scale an image by a factor for each axis. `order` must be given as 0 or 1.",
       [](const Array& image, const Argument& factors, Output output, int order,
          const std::string& mode, double cval, bool, bool grid_mode) {
         return zoom(image, listed(factors, &Argument::real), {order, output, mode, cval},
                     grid_mode);
       }},
      {R"(ndimage.affine_transform(input, matrix, offset=0.0, output_shape=None, output=None, order=3, mode="constant", cval=0.0, prefilter=True))",
       "Take the value for each position `p` from `matrix @ p + offset`. `order` must be given as "
       "0 or 1.",
       [](const Array& image, const Array& matrix, const Argument& offset,
          const std::optional<Shape>& shape, Output output, int order, const std::string& mode,
          double cval, bool) {
         return affine_transform(image, matrix, listed(offset, &Argument::real), shape,
                                 {order, output, mode, cval});
       }},
  };
}

const Catalogued kCatalogued(kImageTopic, definitions);

}  // namespace

}  // namespace chunkwise::ndimage
