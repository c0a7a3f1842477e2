#include "ops/linalg/per_matrix.hpp"

#include <limits>

#include "api/state.hpp"
#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "chunkwise/config.hpp"
#include "chunkwise/elementwise.hpp"
#include "chunkwise/linalg_errors.hpp"
#include "chunkwise/manipulation.hpp"
#include "ops/linalg/gemm.hpp"
#include "plan/restaging.hpp"
#include "plan/shapes/lane.hpp"
#include "plan/sweep_planning.hpp"

namespace chunkwise::internal {

namespace {

/// The two last numbers replaced.
Coords with_matrix(Coords numbers, MatrixShape matrix) {
  numbers[numbers.size() - 2] = matrix.rows;
  numbers.back() = matrix.columns;
  return numbers;
}

MatrixShape matrix_of(const Coords& shape) { return {shape[shape.size() - 2], shape.back()}; }

/// Runs a routine on matrices that lie one after another in C order. `shapes` has those of `a`,
/// `b` and the result, and `data` their memory.
template <class T>
void run_each(Worker& worker, void (*routine)(const MatrixCall<T>&), std::int64_t count,
              const std::array<MatrixShape, 3>& shapes, const std::array<std::byte*, 3>& data) {
  const BlasTurn turn;
  for (std::int64_t number = 0; number < count; ++number) {
    const auto matrix = [&](std::size_t which) {
      const auto [rows, columns] = shapes[which];
      return Matrix<T>{reinterpret_cast<T*>(data[which]) + number * rows * columns,
                       static_cast<int>(rows), static_cast<int>(columns), columns, 1};
    };
    const Scratch::Frame frame(worker.scratch());
    routine({worker.scratch(), matrix(0), matrix(1), matrix(2)});
  }
}

class PerMatrix final : public Algorithm {
 public:
  PerMatrix(std::string_view function, const MatrixRoutine& routine, std::int64_t height,
            const std::vector<NodePtr>& inputs)
      : function_(function),
        routine_(&routine),
        height_(height),
        dtype_(inputs.front()->dtype()),
        whole_(matrix_of(inputs.front()->shape())) {
    panels_[0] = {height == 0 ? whole_.rows : height, whole_.columns};
    if (routine.takes_second()) panels_[1] = {whole_.columns, inputs.back()->shape().back()};
    result_ = routine.result(panels_[0], panels_[1]);
  }

  [[nodiscard]] std::int64_t panel_count() const {
    return height_ == 0 ? 1 : ceil_div(whole_.rows, height_);
  }

  [[nodiscard]] MatrixShape result_shape() const {
    return {routine_->takes_second() ? whole_.rows : panel_count() * result_.rows, result_.columns};
  }

  void check_fit(std::int64_t budget) const {
    // LAPACK counts its workspace in 32 bits.
    const bool is_countable = working_elements() <= std::numeric_limits<int>::max();
    const double bytes =
        (held_elements() + working_elements()) * static_cast<double>(dtype_.itemsize());
    if (is_countable && bytes <= static_cast<double>(budget)) return;
    fail<BudgetError>(
        "{}: a matrix of shape ({}, {}) must fit the memory budget, but needs {:.1f} MiB of "
        "{:.1f}; "
        "{}",
        function_, panels_[0].rows, panels_[0].columns, bytes / kMiB,
        static_cast<double>(budget) / kMiB,
        routine_->name == "full_svd"      ? "pass full_matrices=False, which streams a long side"
        : routine_->name == "complete_qr" ? "pass mode='reduced', which streams a long side"
        : is_countable                    ? "raise the option `memory`"
                                          : "it is also too large for LAPACK");
  }

  [[nodiscard]] Narrowed narrow(const Node& node, const Region& needed) const override {
    const int axis = node.rank() - 2;
    const Run& rows = needed[axis];
    const std::int64_t first = rows.start / result_.rows;
    const std::int64_t end = (rows.start + (rows.count - 1) * rows.step) / result_.rows + 1;
    const auto part_of = [&](const Coords& shape, MatrixShape panel) {
      Region region = needed;
      const std::int64_t start = first * panel.rows;
      region[axis] = {start, 1, std::min(end * panel.rows, shape[axis]) - start};
      region.back() = {0, 1, shape.back()};
      return region;
    };
    Narrowed narrowed{part_of(node.shape(), result_), {}};
    for (std::size_t i = 0; i < node.inputs().size(); ++i)
      narrowed.inputs.push_back(part_of(node.inputs()[i]->shape(), panels_[i]));
    return narrowed;
  }

