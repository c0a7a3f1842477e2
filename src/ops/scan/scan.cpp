#include "ops/scan/scan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <functional>

#include "base/dtypes.hpp"
#include "base/half.hpp"
#include "graph/op_names.hpp"
#include "graph/times.hpp"
#include "plan/recipe.hpp"
#include "runtime/peers.hpp"
#include "runtime/plan.hpp"

namespace chunkwise::internal {

namespace {

// A carry is the running result at the end of a block. One pass finds all carries, and after it any
// block can be computed by itself, with the very additions that one loop over the axis would make.

/// Scans `rows` dense rows of `width` values in place, from and into the `width` carries.
using ScanRows = void (*)(std::byte* values, std::int64_t rows, std::int64_t width,
                          std::byte* carries);

/// Rounds after each step, as NumPy's float16 does.
struct HalfNumber {
  friend HalfNumber operator+(HalfNumber x, HalfNumber y) {
    return {double_to_half(half_to_double(x.bits) + half_to_double(y.bits))};
  }
  friend HalfNumber operator*(HalfNumber x, HalfNumber y) {
    return {double_to_half(half_to_double(x.bits) * half_to_double(y.bits))};
  }

  std::uint16_t bits;
};

/// Multiplies by the plain formula, as NumPy does and std::complex does not.
template <class T>
struct ComplexNumber {
  friend ComplexNumber operator+(ComplexNumber x, ComplexNumber y) {
    return {x.re + y.re, x.im + y.im};
  }
  friend ComplexNumber operator*(ComplexNumber x, ComplexNumber y) {
    return {x.re * y.re - x.im * y.im, x.re * y.im + x.im * y.re};
  }

  T re;
  T im;
};

template <class T, class Combine>
void scan_rows(std::byte* values, std::int64_t rows, std::int64_t width, std::byte* carries) {
  const auto combine = [](T a, T b) {
    // Narrow integers would be promoted to int, whose products may not overflow.
    using Wide = std::conditional_t<std::is_integral_v<T> && sizeof(T) < 4, unsigned, T>;
    return static_cast<T>(Combine()(Wide{a}, Wide{b}));
  };
  auto* table = reinterpret_cast<T*>(values);
  auto* running = reinterpret_cast<T*>(carries);
  constexpr int kMany = 16;
  std::int64_t column = 0;
  for (; column + kMany <= width; column += kMany) {
    std::array<T, kMany> sums;
    std::copy_n(running + column, kMany, sums.begin());
    for (std::int64_t row = 0; row < rows; ++row) {
      T* some = table + row * width + column;
      for (int i = 0; i < kMany; ++i) some[i] = sums[i] = combine(sums[i], some[i]);
    }
    std::ranges::copy(sums, running + column);
  }
  for (; column < width; ++column) {
    T sum = running[column];
    for (std::int64_t i = column; i < rows * width; i += width)
      table[i] = sum = combine(sum, table[i]);
    running[column] = sum;
  }
}

template <class T>
ScanRows scan_rows_for(Fold fold) {
  return fold == Fold::Sum ? scan_rows<T, std::plus<>> : scan_rows<T, std::multiplies<>>;
}

/// Scans boxes of one type along one axis.
class Scanner {
 public:
  Scanner(DType dtype, int axis, Fold fold)
      // Adding -0.0 changes no value, not even -0.0.
      : axis_(axis), identity_(Scalar(fold == Fold::Sum ? -0.0 : 1.0).cast(dtype)) {
    if (dtype.is_complex()) {
      if (fold == Fold::Sum) identity_ = Scalar::complex(-0.0, -0.0).cast(dtype);
      scan_rows_ = dtype == complex64 ? scan_rows_for<ComplexNumber<float>>(fold)
                                      : scan_rows_for<ComplexNumber<double>>(fold);
    } else if (dtype == float16) {
      scan_rows_ = scan_rows_for<HalfNumber>(fold);
    } else if (dtype.is_float()) {
      scan_rows_ = dtype == float32 ? scan_rows_for<float>(fold) : scan_rows_for<double>(fold);
    } else if (dtype.is_bool() && fold == Fold::Sum) {
      scan_rows_ = scan_rows<std::uint8_t, std::bit_or<>>;
    } else {
      scan_rows_ =
          visit_itemsize(dtype.itemsize(), [&]<class T>(T) { return scan_rows_for<T>(fold); });
    }
  }

  [[nodiscard]] int axis() const { return axis_; }

