#include "base/dtypes.hpp"
#include "jit/emitter.hpp"

namespace chunkwise::internal {

// The fields of each fold's state:
//   a sum of float64       the sum, and the sum of its rounding errors
//   ArgMin and ArgMax      the best value, and its position
//   a variance             a shift near the mean, the count, the sum of the shifted values and that
//                          of their squares; for float64 also the latter's rounding errors
//   of complex numbers     those of the real part, and then those of the imaginary part
//   all others             the result so far
namespace {

enum Moment : std::uint8_t { kShift, kCount, kSum, kSquares, kSquaresError };

bool is_variance(const Output& output) {
  return output.fold == Fold::Variance || output.fold == Fold::NanVariance;
}

bool is_position(const Output& output) {
  return output.fold == Fold::ArgMin || output.fold == Fold::ArgMax;
}

bool is_compensated_sum(const Output& output) {
  return output.fold == Fold::Sum && output.folded == float64;
}

DType accumulator_type(const Output& output) {
  return initial_state(output.fold, output.folded).front().dtype();
}

Op combining_op(Fold fold) {
  // clang-format off
  switch (fold) {
    case Fold::Sum: return Op::Add;
    case Fold::Product: return Op::Multiply;
    case Fold::Min: return Op::Min;
    case Fold::Max: return Op::Max;
    case Fold::NanMin: return Op::NanMin;
    default: return Op::NanMax;
  }
  // clang-format on
}

/// Knuth's two-sum: adds `x` to `sum`, and what that rounds away to `error`.
Values add_exactly(llvm::IRBuilder<>& ir, Value sum, Value error, Value x) {
  Value next = ir.CreateFAdd(sum, x);
  Value from_x = ir.CreateFSub(next, sum);
  Value lost =
      ir.CreateFAdd(ir.CreateFSub(sum, ir.CreateFSub(next, from_x)), ir.CreateFSub(x, from_x));
  return {next, ir.CreateFAdd(error, lost)};
}

/// An infinite sum makes its error NaN.
Value corrected(const Emitter& e, Value sum, Value error) {
  return e.ir.CreateSelect(e.is_nan(error), sum, e.ir.CreateFAdd(sum, error));
}

Values better_of(const Emitter& e, const Output& output, const Values& a, const Values& b) {
  llvm::IRBuilder<>& ir = e.ir;
  const Op beats = output.fold == Fold::ArgMin ? Op::Less : Op::Greater;
  Value wins = e.apply({beats}, output.folded, bool_, {b[0], a[0]});
  Value ties = e.apply({Op::Equal}, output.folded, bool_, {b[0], a[0]});
  if (output.folded.is_float()) {
    // NaN beats every number, and ties with NaN.
    wins = ir.CreateOr(wins, ir.CreateAnd(e.is_nan(b[0]), ir.CreateNot(e.is_nan(a[0]))));
    ties = ir.CreateOr(ties, e.is_nan(b[0]));
  }
  Value take = ir.CreateOr(wins, ir.CreateAnd(ties, ir.CreateICmpSLT(b[1], a[1])));
  return {ir.CreateSelect(take, b[0], a[0]), ir.CreateSelect(take, b[1], a[1])};
}

/// The first value is the shift, which keeps a large mean from cancelling the variance.
Values update_moments(const Emitter& e, const Output& output, const Values& state, Value x) {
  llvm::IRBuilder<>& ir = e.ir;
  Values next = state;
  next[kShift] =
      ir.CreateSelect(ir.CreateFCmpOEQ(state[kCount], Emitter::real(x, 0)), x, state[kShift]);
  Value shifted = ir.CreateFSub(x, next[kShift]);
  next[kCount] = ir.CreateFAdd(state[kCount], Emitter::real(x, 1));
  next[kSum] = ir.CreateFAdd(state[kSum], shifted);
  next[kSquares] = ir.CreateFAdd(state[kSquares], ir.CreateFMul(shifted, shifted));
  if (output.fold == Fold::NanVariance) {
    for (const Moment field : {kShift, kCount, kSum, kSquares}) {
      next[field] = ir.CreateSelect(e.is_nan(x), state[field], next[field]);
    }
  }
  return next;
}

/// Moves both states to a shift at their joint mean, and adds them.
Values merge_moments(const Emitter& e, const Values& a, const Values& b) {
  llvm::IRBuilder<>& ir = e.ir;
  Value zero = Emitter::real(a[kCount], 0);
  // An empty state takes the other's shift, so that its distance from the mean stays finite.
  Value a_shift = ir.CreateSelect(ir.CreateFCmpOEQ(a[kCount], zero), b[kShift], a[kShift]);
  Value b_shift = ir.CreateSelect(ir.CreateFCmpOEQ(b[kCount], zero), a_shift, b[kShift]);
  Value count = ir.CreateFAdd(a[kCount], b[kCount]);
  Value excess = ir.CreateFAdd(ir.CreateFAdd(a[kSum], b[kSum]),
                               ir.CreateFMul(b[kCount], ir.CreateFSub(b_shift, a_shift)));
  Value divisor = ir.CreateSelect(ir.CreateFCmpOEQ(count, zero), Emitter::real(zero, 1), count);
  Value shift = ir.CreateFAdd(a_shift, ir.CreateFDiv(excess, divisor));

  const auto move = [&](const Values& state, Value own_shift) {
    Value distance = ir.CreateFSub(own_shift, shift);
    Value sum = ir.CreateFAdd(state[kSum], ir.CreateFMul(state[kCount], distance));
    return std::pair(sum, ir.CreateFMul(distance, ir.CreateFAdd(state[kSum], sum)));
  };
  const auto [a_sum, a_gain] = move(a, a_shift);
  const auto [b_sum, b_gain] = move(b, b_shift);
  Value gain = ir.CreateFAdd(ir.CreateFAdd(b[kSquares], b_gain), a_gain);
  Values merged{shift, count, ir.CreateFAdd(a_sum, b_sum)};
  const Values squares =
      a.size() > kSquaresError
          ? add_exactly(ir, a[kSquares], ir.CreateFAdd(a[kSquaresError], b[kSquaresError]), gain)
          : Values{ir.CreateFAdd(a[kSquares], gain)};
  merged.insert(merged.end(), squares.begin(), squares.end());
  return merged;
}

Value finish_variance(const Emitter& e, const Output& output, const Values& state,
                      Value correction) {
  llvm::IRBuilder<>& ir = e.ir;
  Value zero = Emitter::real(correction, 0);
  Value squares = state[kSquares];
  if (state.size() > kSquaresError) squares = corrected(e, squares, state[kSquaresError]);
  squares =
      ir.CreateFSub(squares, ir.CreateFMul(state[kSum], ir.CreateFDiv(state[kSum], state[kCount])));
  squares = ir.CreateSelect(ir.CreateFCmpOLT(squares, zero), zero, squares);
  Value freedom = ir.CreateFSub(state[kCount], correction);
  // With no freedom left NumPy's var divides by zero, and its nanvar gives NaN.
  Value none = output.fold == Fold::Variance ? zero : llvm::ConstantFP::getQNaN(zero->getType());
  return ir.CreateFDiv(squares, ir.CreateSelect(ir.CreateFCmpOGT(freedom, zero), freedom, none));
}

Output of_parts(Output output) {
  output.folded = part_type(output.folded);
  output.result = part_type(output.result);
  return output;
}

Values part_of(const Values& state, Op which) {
  const auto middle = state.begin() + std::ssize(state) / 2;
  return which == Op::Real ? Values(state.begin(), middle) : Values(middle, state.end());
}

/// Joins the fields that `step` gives for each of the two parts.
template <class Step>
Values for_both_parts(Step step) {
  Values fields = step(Op::Real);
  for (Value field : step(Op::Imag)) fields.push_back(field);
  return fields;
}

Values update_complex(const Emitter& e, const Output& output, const Values& state, Value z) {
  if (output.fold == Fold::Sum) {
    return for_both_parts([&](Op which) {
      return e.fold_update(of_parts(output), part_of(state, which), {e.part(z, which)});
    });
  }
  return e.fold_merge(output, state, for_both_parts([&](Op which) {
                        return Values{e.cast(e.part(z, which), part_type(output.folded), float64)};
                      }));
}

Values merge_complex(const Emitter& e, const Output& output, const Values& a, const Values& b) {
  if (output.fold == Fold::Sum) {
    return for_both_parts([&](Op which) {
      return e.fold_merge(of_parts(output), part_of(a, which), part_of(b, which));
    });
  }
  llvm::IRBuilder<>& ir = e.ir;
  const auto times = [&](int i, int k) { return ir.CreateFMul(a[i], b[k]); };
  return {ir.CreateFSub(times(0, 0), times(1, 1)), ir.CreateFAdd(times(0, 1), times(1, 0))};
}

}  // namespace

Values Emitter::fold_update(const Output& output, const Values& state, const Values& values) const {
  if (output.folded.is_complex()) return update_complex(*this, output, state, values.front());
  if (is_position(output)) return better_of(*this, output, state, values);
  Value x = cast(values.front(), output.folded, accumulator_type(output));
  if (is_variance(output)) return update_moments(*this, output, state, x);
  if (is_compensated_sum(output)) return add_exactly(ir, state[0], state[1], x);
  return fold_merge(output, state, {x});
}

Values Emitter::fold_merge(const Output& output, const Values& a, const Values& b) const {
  if (output.folded.is_complex()) return merge_complex(*this, output, a, b);
  if (is_position(output)) return better_of(*this, output, a, b);
  if (is_variance(output)) return merge_moments(*this, a, b);
  if (is_compensated_sum(output)) return add_exactly(ir, a[0], ir.CreateFAdd(a[1], b[1]), b[0]);
  const DType dtype = accumulator_type(output);
  return {apply({combining_op(output.fold)}, dtype, dtype, {a[0], b[0]})};
}

Value Emitter::fold_finish(const Output& output, const Values& state, Value parameter) const {
  if (output.folded.is_complex()) {
    const Values parts = for_both_parts([&](Op which) {
      return Values{fold_finish(of_parts(output), part_of(state, which), parameter)};
    });
    return pair(parts[0], parts[1]);
  }
  if (is_position(output)) return state[1];
  Value result = state[0];
  if (is_variance(output)) result = finish_variance(*this, output, state, parameter);
  if (is_compensated_sum(output)) result = corrected(*this, state[0], state[1]);
  if (output.fold == Fold::Sum && output.folded.is_float()) {
    result = ir.CreateFDiv(result, parameter);
  }
  return cast(result, accumulator_type(output), output.result);
}

}  // namespace chunkwise::internal