  [[nodiscard]] Recipe recipe() const override {
    return {"per_matrix", packed(function_, routine_->name, height_)};
  }

  [[nodiscard]] PlannedPtr plan(const PlannedCall& call, Plan& plan) const override {
    check_fit(plan.budget());
    const auto bytes_each = byte_size({static_cast<std::int64_t>(held_elements())}, dtype_);
    const PlannedPtr& first = call.inputs.front();
    const Coords natural = with_matrix(clipped(natural_box(plan, first), first->shape()), {1, 1});
    const Coords batch = affordable_box(plan, natural, bytes_each);
    std::vector<Expression> inputs;
    for (std::size_t i = 0; i < call.inputs.size(); ++i) {
      const Coords box = clipped(with_matrix(batch, panels_[i]), call.inputs[i]->shape());
      inputs.push_back(compile_for_boxes(plan, call.inputs[i], box));
    }
    const Coords block = clipped(with_matrix(batch, result_), call.shape);
    const std::int64_t own_bytes =
        product(batch) * bytes_each +
        byte_size({static_cast<std::int64_t>(working_elements())}, dtype_);
    const auto compute = [self = *this, inputs](Worker& worker, const Box& box,
                                                const Strided& out) {
      self.compute(worker, inputs, box, out);
    };
    const auto foresee = [self = *this, inputs](const Box& box, const Foresight& tell) {
      for (std::size_t i = 0; i < inputs.size(); ++i)
        tell(inputs[i], self.operand_box(box, i, inputs[i].shape()));
    };
    const PlannedPtr values =
        on_demand(call.shape, call.dtype,
                  {fmt::format("{} of each {}", routine_->name, height_ == 0 ? "matrix" : "panel"),
                   block, inputs, own_bytes, compute, foresee});
    // Results of other shapes are read in parts or many times, and large blocks leave the cache.
    const bool streams = result_.rows == panels_[0].rows && result_.columns <= whole_.columns &&
                         byte_size(block, dtype_) <= plan.budget() / 16;
    return streams ? values : materialize(plan, values, block);
  }

 private:
  static double size_of(MatrixShape shape) {
    return static_cast<double>(shape.rows) * static_cast<double>(shape.columns);
  }

  /// The operands and the result of one call.
  [[nodiscard]] double held_elements() const {
    return size_of(panels_[0]) + size_of(panels_[1]) + size_of(result_);
  }

  /// Their copies in Fortran's order, and the workspace.
  [[nodiscard]] double working_elements() const {
    const std::int64_t side = std::min(panels_[0].rows, panels_[0].columns);
    return size_of(panels_[0]) + size_of(result_) + routine_->squares * size_of({side, side});
  }

  /// The part of an operand of that shape from which `box` of the result comes.
  [[nodiscard]] Box operand_box(const Box& box, std::size_t which, const Coords& shape) const {
    const auto [rows, columns] = panels_[which];
    const std::int64_t start = matrix_of(box.start).rows / result_.rows * rows;
    return {with_matrix(box.start, {start, 0}),
            with_matrix(box.shape, {std::min(rows, matrix_of(shape).rows - start), columns})};
  }

  void compute(Worker& worker, const std::vector<Expression>& inputs, const Box& box,
               const Strided& out) const {
    const Strided results = worker.take(box.shape, dtype_);
    std::array<MatrixShape, 3> shapes{{{}, {}, matrix_of(box.shape)}};
    std::array<std::byte*, 3> data{nullptr, nullptr, results.data};
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const Box part = operand_box(box, i, inputs[i].shape());
      inputs[i].expect(worker, part);
      shapes[i] = matrix_of(part.shape);
      data[i] = inputs[i].evaluate(worker, part).data;
    }
    const std::int64_t count = product(with_matrix(box.shape, {1, 1}));
    if (dtype_.is_complex()) {
      run_each(worker, routine_->for_complex, count, shapes, data);
    } else {
      run_each(worker, routine_->for_real, count, shapes, data);
    }
    copy_strided(out, results, box.shape, dtype_.itemsize());
  }

