#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "chunkwise/dtype.hpp"
#include "chunkwise/layout.hpp"
#include "chunkwise/scalar.hpp"

#pragma GCC visibility push(default)
namespace chunkwise {

namespace internal {
class ArrayState;
}  // namespace internal

class Array;
class Operand;
class Index;

/// One name for each axis; an empty name leaves the axis unnamed. No names at all is an empty list.
using Dims = std::vector<std::string>;

/// What stands between the brackets of `a[...]`.
using Key = std::vector<Index>;

/// Where a block lies in its array.
struct Window {
  Shape start;
  Shape shape;
  Shape strides;  ///< Of the block's buffer, in bytes.
  Shape array_shape;
};

struct SaveOptions {
  /// Puts the array under this name into a group at the path, which is made if it is absent.
  std::string name{};
  std::optional<Dims> dims{};
  /// The JSON text of an object. Replaces the array's own attributes.
  std::optional<std::string> attrs{};
  /// "zarr3" (the default), "zarr2", "nczarr", "netcdf", "b2nd" or "npy". The suffixes .nc, .b2nd,
  /// .npy and .zip choose too.
  std::string format{};
  bool overwrite = false;

  // As in Layout.
  std::optional<Shape> chunk_shape{};
  std::optional<Shape> block_shape{};
  std::string codec{};
  std::optional<Favor> favor{};
  std::optional<int> keep_bits{};

  /// In place of `chunk_shape`, for a rectilinear grid in Zarr v3: the sizes of the chunks along
  /// each axis. A single size repeats.
  std::vector<Shape> chunk_sizes{};
};

/// A stored array, a view or a lazy expression. Copies of a handle name the same array.
/// Any number of threads may use one array at once.
class Array {
 public:
  Array(const Array&) = default;
  Array(Array&&) noexcept = default;
  ~Array() = default;
  /// Makes this handle name another array, and writes no values. So `a[key] = x` does not compile:
  /// write `a.assign(key, x)`.
  Array& operator=(const Array&) & = default;
  Array& operator=(Array&&) & noexcept = default;

  [[nodiscard]] Shape shape() const;
  [[nodiscard]] DType dtype() const;
  [[nodiscard]] int ndim() const;
  [[nodiscard]] std::int64_t size() const;
  [[nodiscard]] std::int64_t nbytes() const;

  // These describe the blocks that hold the array, and are empty for views and expressions.
  [[nodiscard]] std::optional<std::int64_t> nbytes_stored() const;
  [[nodiscard]] std::optional<Shape> chunk_shape() const;
  [[nodiscard]] std::optional<Shape> block_shape() const;
  [[nodiscard]] std::optional<std::string> codec() const;
  [[nodiscard]] std::optional<Scalar> fill_value() const;

  [[nodiscard]] Dims dims() const;
  /// The JSON text of an object, in which NaN and Infinity may stand bare.
  [[nodiscard]] std::string attrs() const;
  /// Both are written through if the array is stored, which needs mode "r+".
  void set_dims(const Dims& dims);
  /// Wherever attributes are given, the member "_chunkwise_dtypes" may name the dtypes of others,
  /// for formats that keep them: {"scale_factor": "float32"}. It is no attribute itself.
  void set_attrs(const std::string& json);

  /// A view for a basic index, and an independent lazy value for index arrays and masks.
  [[nodiscard]] Array operator[](const Key& key) const;
  /// Like `operator[]`, but each index array or mask selects on its own axis.
  [[nodiscard]] Array oindex(const Key& key) const;
  [[nodiscard]] Array astype(DType dtype) const;

