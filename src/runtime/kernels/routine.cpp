#include "runtime/kernels/routine.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/fail.hpp"
#include "runtime/kernels/element_loop.hpp"

namespace chunkwise::internal {

namespace {

/// Drops the axes of one element, and joins neighbours that every array walks as one.
Coords merge_axes(const Coords& shape, std::span<Strided> arrays) {
  Coords merged;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    const bool joins = !merged.empty() && std::ranges::all_of(arrays, [&](const Strided& array) {
      return array.strides[merged.size() - 1] == array.strides[axis] * shape[axis];
    });
    if (!joins) merged.push_back(1);
    merged.back() *= shape[axis];
    for (Strided& array : arrays) array.strides[merged.size() - 1] = array.strides[axis];
  }
  for (Strided& array : arrays) array.strides.resize(merged.size(), 0);
  return merged;
}

/// The axis to lay vectors along: long enough to fill them, and dense in the most arrays.
int choose_inner_axis(const Coords& shape, std::span<const Strided> arrays,
                      std::span<const std::int64_t> itemsizes) {
  constexpr std::int64_t kLongEnough = 8;
  int best = 0;
  std::int64_t best_score = 0;
  for (int axis = 0; axis < shape.size(); ++axis) {
    std::int64_t score = std::min(shape[axis], kLongEnough);
    for (std::size_t i = 0; i < arrays.size() && shape[axis] >= kLongEnough; ++i) {
      score += arrays[i].strides[axis] == itemsizes[i] ? 1 : 0;
    }
    if (score >= best_score) std::tie(best, best_score) = std::pair(axis, score);
  }
  return best;
}

/// Without the axes along which `array` repeats.
Coords distinct_shape(Coords shape, const Strided& array) {
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (array.strides[axis] == 0) shape[axis] = 1;
  }
  return shape;
}

/// Room for a copy of `array` that is dense along `inner`.
Strided take_like(const Strided& array, const Coords& shape, int inner, std::int64_t itemsize,
                  Scratch& scratch) {
  Strided copy = array;
  copy.strides[inner] = itemsize;
  std::int64_t bytes = itemsize * shape[inner];
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    if (axis == inner || array.strides[axis] == 0) continue;
    copy.strides[axis] = bytes;
    bytes *= shape[axis];
  }
  copy.data = scratch.take(static_cast<std::size_t>(bytes)).data();
  return copy;
}

}  // namespace

Routine::Routine(Program program, const std::vector<Scalar>& scalars)
    : program_(std::move(program)),
      inputs_(program_.input_types().size()),
      // Within one call, a variance sums squares plainly. That is ample for float32 only.
      needs_short_runs_(std::ranges::any_of(program_.outputs, [](const Output& output) {
        return output.action == Output::Action::Update && output.folded == float64 &&
               (output.fold == Fold::Variance || output.fold == Fold::NanVariance);
      })) {
  for (const Scalar& scalar : scalars) {
    const std::size_t first = scalars_.size();
    scalars_.resize(first + scalar_slots(scalar.dtype()));
    std::memcpy(&scalars_[first], scalar.bytes(), scalar.dtype().itemsize());
  }
  for (const auto& types : {program_.input_types(), program_.output_types()}) {
    for (const DType dtype : types) {
      itemsizes_.push_back(static_cast<std::int64_t>(dtype.itemsize()));
    }
  }
}

Routine::Routine(Routine&& other) noexcept
    : program_(std::move(other.program_)),
      scalars_(std::move(other.scalars_)),
      inputs_(other.inputs_),
      itemsizes_(std::move(other.itemsizes_)),
      needs_short_runs_(other.needs_short_runs_),
      compiled_(other.compiled_.exchange(nullptr)) {}

Routine::~Routine() {
  for (const Compiled* compiled = compiled_; compiled != nullptr;) {
    delete std::exchange(compiled, compiled->next);
  }
}

