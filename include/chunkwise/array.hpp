#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "chunkwise/axes.hpp"
#include "chunkwise/dtype.hpp"
#include "chunkwise/layout.hpp"
#include "chunkwise/scalar.hpp"

#pragma GCC visibility push(default)
namespace chunkwise {

namespace internal {
class ArrayState;
struct Subscript;
}  // namespace internal

class Array;
class Operand;
class Index;
struct ReduceOptions;

/// The C++ type of an element.
template <class T>
concept Element = requires { DType::of<T>(); };

/// A `std::span` of elements, or what makes one, such as a `std::vector` or a `std::array`.
template <class Range>
concept ElementSpan = requires(Range&& range) {
  requires Element<typename decltype(std::span(std::forward<Range>(range)))::value_type>;
};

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
/// Any number of threads may use one array at once. As with `std::span`, a const handle does not
/// make the values const.
class Array {
 public:
  /// A null handle, as is one that was moved from. Any use but assigning to it throws ValueError.
  Array() noexcept;
  Array(const Array& other) noexcept;
  Array(Array&& other) noexcept;
  ~Array();
  /// `a = b` makes the handle `a` name another array, and writes no values.
  Array& operator=(const Array& other) & noexcept;
  Array& operator=(Array&& other) & noexcept;
  /// `a[key] = x` writes to `a`, and so does an assignment to any other view that has no name.
  /// Throws ValueError for an index into a temporary array, as in `(a + b)[0] = 1`.
  void operator=(const Operand& value) &&;

  [[nodiscard]] bool is_null() const { return state_ == nullptr; }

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
  [[nodiscard]] Array operator[](const Key& key) const&;
  [[nodiscard]] Array operator[](const Key& key) &&;
  // `a[i]` is `a[{i}]`, and `a(i, j)` is `a[{i, j}]`.
  // clang-format off
  template <std::convertible_to<Index> Item> [[nodiscard]] Array operator[](const Item& item) const& { return (*this)(item); }
  template <std::convertible_to<Index> Item> [[nodiscard]] Array operator[](const Item& item) && { return std::move(*this)(item); }
  template <std::convertible_to<Index>... Items> [[nodiscard]] Array operator()(const Items&... items) const&;
  template <std::convertible_to<Index>... Items> [[nodiscard]] Array operator()(const Items&... items) &&;
  // clang-format on
  /// Like `operator[]`, but each index array or mask selects on its own axis.
  [[nodiscard]] Array oindex(const Key& key) const;
  [[nodiscard]] Array astype(DType dtype) const;

  // NumPy's methods. Each is lazy, and does what the function of its name does.
  // clang-format off
  [[nodiscard]] Array sum(const ReduceOptions& options) const { return reduced("sum", options); }
  [[nodiscard]] Array prod(const ReduceOptions& options) const { return reduced("prod", options); }
  [[nodiscard]] Array min(const ReduceOptions& options) const { return reduced("min", options); }
  [[nodiscard]] Array max(const ReduceOptions& options) const { return reduced("max", options); }
  [[nodiscard]] Array mean(const ReduceOptions& options) const { return reduced("mean", options); }
  [[nodiscard]] Array var(const ReduceOptions& options) const { return reduced("var", options); }
  [[nodiscard]] Array std(const ReduceOptions& options) const { return reduced("std", options); }
  [[nodiscard]] Array argmin(const ReduceOptions& options) const { return reduced("argmin", options); }
  [[nodiscard]] Array argmax(const ReduceOptions& options) const { return reduced("argmax", options); }
  [[nodiscard]] Array any(const ReduceOptions& options) const { return reduced("any", options); }
  [[nodiscard]] Array all(const ReduceOptions& options) const { return reduced("all", options); }
  // These are templates so that the options above go first. GCC 12 takes `{.correction = 1}` for
  // a list of axes too.
  template <class = void> [[nodiscard]] Array sum(const Axes& axis = {}) const { return reduced("sum", axis); }
  template <class = void> [[nodiscard]] Array prod(const Axes& axis = {}) const { return reduced("prod", axis); }
  template <class = void> [[nodiscard]] Array min(const Axes& axis = {}) const { return reduced("min", axis); }
  template <class = void> [[nodiscard]] Array max(const Axes& axis = {}) const { return reduced("max", axis); }
  template <class = void> [[nodiscard]] Array mean(const Axes& axis = {}) const { return reduced("mean", axis); }
  template <class = void> [[nodiscard]] Array var(const Axes& axis = {}) const { return reduced("var", axis); }
  template <class = void> [[nodiscard]] Array std(const Axes& axis = {}) const { return reduced("std", axis); }
  template <class = void> [[nodiscard]] Array argmin(const Axes& axis = {}) const { return reduced("argmin", axis); }
  template <class = void> [[nodiscard]] Array argmax(const Axes& axis = {}) const { return reduced("argmax", axis); }
  template <class = void> [[nodiscard]] Array any(const Axes& axis = {}) const { return reduced("any", axis); }
  template <class = void> [[nodiscard]] Array all(const Axes& axis = {}) const { return reduced("all", axis); }
  // clang-format on
  [[nodiscard]] Array cumsum(std::optional<int> axis = {}) const;
  [[nodiscard]] Array cumprod(std::optional<int> axis = {}) const;
  [[nodiscard]] Array argsort(std::optional<int> axis = -1) const;
  [[nodiscard]] Array clip(const std::optional<Operand>& least,
                           const std::optional<Operand>& greatest) const;
  [[nodiscard]] Array round(int decimals = 0) const;
  [[nodiscard]] Array conj() const;
  [[nodiscard]] Array dot(const Array& other) const;
  [[nodiscard]] Array take(const Array& indices, std::optional<int> axis = {}) const;
  [[nodiscard]] Array repeat(const Operand& repeats, std::optional<int> axis = {}) const;
  /// Like `ravel`, but an independent value.
  [[nodiscard]] Array flatten() const;
  // These give views, and leave this array as it is.
  [[nodiscard]] Array reshape(const Shape& shape) const;
  template <std::integral... Extents>
  [[nodiscard]] Array reshape(Extents... extents) const {
    return reshape(Shape{static_cast<std::int64_t>(extents)...});
  }
  [[nodiscard]] Array transpose(const Axes& axes = {}) const;
  [[nodiscard]] Array swapaxes(int first, int second) const;
  [[nodiscard]] Array squeeze(const Axes& axis = {}) const;
  [[nodiscard]] Array ravel() const;