  std::string function_;
  const MatrixRoutine* routine_;
  std::int64_t height_;
  DType dtype_;
  MatrixShape whole_;
  /// What one call takes and gives. The last panel may be shorter.
  std::array<MatrixShape, 2> panels_{};
  MatrixShape result_;
};

/// Serialised expressions come from outside, and LAPACK trusts the shapes that it is told.
bool suits(const MatrixRoutine& routine, std::int64_t height, const std::vector<NodePtr>& inputs) {
  using enum MatrixRoutine::Takes;
  if (inputs.size() != (routine.takes_second() ? 2 : 1)) return false;
  const Node& a = *inputs.front();
  if (a.rank() < 2 || a.size() == 0) return false;
  if (a.dtype() != complex128 && (a.dtype() != float64 || routine.for_real == nullptr))
    return false;
  const auto [rows, columns] = matrix_of(a.shape());
  if ((routine.takes == Square || routine.takes == SquareAndSecond) && rows != columns)
    return false;
  const bool has_panels = routine.name == "r_of_qr" || routine.takes == TallAndSecond;
  if (height != 0 && (!has_panels || height < columns || height > rows)) return false;
  if (!routine.takes_second()) return true;
  const Node& b = *inputs.back();
  const std::int64_t panels = height == 0 ? 1 : ceil_div(rows, height);
  return b.dtype() == a.dtype() && b.rank() == a.rank() &&
         b.shape() == with_matrix(a.shape(), {panels * columns, b.shape().back()});
}

NodePtr node_for(std::string_view function, std::string_view name, std::int64_t height,
                 const std::vector<NodePtr>& inputs, std::optional<std::int64_t> budget) {
  const MatrixRoutine& routine = find_routine(name);
  if (!suits(routine, height, inputs)) fail<ValueError>("{}: unfit operands of {}", function, name);
  const auto algorithm = std::make_shared<PerMatrix>(function, routine, height, inputs);
  if (budget) algorithm->check_fit(*budget);
  const Node& a = *inputs.front();
  return make_node(with_matrix(a.shape(), algorithm->result_shape()), a.dtype(), algorithm, inputs);
}

const Restorer kRestorer("per_matrix", [](StoredCall& stored) {
  const auto function = stored.settings.take<std::string>();
  const auto routine = stored.settings.take<std::string>();
  return node_for(function, routine, stored.settings.take<std::int64_t>(), stored.inputs, {});
});

Array in_double_precision(std::string_view function, const Array& x) {
  if (x.ndim() < 2) {
    fail<LinAlgError>("{}: the array must be at least two-dimensional, but has shape {}", function,
                      to_string(Coords(x.shape())));
  }
  if (!x.dtype().is_number() || x.dtype() == float16) refuse_dtype(function, x.dtype());
  return make_array(cast(node_of(x), promote_types(x.dtype(), float64)));
}

}  // namespace

Stack::Stack(std::string_view name, const Array& x)
    : function(name),
      result_type(is_inexact(x.dtype()) ? x.dtype() : float64),
      values(in_double_precision(name, x)),
      rows(matrix_of(values.shape()).rows),
      columns(values.shape().back()) {}

Stack Stack::of_squares(std::string_view name, const Array& x) {
  Stack stack(name, x);
  if (stack.rows != stack.columns) {
    fail<LinAlgError>("{}: the last 2 dimensions must be square, but the shape is {}", name,
                      to_string(Coords(x.shape())));
  }
  return stack;
}

Shape Stack::shape_with(const Shape& last) const {
  Shape shape = values.shape();
  shape.resize(shape.size() - 2);
  shape.insert(shape.end(), last.begin(), last.end());
  return shape;
}

Array Stack::result(const Array& computed) const { return computed.astype(result_type); }

Array Stack::real_result(const Array& computed) const {
  return real(computed).astype(part_type(result_type));
}

Array per_matrix(std::string_view function, std::string_view routine, const Array& a,
                 const std::optional<Array>& b, std::int64_t height) {
  std::vector inputs{node_of(a)};
  if (b) inputs.push_back(node_of(*b));
  if (a.size() == 0) {
    const MatrixShape shape =
        find_routine(routine).result(matrix_of(a.shape()), matrix_of(inputs.back()->shape()));
    return make_array(filled(with_matrix(a.shape(), shape), Scalar::zero(a.dtype())));
  }
  return make_array(node_for(function, routine, height, inputs, config().memory));
}

Array adjoint(const Array& x) { return matrix_transpose(x.dtype().is_complex() ? conj(x) : x); }

double epsilon_of(DType dtype) {
  return part_type(dtype) == float32 ? std::numeric_limits<float>::epsilon()
                                     : std::numeric_limits<double>::epsilon();
}

}  // namespace chunkwise::internal
