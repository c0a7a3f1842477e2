#pragma once

#include <any>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "chunkwise/array.hpp"
#include "chunkwise/error.hpp"

#pragma GCC visibility push(default)
namespace chunkwise {

namespace internal {
struct LibraryContents;
}  // namespace internal

// Your own functions. They run when a result is evaluated, on several threads at once, and may be
// called more than once for the same values. What they throw stops the pass and reaches the caller.

/// The types of a scalar function, which has at most 32 parameters.
struct Signature {
  std::vector<DType> parameters;
  DType result;
};

/// Makes a lazy array of its operands.
using UserFunction = std::function<Array(const std::vector<Operand>& operands)>;

/// Computes `count` results. Each of `inputs` and `output` points at that many adjacent values.
using ElementLoop =
    std::function<void(std::int64_t count, const void* const* inputs, void* output)>;

/// An element-wise function. Its operands broadcast, and must convert to the parameters' types
/// without loss, as by NumPy's "safe" rule. `name` is for error messages.
UserFunction udf(const std::string& name, const Signature& signature, ElementLoop loop);

namespace internal {

template <class Function, class Result, class... Parameters, std::size_t... I>
UserFunction make_udf(const std::string& name, const Function& function,
                      const std::function<Result(Parameters...)>& /*type*/,
                      std::index_sequence<I...> /*numbers*/) {
  return udf(name, {{DType::of<std::decay_t<Parameters>>()...}, DType::of<Result>()},
             [function](std::int64_t count, const void* const* inputs, void* output) {
               [&](const auto*... values) {
                 auto* results = static_cast<Result*>(output);
                 for (std::int64_t i = 0; i < count; ++i) results[i] = function(values[i]...);
               }(static_cast<const std::decay_t<Parameters>*>(inputs[I])...);
             });
}

template <class Result, class... Parameters>
std::index_sequence_for<Parameters...> parameter_numbers(std::function<Result(Parameters...)>);

}  // namespace internal

/// The same from a function of numbers, such as `[](float x, int n) { return x * n; }`.
template <class Function>
UserFunction udf(const std::string& name, Function function) {
  const std::function typed(function);
  return internal::make_udf(name, function, typed, decltype(internal::parameter_numbers(typed)){});
}

/// The values of one block, dense and in C order. They are valid until the call returns.
struct Block {
  void* data;
  DType dtype;
  std::int64_t size;

  /// Throws TypeError if `T` is not the block's type.
  template <class T>
  [[nodiscard]] std::span<T> values() const {
    const DType wanted = DType::of<std::remove_const_t<T>>();
    if (wanted != dtype) {
      throw TypeError("the block holds " + dtype.name() + ", not " + wanted.name());
    }
    return {static_cast<T*>(data), static_cast<std::size_t>(size)};
  }
};

/// Fills `out`, which starts as zeros. All blocks have the window's shape, which includes the halo,
/// so its start may be negative. Its strides are those of `out`.
using BlockFunction =
    std::function<void(const Block& out, std::span<const Block> inputs, const Window& window)>;

struct MapBlocksOptions {
  /// By default, the common type of the operands.
  std::optional<DType> dtype{};
  /// These two have one entry for all axes, or one for each. A boundary is a mode of `pad`, or
  /// "none" for blocks that end at the edge.
  Shape halo{0};
  std::vector<std::string> boundary{"symmetric"};
  /// Without the halo. By default, those of the first operand that has blocks, or several of them
  /// if the halo would add much to one.
  std::optional<Shape> block_shape{};
};

/// The lazy array of `function` on each block of the operands, which broadcast. Blocks are grown by
/// the halo on both sides, and the result is trimmed of it.
Array map_blocks(BlockFunction function, const std::vector<Array>& operands,
                 const MapBlocksOptions& options = {});

/// What the set-up functions of a generator returned for the block that is being filled.
struct GeneratorState {
  std::any chunk;
  std::any block;
};

struct GenerateOptions {
  std::optional<Shape> chunk_shape{};
  std::optional<Shape> block_shape{};

  /// With either of the first two, one thread fills all blocks of a chunk in C order, so its state
  /// needs no lock. What was set up is torn down after an exception too.
  std::function<std::any(const Window& chunk)> set_up_chunk{};
  std::function<void(const Window& chunk, GeneratorState& state)> tear_down_chunk{};
  std::function<std::any(const Window& block, GeneratorState& state)> set_up_block{};
  std::function<void(const Window& block, GeneratorState& state)> tear_down_block{};
};

using BlockGenerator =
    std::function<void(const Block& out, const Window& window, GeneratorState& state)>;

/// The lazy array whose blocks `fill` writes. `out` starts as zeros, and is cut at the array's
/// edge.
Array generate(BlockGenerator fill, const Shape& shape, DType dtype,
               const GenerateOptions& options = {});
Array generate(std::function<void(const Block& out, const Window& window)> fill, const Shape& shape,
               DType dtype, const GenerateOptions& options = {});
/// `fill` gets no inputs.
Array generate(BlockFunction fill, const Shape& shape, DType dtype,
               const GenerateOptions& options = {});

/// Named functions, which strings call as `library.function(...)`. Immutable: replacing or removing
/// a library changes neither this handle nor the arrays that were made with it.
class Library {
 public:
  [[nodiscard]] const std::string& name() const;
  /// Both in alphabetical order.
  [[nodiscard]] std::vector<std::string> functions() const;
  [[nodiscard]] std::vector<std::string> block_functions() const;

  // These throw KeyError for an unknown function, and TypeError for one of another kind.

  /// Empty for a function that was registered, since it may take several types.
  [[nodiscard]] std::optional<Signature> signature(const std::string& function) const;
  [[nodiscard]] Array call(const std::string& function, const std::vector<Operand>& operands) const;
  /// A function of the type in block_function.h, for `map_blocks` or `generate`.
  [[nodiscard]] BlockFunction block_function(
      const std::string& function, const std::map<std::string, Scalar>& params = {}) const;

 private:
  friend struct internal::LibraryContents;
  explicit Library(std::shared_ptr<const internal::LibraryContents> contents);

  std::shared_ptr<const internal::LibraryContents> contents_;
};

// The registry belongs to the process, and is thread-safe. Names are identifiers.

/// Registers the functions of a file of LLVM bitcode or text IR, in place of any library of that
/// name. Runs none of them. Throws ValueError if the module is invalid or cannot run here.
Library load_library(const std::string& name, const std::string& path);
/// Adds a function to a library, which is made if it is absent, or replaces the one of that name.
Library register_function(const std::string& library, const std::string& name,
                          UserFunction function);
/// Throws KeyError if there is no such library.
void unregister(const std::string& library);
std::vector<Library> libraries();

}  // namespace chunkwise
#pragma GCC visibility pop