  /// Evaluates into `destination`, in C order. Throws ValueError unless that has `size()` elements,
  /// and TypeError if they are of a lower kind than the array's, as integers are for floats.
  template <ElementSpan Range>
    requires(!std::is_array_v<std::remove_reference_t<Range>>)
  void read_into(Range&& destination) const {
    const std::span values(destination);
    read_checked(values.data(), values.size(), DType::of<typename decltype(values)::value_type>());
  }
  /// The same for the bytes of any dtype. Throws ValueError unless there is room for `nbytes()`,
  /// and no more.
  void read_into(std::span<std::byte> destination) const;
  /// The same with no check. If another thread may resize the array, ask both `nbytes()` and this
  /// of `astype(dtype())`, whose shape is fixed.
  void read_into(void* destination) const;
  /// The one element. Throws ValueError if there are more or none.
  [[nodiscard]] Scalar item() const;
  template <class T>
  [[nodiscard]] T item() const {
    return item().as<T>();
  }
  /// `double(a(0, 1))` and `if (a.max() > 0)` evaluate the one element, as `item` does.
  template <Element T>
  explicit operator T() const {
    return item<T>();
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
  /// Evaluates into an array in memory, which no later write to this one reaches.
  [[nodiscard]] Array copy() const;
  /// Evaluates into storage, where the result appears whole or not at all. Returns it, writable.
  Array save(const std::string& path, const SaveOptions& options = {}) const;  // NOLINT(*nodiscard)
  /// The passes that evaluating would run, the bytes each reads and the memory it needs.
  [[nodiscard]] std::string explain() const;

  // Changes in place. Bad arguments throw before anything changes.
  void assign(const Key& key, const Operand& value);
  void assign_oindex(const Key& key, const Operand& value);
  /// `a += x` for `function` "add": a write, unless this is an expression, which stays lazy.
  void update(const std::string& function, const Operand& value) &;
  /// `a[key] += x`, which reaches `a` as `a[key] = x` does.
  void update(const std::string& function, const Operand& value) &&;
  void fill(const Operand& value) &;
  void fill(const Operand& value) &&;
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
  Array(std::shared_ptr<internal::ArrayState> state, internal::Subscript&& subscript);

  /// Throws ValueError for a null handle.
  [[nodiscard]] internal::ArrayState& state() const;
  [[nodiscard]] Array reduced(std::string_view name, const Axes& axis) const;
  [[nodiscard]] Array reduced(std::string_view name, const ReduceOptions& options) const;
  void read_checked(void* destination, std::size_t count, DType dtype) const;

  std::shared_ptr<internal::ArrayState> state_;
  /// Only in the handle that indexing returns. Copies and moves leave it behind.
  std::unique_ptr<const internal::Subscript> subscript_;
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

template <std::convertible_to<Index>... Items>
Array Array::operator()(const Items&... items) const& {
  return (*this)[Key{Index(items)...}];
}

template <std::convertible_to<Index>... Items>
Array Array::operator()(const Items&... items) && {
  return std::move(*this)[Key{Index(items)...}];
}

/// Evaluates several arrays into memory, sharing their reads.
std::vector<Array> compute(const std::vector<Array>& arrays, const Layout& layout = {});

}  // namespace chunkwise
#pragma GCC visibility pop