  /// The carries before the first of the boxes of `shape`.
  Strided first_carries(Worker& worker, Coords shape) const {
    shape[axis_] = 1;
    const Strided carries = worker.take(shape, identity_.dtype());
    fill_strided(carries, shape, identity_);
    return carries;
  }

  /// Both `values` and `carries` are dense.
  void scan(const Coords& shape, const Strided& values, const Strided& carries) const {
    // Columns are scanned a few at a time, so only a few rows may be long.
    constexpr std::int64_t kStripBytes = 16 * kKiB;
    constexpr std::int64_t kFewRows = 4;
    const std::int64_t row_bytes = values.strides[axis_];
    const std::int64_t width = row_bytes / static_cast<std::int64_t>(identity_.dtype().itemsize());
    const std::int64_t rows = shape[axis_];
    const std::int64_t strip = std::max(kStripBytes / row_bytes, kFewRows);
    const std::int64_t tables = product(shape) / rows / width;
    for (std::int64_t table = 0; table < tables; ++table) {
      for (std::int64_t row = 0; row < rows; row += strip) {
        scan_rows_(values.data + (table * rows + row) * row_bytes, std::min(strip, rows - row),
                   width, carries.data + table * row_bytes);
      }
    }
  }

 private:
  int axis_;
  Scalar identity_;
  ScanRows scan_rows_;
};

/// Finds the carries of all blocks but the last along the axis.
class CarryPass final : public Pass {
 public:
  CarryPass(const Scanner& scanner, InputPtr scanned, TemporaryPtr carries)
      : scanner_(scanner),
        scanned_(std::move(scanned)),
        input_(scanned_->expressions().front()),
        block_(scanned_->grid().block_shape),
        carries_(std::move(carries)) {
    columns_ = grid_shape(input_.shape(), block_);
    columns_[scanner.axis()] = 1;
  }

  [[nodiscard]] std::string title() const override {
    return fmt::format("scan {} in cells of {} into {}", to_string(input_.shape()),
                       to_string(block_), carries_->description());
  }

  [[nodiscard]] Workload workload() const override {
    return {.tasks = product(columns_),
            .expressions = {&input_},
            .worker_bytes = 2 * byte_size(block_, carries_->dtype()) + carries_->worker_bytes(),
            .bytes = byte_size(input_.shape(), carries_->dtype()),
            .foresee =
                [this](std::int64_t task, std::int64_t step, const Foresight& tell) {
                  Coords position = unravel(task, columns_);
                  position[scanner_.axis()] = step;
                  tell(input_, cell_box(position, block_, input_.shape()));
                },
            .steps = carries_->shape()[scanner_.axis()]};
  }

  void run(const Evaluation& evaluation) override {
    carries_->open(evaluation, {});
    run_own_share(evaluation, workload(), [&](Worker& worker, std::int64_t task) {
      scan_column(worker, unravel(task, columns_));
    });
    carries_->close();
  }

 private:
  void scan_column(Worker& worker, Coords position) const {
    const int axis = scanner_.axis();
    const DType dtype = carries_->dtype();
    Box box = cell_box(position, block_, input_.shape());
    Coords row = box.shape;
    row[axis] = 1;
    const Strided values = worker.take(box.shape, dtype);
    const Strided running = scanner_.first_carries(worker, box.shape);
    for (; position[axis] < carries_->grid().blocks[axis]; ++position[axis]) {
      const Worker::Frame frame(worker);
      const Box kept = cell_box(position, carries_->grid().block_shape, carries_->shape());
      const Strided out = carries_->begin(worker, kept);
      Strided next = out;
      for (std::int64_t i = 0; i < kept.shape[axis]; ++i) {
        input_.evaluate(worker, box, values);
        scanner_.scan(box.shape, values, running);
        copy_strided(next, running, row, dtype.itemsize());
        next.data += out.strides[axis];
        box.start[axis] += block_[axis];
      }
      carries_->end(worker, kept, out);
    }
  }

  Scanner scanner_;
  InputPtr scanned_;
  const Expression& input_;
  Coords block_;
  Coords columns_;
  TemporaryPtr carries_;
};

class ScannedInput final : public ComputedInput {
 public:
  /// `reads` are the input and, if there are several blocks along the axis, their carries.
  ScannedInput(const Node& node, const Coords& block, const Scanner& scanner,
               std::vector<Expression> reads)
      : ComputedInput(node.shape(), node.dtype(), block),
        scanner_(scanner),
        reads_(std::move(reads)) {}