  /// Evaluates into `nbytes()` of plain memory, in C order. If another thread may resize the array,
  /// ask both of `astype(dtype())`, whose shape is fixed.
  void read_into(void* destination) const;
  /// The one element. Throws ValueError if there are more or none.
  [[nodiscard]] Scalar item() const;
  template <class T>
  [[nodiscard]] T item() const {
    return item().as<T>();
  }
  /// All elements as `T`, in C order.
  template <class T>
    requires(!std::is_same_v<T, bool>)
  [[nodiscard]] std::vector<T> to_vector() const {
    // An independent value, which no other thread can resize.
    const Array fixed = astype(DType::of<T>());
    std::vector<T> values(static_cast<std::size_t>(fixed.size()));
    fixed.read_into(values.data());
    return values;
  }
  /// All elements as `Scalar::to_string` gives them, in C order.
  [[nodiscard]] std::vector<std::string> to_strings() const;
  /// Evaluates into a compressed array in memory.
  [[nodiscard]] Array compute(const Layout& layout = {}) const;
  /// Evaluates into storage, where the result appears whole or not at all. Returns it, writable.
  Array save(const std::string& path, const SaveOptions& options = {}) const;  // NOLINT(*nodiscard)
  /// The passes that evaluating would run, the bytes each reads and the memory it needs.
  [[nodiscard]] std::string explain() const;

  // Changes in place. Bad arguments throw before anything changes.
  void assign(const Key& key, const Operand& value);
  void assign_oindex(const Key& key, const Operand& value);
  /// `a += x` for `function` "add": a write, unless this is an expression, which stays lazy.
  void update(const std::string& function, const Operand& value);
  /// Elements keep their indices; new ones have the fill value.
  void resize(const Shape& shape);
  void append(const Operand& values, int axis = 0);
  void insert(const Index& before, const Operand& values, int axis = 0);
  /// Python's `delete`.
  void erase(const Index& which, int axis = 0);

  /// Calls `visit` on the calling thread for each block, with its values in C order.
  void for_each_block(const std::function<void(const Window&, const void*)>& visit) const;
  /// The same, but what `change` leaves in the buffer is written to the array.
  void update_blocks(const std::function<void(const Window&, void*)>& change);
  /// The windows that those two visit, in order.
  [[nodiscard]] std::int64_t block_count() const;
  [[nodiscard]] Window block_window(std::int64_t number) const;

 private:
  friend class internal::ArrayState;
  explicit Array(std::shared_ptr<internal::ArrayState> state);

  std::shared_ptr<internal::ArrayState> state_;
};

/// An array or a number, wherever either will do.
class Operand {
 public:
  Operand(Array array) : value_(std::move(array)) {}
  Operand(Scalar scalar) : value_(std::move(scalar)) {}
  template <class T>
    requires(std::is_arithmetic_v<T> || ComplexElement<T>)
  Operand(T number) : value_(Scalar(number)) {}

  /// Exactly one of the two is not null.
  [[nodiscard]] const Array* array() const { return std::get_if<Array>(&value_); }
  [[nodiscard]] const Scalar* scalar() const { return std::get_if<Scalar>(&value_); }

 private:
  std::variant<Scalar, Array> value_;
};

/// Python's `start:stop:step`.
struct Slice {
  std::optional<std::int64_t> start{};
  std::optional<std::int64_t> stop{};
  std::int64_t step = 1;
};

struct Ellipsis {};
struct NewAxis {};
inline constexpr Ellipsis ellipsis{};
inline constexpr NewAxis newaxis{};

/// One item of a key. An array is an index array if it holds integers, and a mask if bools.
class Index {
 public:
  using Value = std::variant<std::int64_t, Slice, Ellipsis, NewAxis, Array>;

  template <class T>
    requires(std::is_integral_v<T> && !std::is_same_v<T, bool>)
  Index(T position) : value_(static_cast<std::int64_t>(position)) {}
  Index(Slice slice) : value_(slice) {}
  Index(Ellipsis item) : value_(item) {}
  Index(NewAxis item) : value_(item) {}
  Index(Array array) : value_(std::move(array)) {}

  [[nodiscard]] const Value& value() const { return value_; }

 private:
  Value value_;
};

/// Evaluates several arrays into memory, sharing their reads.
std::vector<Array> compute(const std::vector<Array>& arrays, const Layout& layout = {});

}  // namespace chunkwise
#pragma GCC visibility pop
