#include "ops/user/user_functions.hpp"

#include "api/state.hpp"
#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "chunkwise/block_function.h"
#include "jit/kernel.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

NodePtr argument_for(const Term& term, DType parameter, std::size_t number,
                     const std::string& function) {
  if (common_type(std::array{term, Term(Scalar::zero(parameter))}) != parameter) {
    fail<TypeError>("argument {} of {} is {}, which does not fit its {}; convert it with astype",
                    number + 1, function, term.node()->dtype().name(), parameter.name());
  }
  return term.to(parameter);
}

/// `value` is the result of `code` (`place` 0) or an argument. Where its sign is not known, only
/// values that mean the same with and without one may pass.
NodePtr with_certain_sign(const NodePtr& value, const UserCode& code, std::size_t place) {
  if (!code.bitcode || !code.bitcode->exports.at(code.symbol).unknown_signs[place]) return value;
  return require(call("greater_equal", {value, 0}), value,
                 "a library's function takes or returns an integer whose top bit is set, and its "
                 "bitcode does not say whether that is a sign; compile it with -g");
}

chunkwise_block to_c(const Block& block) {
  const DType dtype = block.dtype;
  if (!dtype.is_number()) refuse_dtype("a compiled block function", dtype);
  const char kind = dtype.is_bool() ? 'b' : dtype.name().front();
  return {block.data, block.size, kind, static_cast<std::int32_t>(dtype.itemsize())};
}

/// A compiled function with its parameters.
class BoundFunction {
 public:
  explicit BoundFunction(LibraryCall origin)
      : origin_(std::make_shared<LibraryCall>(std::move(origin))),
        compiled_(get_block_function(origin_->code)) {
    for (const auto& [key, value] : origin_->params) {
      if (!value.dtype().is_real()) refuse_dtype("a block function's parameter", value.dtype());
      const Scalar typed = value.cast(value.dtype());
      params_.push_back({key.c_str(), typed.as<double>(),
                         typed.dtype().is_float() ? 0 : typed.as<std::int64_t>()});
    }
    params_.push_back({});
  }

  [[nodiscard]] const LibraryCall& origin() const { return *origin_; }

  void operator()(const Block& out, std::span<const Block> inputs, const Window& window) const {
    std::vector<chunkwise_block> blocks{to_c(out)};
    for (const Block& input : inputs) blocks.push_back(to_c(input));
    const chunkwise_window place{std::ssize(window.shape), window.start.data(), window.shape.data(),
                                 window.strides.data(), window.array_shape.data()};
    auto* function =
        reinterpret_cast<chunkwise_block_function*>(reinterpret_cast<void (*)()>(compiled_.entry));
    if (const char* error =
            function(blocks.data(), blocks.data() + 1, static_cast<std::int32_t>(inputs.size()),
                     &place, params_.data())) {
      fail<ValueError>("{} failed on the block at {}: {}", origin_->name,
                       to_string(Coords(window.start)), error);
    }
  }

 private:
  /// Shared by all copies, since `params_` points at its names.
  std::shared_ptr<const LibraryCall> origin_;
  Kernel compiled_;
  std::vector<chunkwise_param> params_;
};

}  // namespace

UserFunction internal::element_function(const std::string& name, const Signature& signature,
                                        UserCode code) {
  const Apply apply{Op::User, "", std::make_shared<const UserCode>(std::move(code))};
  return [name, signature, apply](const std::vector<Operand>& operands) {
    const std::size_t count = signature.parameters.size();
    if (operands.size() != count) {
      fail<TypeError>("{} takes {} argument{}, not {}", name, count, count == 1 ? "" : "s",
                      operands.size());
    }
    std::vector<NodePtr> inputs;
    for (std::size_t i = 0; i < count; ++i) {
      const NodePtr value = argument_for(term_of(operands[i]), signature.parameters[i], i, name);
      inputs.push_back(with_certain_sign(value, *apply.code, i + 1));
    }
    if (inputs.empty()) inputs.push_back(constant(false));  // An operation needs an input.
    const NodePtr result = apply_op(apply, signature.result, std::move(inputs));
    return result_of(with_certain_sign(result, *apply.code, 0), operands);
  };
}

BlockFunction internal::c_block_function(const std::string& name, const UserCode& code,
                                         const std::map<std::string, Scalar>& params) {
  return BoundFunction({name, code, params});
}

const LibraryCall* internal::library_call_of(const BlockFunction& function) {
  const auto* bound = function.target<BoundFunction>();
  return bound != nullptr ? &bound->origin() : nullptr;
}

UserFunction udf(const std::string& name, const Signature& signature, ElementLoop loop) {
  if (!loop) fail<ValueError>("{} has no loop", name);
  if (signature.parameters.size() > kMaxUserParameters) {
    fail<ValueError>("{} has {} parameters, and the limit is {}", name, signature.parameters.size(),
                     kMaxUserParameters);
  }
  return element_function(name, signature, {.loop = std::move(loop)});
}

}  // namespace chunkwise
