#include <cmath>

#include "base/dtypes.hpp"
#include "jit/emitter.hpp"

namespace chunkwise::internal {

// The fields of each fold's state:
//   a sum of float64       the sum, and the sum of its rounding errors
//   a product of floats    the mantissa, and the exponent of two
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

bool is_scaled_product(const Output& output) {
  return output.fold == Fold::Product && output.folded.is_float();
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

constexpr int kMantissaBits = 52;
constexpr int kExponentBias = 1023;

llvm::Type* words_like(llvm::IRBuilder<>& ir, Value x) {
  return x->getType()->getWithNewType(ir.getInt64Ty());
}

/// `x` as a mantissa in [1, 2) and an exponent. What is not a normal number stays the mantissa.
Values split_exponent(llvm::IRBuilder<>& ir, Value x) {
  llvm::Type* words = words_like(ir, x);
  const auto word = [&](std::uint64_t value) { return llvm::ConstantInt::get(words, value); };
  Value bits = ir.CreateBitCast(x, words);
  Value biased = ir.CreateAnd(ir.CreateLShr(bits, kMantissaBits), 0x7ff);
  Value is_normal = ir.CreateICmpULT(ir.CreateSub(biased, word(1)), word(0x7fe));
  Value exponent = ir.CreateSelect(is_normal, ir.CreateSub(biased, word(kExponentBias)), word(0));
  return {ir.CreateBitCast(ir.CreateSub(bits, ir.CreateShl(exponent, kMantissaBits)), x->getType()),
          ir.CreateSIToFP(ir.CreateTrunc(exponent, words->getWithNewBitWidth(32)), x->getType())};
}

/// Lanes and blocks each see only some of the factors, so with plain products one could overflow
/// while another vanishes, where the whole does neither.
Values multiply_scaled(llvm::IRBuilder<>& ir, const Values& a, const Values& b) {
  const Values product = split_exponent(ir, ir.CreateFMul(a[0], b[0]));
  return {product[0], ir.CreateFAdd(ir.CreateFAdd(a[1], b[1]), product[1])};
}

/// Moves `x` toward 1, so that it neither overflows nor loses bits when multiplied by a mantissa.
Values as_factor(llvm::IRBuilder<>& ir, Value x) {
  constexpr int kStep = 64;
  Value is_small =
      ir.CreateFCmpOLT(ir.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, x), Emitter::real(x, 1));
  const auto either = [&](double small, double large) {
    return ir.CreateSelect(is_small, Emitter::real(x, small), Emitter::real(x, large));
  };
  return {ir.CreateFMul(x, either(std::ldexp(1, kStep), std::ldexp(1, -kStep))),
          either(-kStep, kStep)};
}

Value join_exponent(llvm::IRBuilder<>& ir, const Values& state) {
  llvm::Type* words = words_like(ir, state[0]);
  // Two steps reach from the least denormal to infinity, and only the second rounds.
  Value limit = Emitter::real(state[1], 2 * (kExponentBias - 1));
  Value exponent = ir.CreateFPToSI(
      ir.CreateMaxNum(ir.CreateMinNum(state[1], limit), ir.CreateFNeg(limit)), words);
  Value half = ir.CreateAShr(exponent, 1);
  Value result = state[0];
  for (Value step : {half, ir.CreateSub(exponent, half)}) {
    Value biased = ir.CreateAdd(step, llvm::ConstantInt::get(words, kExponentBias));
    result = ir.CreateFMul(
        result, ir.CreateBitCast(ir.CreateShl(biased, kMantissaBits), result->getType()));
  }
  return result;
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
  // If the values are finite, as their sum shows, squares that are not have overflowed.
  const auto is_finite = [&](Value x) { return ir.CreateNot(e.is_nan(ir.CreateFSub(x, x))); };
  Value has_values = ir.CreateAnd(is_finite(state[kSum]), ir.CreateFCmpOGT(state[kCount], zero));
  squares = ir.CreateSelect(ir.CreateAnd(has_values, ir.CreateNot(is_finite(squares))),
                            llvm::ConstantFP::getInfinity(zero->getType()), squares);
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
  return fold_merge(output, state, is_scaled_product(output) ? as_factor(ir, x) : Values{x});
}

Values Emitter::fold_merge(const Output& output, const Values& a, const Values& b) const {
  if (output.folded.is_complex()) return merge_complex(*this, output, a, b);
  if (is_position(output)) return better_of(*this, output, a, b);
  if (is_variance(output)) return merge_moments(*this, a, b);
  if (is_compensated_sum(output)) return add_exactly(ir, a[0], ir.CreateFAdd(a[1], b[1]), b[0]);
  if (is_scaled_product(output)) return multiply_scaled(ir, a, b);
  const DType dtype = accumulator_type(output);
  return {apply({combining_op(output.fold)}, dtype, dtype, {a[0], b[0]})};
}

bool Emitter::fold_resumes(const Output& output) {
  return output.action == Output::Action::Update && is_variance(output) && output.folded != float64;
}

Value Emitter::fold_is_due(const Values& before, const Values& after) const {
  // A merge moves the shift to the mean, so that a stray first value does no lasting harm.
  constexpr double kValuesPerMerge = 256;
  const auto merges = [&](Value count) {
    return ir.CreateUnaryIntrinsic(llvm::Intrinsic::floor,
                                   ir.CreateFMul(count, real(count, 1 / kValuesPerMerge)));
  };
  return ir.CreateFCmpONE(merges(before[kCount]), merges(after[kCount]));
}

Value Emitter::fold_finish(const Output& output, const Values& state, Value parameter) const {
  if (output.folded.is_complex()) {
    const Values parts = for_both_parts([&](Op which) {
      if (output.fold == Fold::Product) {
        return Values{cast(part_of(state, which)[0], float64, part_type(output.result))};
      }
      return Values{fold_finish(of_parts(output), part_of(state, which), parameter)};
    });
    return pair(parts[0], parts[1]);
  }
  if (is_position(output)) return state[1];
  Value result = state[0];
  if (is_variance(output)) result = finish_variance(*this, output, state, parameter);
  if (is_scaled_product(output)) result = join_exponent(ir, state);
  if (is_compensated_sum(output)) result = corrected(*this, state[0], state[1]);
  if (output.fold == Fold::Sum && output.folded.is_float()) {
    result = ir.CreateFDiv(result, parameter);
  }
  return cast(result, accumulator_type(output), output.result);
}

}  // namespace chunkwise::internal