Kernel::Entry Routine::entry_for(const KernelForm& form) const {
  for (const Compiled* compiled = compiled_; compiled != nullptr; compiled = compiled->next) {
    if (compiled->form == form) return compiled->kernel.entry;
  }
  auto* added = new Compiled{form, get_kernel(program_, form), compiled_};
  while (!compiled_.compare_exchange_weak(added->next, added)) {
  }
  return added->kernel.entry;
}

void Routine::run(const Coords& shape, std::span<Strided> arrays, Scratch& scratch) const {
  const Scratch::Frame frame(scratch);
  Coords merged = merge_axes(shape, arrays);
  if (merged.empty()) {
    merged.push_back(1);
    for (std::size_t i = 0; i < arrays.size(); ++i) arrays[i].strides.push_back(itemsizes_[i]);
  }
  const int inner = choose_inner_axis(merged, arrays, itemsizes_);

  const std::span<Strided> dense = scratch.take_array<Strided>(arrays.size());
  std::ranges::uninitialized_copy(arrays, dense);
  const auto copy = [&](const Strided& to, const Strided& from, std::size_t i) {
    copy_strided(to, from, distinct_shape(merged, from), static_cast<std::size_t>(itemsizes_[i]));
  };
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    const std::int64_t stride = arrays[i].strides[inner];
    if (stride == 0 || stride == itemsizes_[i]) continue;
    dense[i] = take_like(arrays[i], merged, inner, itemsizes_[i], scratch);
    if (i < inputs_ || program_.folds()) copy(dense[i], arrays[i], i);
  }
  run_rows(merged, inner, dense, scratch);
  for (std::size_t i = inputs_; i < arrays.size(); ++i) {
    if (dense[i].data != arrays[i].data) copy(arrays[i], dense[i], i);
  }
}

void Routine::run_rows(const Coords& shape, int inner, std::span<const Strided> arrays,
                       Scratch& scratch) const {
  const Coords& state_strides = arrays.back().strides;
  KernelForm form{.folds_columns = program_.folds() && state_strides[inner] == 0};
  for (std::size_t i = 0; i < inputs_; ++i) {
    if (arrays[i].strides[inner] == 0) form.uniform_inputs |= std::uint64_t{1} << i;
  }
  const Kernel::Entry entry = calls_loop(program_.instructions.back()) ? nullptr : entry_for(form);

  const bool folds_rows = program_.folds() && !form.folds_columns;
  int row_axis = inner;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (axis == inner || (folds_rows && state_strides[axis] != 0)) continue;
    if (row_axis == inner || shape[axis] >= shape[row_axis]) row_axis = axis;
  }
  // What one call takes along each axis.
  Coords step(shape.size(), 1);
  step[row_axis] = shape[row_axis];
  step[inner] = shape[inner];
  if (needs_short_runs_) {
    constexpr std::int64_t kRun = 64;
    constexpr std::int64_t kLanes = 16;
    if (form.folds_columns) step[inner] = kRun * kLanes;
    if (folds_rows && row_axis != inner) step[row_axis] = kRun;
  }

  const auto pointers = scratch.take_array<std::byte*>(arrays.size());
  const auto row_strides = scratch.take_array<std::int64_t>(arrays.size());
  const Coords calls = grid_shape(shape, step);
  Coords call(shape.size(), 0);
  do {
    const Box part = cell_box(call, step, shape);
    for (std::size_t i = 0; i < arrays.size(); ++i) {
      pointers[i] = arrays[i].data + dot(part.start, arrays[i].strides);
      row_strides[i] = arrays[i].strides[row_axis];
    }
    const KernelCall rows{row_axis == inner ? 1 : part.shape[row_axis], part.shape[inner],
                          pointers.data(), row_strides.data(), scalars_.data()};
    if (entry == nullptr) {
      run_element_loop(program_, form, rows, scratch);
      continue;
    }
    const std::int32_t status =
        entry(rows.rows, rows.columns, rows.arrays, rows.row_strides, rows.scalars);
    if (status != 0) fail<ValueError>("{}", program_.instructions[status - 1].apply.text);
  } while (advance(call, calls));
}

}  // namespace chunkwise::internal
