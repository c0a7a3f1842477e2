// What is measured of labelled objects.

#include <algorithm>
#include <atomic>
#include <numeric>

#include "api/evaluation.hpp"
#include "api/state.hpp"
#include "chunkwise/config.hpp"
#include "chunkwise/creation.hpp"
#include "chunkwise/elementwise.hpp"
#include "chunkwise/groups.hpp"
#include "chunkwise/linalg_errors.hpp"
#include "chunkwise/manipulation.hpp"
#include "chunkwise/reductions.hpp"
#include "chunkwise/repetition.hpp"
#include "chunkwise/sets.hpp"
#include "chunkwise/sorting.hpp"
#include "ops/definition.hpp"
#include "ops/group/numbering.hpp"
#include "ops/image/arguments.hpp"
#include "plan/shapes/lane.hpp"

namespace chunkwise::ndimage {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

/// The sum or the mean of each label in `index`, as float64.
Array by_labels(const Array& image, const Array& labels, const Array& index,
                const std::string& reduction) {
  if (index.size() == 0) return zeros(index.shape());
  GroupReduceOptions options;
  Array places = index;
  // Labels that lie close together need no search.
  const auto [least, most] =
      index.dtype().is_integer() ? integer_range(node_of(index)) : std::pair(-1L, -1L);
  Array numbers = labels;
  if (least >= 0 && (most - least) / 4 <= index.size() && labels.dtype().is_integer()) {
    options.groups = most - least + 1;
    places = index.astype(int64) - least;
    numbers = labels.astype(int64) - least;
  } else {
    const Array distinct = unique(index).values.compute();
    options.groups = distinct;
    places = searchsorted(distinct, index);
    // Beside signed integers, uint64 would be compared as floats.
    if (labels.dtype() == uint64 && index.dtype().is_signed()) numbers = labels.astype(int64);
  }
  std::vector<int> axes(std::max(image.ndim(), 1));
  std::iota(axes.begin(), axes.end(), 0);
  options.axis = axes;
  const auto with_axis = [](const Array& a) { return a.ndim() == 0 ? ravel(a) : a; };
  return take(
      group_reduce(with_axis(image.astype(float64)), with_axis(numbers), reduction, options),
      places);
}

Array measured(const Array& whole, const Objects& objects, const std::string& reduction) {
  output_type(whole, {});
  if (!objects.labels) {
    return reduction == "sum" ? sum(whole) : chunkwise::mean(whole, {.dtype = float64});
  }
  const std::vector<Array> both = broadcast_arrays({whole, *objects.labels});
  const Array& image = both.front();
  const Array& labels = both.back();
  if (objects.index && objects.index->ndim() != 0) {
    return by_labels(image, labels, *objects.index, reduction);
  }
  const Array is_chosen = objects.index ? labels == *objects.index : labels > 0;
  const Array total = sum(where(is_chosen, image, zeros({}, image.dtype())));
  return reduction == "sum" ? total : total.astype(float64) / count_nonzero(is_chosen);
}

/// The least and the greatest position of each label along each axis. Thread-safe.
class Bounds {
 public:
  Bounds(std::int64_t count, const Coords& shape)
      : count_(count), shape_(shape), gaps_(checked_multiply(count, 2L * shape.size())) {}

  void add(const Box& box, const std::int64_t* labels) {
    const Coords rows = with_extent(box.shape, shape_.size() - 1, 1);
    const std::int64_t length = product(box.shape) / product(rows);
    Coords row(rows.size(), 0);
    do {
      for (std::int64_t begin = 0, end = 0; begin < length; begin = end) {
        const std::int64_t label = labels[begin];
        while (end < length && labels[end] == label) ++end;
        if (label < 1 || label > count_) continue;
        auto* own = &gaps_[(label - 1) * 2 * rows.size()];
        for (int axis = 0; axis < rows.size(); ++axis) {
          const bool is_last = axis + 1 == rows.size();
          raise(*own++, shape_[axis] - box.start[axis] - (is_last ? begin : row[axis]));
          raise(*own++, box.start[axis] + (is_last ? end : row[axis] + 1));
        }
      }
      labels += length;
    } while (advance(row, rows));
  }