  [[nodiscard]] std::span<const Expression> expressions() const override { return reads_; }
  [[nodiscard]] std::int64_t fill_bytes() const override {
    return ComputedInput::fill_bytes() + block_bytes();
  }
  [[nodiscard]] std::string description() const override { return "running results"; }
  void foresee(const Box& box, const Foresight& tell) const override { tell(reads_.front(), box); }

 private:
  void compute(Worker& worker, const Box& box, const Strided& out) const override {
    const Worker::Frame frame(worker);
    const int axis = scanner_.axis();
    const Strided carries = scanner_.first_carries(worker, box.shape);
    if (box.start[axis] != 0) {
      Box before = box;
      before.start[axis] = box.start[axis] / grid().block_shape[axis] - 1;
      before.shape[axis] = 1;
      reads_.back().evaluate(worker, before, carries);
    }
    const Strided values = box.shape == grid().block_shape ? out : worker.take(box.shape, dtype());
    reads_.front().evaluate(worker, box, values);
    scanner_.scan(box.shape, values, carries);
    if (values.data != out.data) copy_strided(out, values, box.shape, dtype().itemsize());
  }

  Scanner scanner_;
  std::vector<Expression> reads_;
};

class Scan final : public Algorithm {
 public:
  Scan(int axis, Fold fold) : axis_(axis), fold_(fold) {}

  [[nodiscard]] Narrowed narrow(const Node& /*node*/, const Region& needed) const override {
    Region region = needed;
    region[axis_] = {0, 1, needed[axis_].last() + 1};
    return {region, {region}};
  }

  [[nodiscard]] Recipe recipe() const override {
    return {"scan", packed(axis_, stored_name(fold_))};
  }

  [[nodiscard]] NodePtr plan(const Node& node, Plan& plan) const override {
    const Scanner scanner(node.dtype(), axis_, fold_);
    Coords block;
    std::vector<Expression> reads;
    reads.push_back(plan.compile(node.inputs().front(), &block));
    block = deepened(block, node, plan.budget());
    Coords shape = node.shape();
    shape[axis_] = ceil_div(shape[axis_], block[axis_]) - 1;
    TemporaryPtr carries;
    if (shape[axis_] != 0) {
      constexpr std::int64_t kCarriesPerBlock = 4096;
      Coords kept = block;
      kept[axis_] =
          std::min(ceil_div(kCarriesPerBlock * block[axis_], product(block)), shape[axis_]);
      carries = plan.temporary(shape, node.dtype(), kept, "carries");
      reads.push_back(plan.compile(leaf(carries)));
    }
    const auto scanned = std::make_shared<ScannedInput>(node, block, scanner, std::move(reads));
    if (carries) plan.add(std::make_unique<CarryPass>(scanner, scanned, carries));
    return leaf(scanned);
  }

 private:
  /// Blocks that span the axis need no carries, and deep ones need few.
  [[nodiscard]] Coords deepened(Coords block, const Node& node, std::int64_t budget) const {
    constexpr std::int64_t kDeep = 16;
    for (int axis = 0; axis < block.size(); ++axis) {
      block[axis] = std::min(block[axis], node.shape()[axis]);
    }
    const std::int64_t affordable =
        std::max<std::int64_t>(std::min(budget / 32, 4 * kMiB) / byte_size(block, node.dtype()), 1);
    const std::int64_t length = node.shape()[axis_];
    const bool spans = ceil_div(length, block[axis_]) <= affordable;
    const std::int64_t times =
        spans ? affordable : std::min(affordable, ceil_div(kDeep, block[axis_]));
    block[axis_] = std::min(block[axis_] * times, length);
    return block;
  }

  int axis_;
  Fold fold_;
};

}  // namespace

NodePtr scan(const NodePtr& input, int axis, Fold fold) {
  const DType dtype = input->dtype();
  if (dtype.is_timedelta() && fold == Fold::Sum) {
    return select(scan(is_not_a_time(input), axis, fold), Scalar(kNotATime).cast(dtype),
                  times_of(scan(counts_of(input), axis, fold), dtype));
  }
  if (!dtype.is_number())
    refuse_dtype(fold == Fold::Sum ? "cumulative_sum" : "cumulative_prod", dtype);
  return make_node(input->shape(), input->dtype(), std::make_shared<Scan>(axis, fold), {input});
}

}  // namespace chunkwise::internal
