#include "jit/program.hpp"

#include <limits>

#include "base/dtypes.hpp"
#include "base/packing.hpp"
#include "graph/user_code.hpp"

namespace chunkwise::internal {

namespace {

Scalar extreme_value(DType dtype, bool highest) {
  return visit_dtype(dtype, [&]<class T>(T value) {
    using Limits = std::numeric_limits<T>;
    if constexpr (Limits::has_infinity) {
      value = highest ? Limits::infinity() : -Limits::infinity();
    } else {
      value = highest ? Limits::max() : Limits::lowest();
    }
    return Scalar::from_bytes(dtype, &value);
  });
}

}  // namespace

int Program::add(Instruction instruction) {
  instructions.push_back(std::move(instruction));
  return static_cast<int>(instructions.size()) - 1;
}

bool Program::folds() const {
  const Output::Action action = outputs.front().action;
  return action == Output::Action::Update || action == Output::Action::Merge;
}

std::vector<DType> Program::input_types() const {
  std::vector<DType> types;
  for (const Instruction& instruction : instructions) {
    if (instruction.kind == Instruction::Kind::Input) types.push_back(instruction.dtype);
  }
  return types;
}

std::vector<DType> Program::output_types() const {
  std::vector<DType> types;
  for (const Output& output : outputs) {
    if (output.action == Output::Action::Store) {
      types.push_back(instructions[output.values.front()].dtype);
    } else if (output.action == Output::Action::Finish) {
      types.push_back(output.result);
    } else {
      for (const Scalar& field : initial_state(output.fold, output.folded)) {
        types.push_back(field.dtype());
      }
    }
  }
  return types;
}

std::string Program::key() const {
  Packer key;
  key.put(instructions.size(), outputs.size());
  for (const auto& [kind, dtype, apply, arguments] : instructions) {
    key.put(kind, dtype_code(dtype), apply.op, apply.text, arguments);
    if (apply.code) key.put(apply.code->bitcode->digest, apply.code->symbol);
  }
  for (const auto& [action, values, fold, folded, result] : outputs) {
    key.put(action, values, fold, dtype_code(folded), dtype_code(result));
  }
  return key.text();
}

// jit/emit_folds.cpp says what the fields mean.
std::vector<Scalar> initial_state(Fold fold, DType folded) {
  if (folded.is_complex()) {
    if (fold == Fold::Product) return {Scalar(1).cast(float64), Scalar::zero(float64)};
    std::vector<Scalar> fields = initial_state(fold, part_type(folded));
    fields.resize(2 * fields.size(), Scalar::zero(float64));
    return fields;
  }
  const DType wide = folded.is_float() ? float64 : folded;
  const Scalar zero = Scalar(0).cast(wide);
  switch (fold) {
    case Fold::Sum:
      return std::vector(folded == float64 ? 2 : 1, zero);
    case Fold::Product:
      if (folded.is_float()) return {Scalar(1).cast(wide), zero};
      return {Scalar(1).cast(wide)};
    case Fold::NanMin:
    case Fold::NanMax:
      if (folded.is_float()) return {Scalar(std::numeric_limits<double>::quiet_NaN()).cast(folded)};
      [[fallthrough]];
    case Fold::Min:
    case Fold::Max:
      return {extreme_value(folded, fold == Fold::Min || fold == Fold::NanMin)};
    case Fold::ArgMin:
    case Fold::ArgMax:
      return {extreme_value(folded, fold == Fold::ArgMin), extreme_value(int64, true)};
    default:
      return std::vector(folded == float64 ? 5 : 4, zero);
  }
}

}  // namespace chunkwise::internal