  [[nodiscard]] std::optional<std::vector<Slice>> box_of(std::int64_t label) const {
    const auto* own = &gaps_[(label - 1) * 2 * shape_.size()];
    if (*own == 0) return {};
    std::vector<Slice> box;
    for (const std::int64_t extent : shape_) {
      box.push_back({extent - own[0], own[1]});
      own += 2;
    }
    return box;
  }

 private:
  static void raise(std::atomic<std::int64_t>& bound, std::int64_t value) {
    for (std::int64_t seen = bound; seen < value && !bound.compare_exchange_weak(seen, value);) {
    }
  }

  std::int64_t count_;
  Coords shape_;
  /// How far each box reaches back from the image's end, and on from its start. Both only grow.
  std::vector<std::atomic<std::int64_t>> gaps_;
};

}  // namespace

Array sum_labels(const Array& image, const Objects& objects) {
  return measured(image, objects, "sum");
}

Array mean(const Array& image, const Objects& objects) { return measured(image, objects, "mean"); }

Array center_of_mass(const Array& image, const Objects& objects) {
  if (image.ndim() == 0) throw ValueError("a centre of mass needs an image with at least one axis");
  const Array mass = sum_labels(image, objects);
  std::vector<Array> coordinates;
  for (int axis = 0; axis < image.ndim(); ++axis) {
    const Array places = make_array(cast(positions(image.shape(), axis), float64));
    coordinates.push_back(sum_labels(image * places, objects) / mass);
  }
  return stack(coordinates, -1);
}

std::vector<std::optional<std::vector<Slice>>> find_objects(const Array& labels,
                                                            std::int64_t max_label) {
  if (!labels.dtype().is_integer() && !labels.dtype().is_bool()) {
    refuse_dtype("finding objects", labels.dtype());
  }
  const NodePtr node =
      node_of(labels.ndim() == 0 ? ravel(labels).astype(int64) : labels.astype(int64));
  if (max_label < 1) max_label = max(labels).item<std::int64_t>();
  constexpr std::int64_t kBytesPerAxis = 64;
  if (max_label > config().memory / kBytesPerAxis / node->rank()) {
    fail<BudgetError>("the boxes of labels up to {} exceed the memory budget", max_label);
  }
  Bounds bounds(std::max<std::int64_t>(max_label, 0), node->shape());
  const auto visit = [&](const Box& box, const std::byte* values) {
    bounds.add(box, reinterpret_cast<const std::int64_t*>(values));
  };
  evaluate({{node, visiting_target(int64, visit)}});
  std::vector<std::optional<std::vector<Slice>>> boxes;
  for (std::int64_t label = 1; label <= max_label; ++label) {
    auto& box = boxes.emplace_back(bounds.box_of(label));
    if (box) box->resize(labels.ndim());
  }
  return boxes;
}

namespace {

template <Array (*function)(const Array&, const Objects&)>
Definition of_objects(const std::string& name, std::string doc) {
  return {"ndimage." + name + "(input, labels=None, index=None)", std::move(doc),
          [](const Array& image, const std::optional<Array>& labels,
             const std::optional<Array>& index) { return function(image, {labels, index}); }};
}

Argument listed_boxes(const Array& labels, std::int64_t max_label) {
  Argument::Sequence list{{}, Argument::Sequence::Form::List};
  for (const auto& box : find_objects(labels, max_label)) {
    Argument& item = list.items.emplace_back();
    if (!box) continue;
    auto& slices = item.content.emplace<Argument::Sequence>().items;
    for (const Slice& slice : *box) slices.emplace_back().content = slice;
  }
  return {std::move(list)};
}

std::vector<Definition> definitions() {
  return {
      of_objects<sum_labels>("sum_labels", "Return the sum of each label in `index`."),
      of_objects<mean>("mean", "Return the mean of each label in `index`."),
      of_objects<center_of_mass>(
          "center_of_mass",
          "Return the centre of mass of each label in `index`, as a row of an array."),
      {"ndimage.find_objects(input, max_label=0)",
       "Return a list with the slices around each label from 1 on, or None where one is absent.",
       listed_boxes},
  };
}

const Catalogued kCatalogued(kImageTopic, definitions);

}  // namespace

}  // namespace chunkwise::ndimage
