#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "chunkwise/array.hpp"

#pragma GCC visibility push(default)
namespace chunkwise {

namespace internal {
class GroupState;
}  // namespace internal

struct OpenOptions {
  /// "r", or "r+" to allow writes.
  std::string mode = "r";
  /// Applies the CF attributes scale_factor, add_offset, _FillValue and missing_value.
  bool decode = true;
  /// What an absent chunk reads as: "fill", or "error" for a DataError that names it. "auto" is an
  /// error for a chunk that a save wrote, and the fill value for any other.
  std::string missing = "auto";
  /// The dimension along which several files are joined, lazily and in the order of its coordinate.
  std::string concat{};
};

/// How `convert` reads, as in OpenOptions.
struct SourceOptions {
  std::string missing = "auto";
  std::string concat{};
};

struct CreateOptions {
  /// What unwritten parts read as. Zero by default.
  std::optional<Scalar> fill_value{};
  std::optional<Dims> dims{};
  /// The JSON text of an object.
  std::optional<std::string> attrs{};
  std::string format{};
  bool overwrite = false;

  // As in Layout.
  std::optional<Shape> chunk_shape{};
  std::optional<Shape> block_shape{};
  std::string codec{};
  std::optional<Favor> favor{};
  std::optional<int> keep_bits{};
};

struct GroupOptions {
  /// The JSON text of an object.
  std::optional<std::string> attrs{};
  std::string format{};
  bool overwrite = false;
};

/// Stored arrays and groups under names. A name may be a path: "run1/t".
class Group {
 public:
  using Member = std::variant<Array, Group>;

  [[nodiscard]] std::string path() const;
  /// The direct members, sorted.
  [[nodiscard]] std::vector<std::string> names() const;
  [[nodiscard]] bool contains(const std::string& name) const;
  /// These throw KeyError, listing the members, for an unknown name.
  [[nodiscard]] Member member(const std::string& name) const;
  [[nodiscard]] Array array(const std::string& name) const;
  [[nodiscard]] Group group(const std::string& name) const;

  /// The JSON text of an object.
  [[nodiscard]] std::string attrs() const;
  void set_attrs(const std::string& json);

  Array create(const std::string& name, const Shape& shape, DType dtype,
               const CreateOptions& options = {});
  Group create_group(const std::string& name, const GroupOptions& options = {});
  /// Saves `array` under `name`, replacing an array of that name.
  void set(const std::string& name, const Array& array);
  void erase(const std::string& name);

  /// Saves every member, as this group presents it, into a new group.
  Group save(const std::string& path, const SaveOptions& options = {}) const;  // NOLINT(*nodiscard)

 private:
  friend class internal::GroupState;
  explicit Group(std::shared_ptr<internal::GroupState> state);

  std::shared_ptr<internal::GroupState> state_;
};

/// The array or group at `path`, which may go on into its container: "era.zarr/u".
/// With `options.concat`, it is a pattern: "era_*.nc/u".
Group::Member open(const std::string& path, const OpenOptions& options = {});
Array open_array(const std::string& path, const OpenOptions& options = {});
Group open_group(const std::string& path, const OpenOptions& options = {});

/// The arrays or groups at `paths`, joined along `options.concat`. Throws ValueError if they
/// overlap along it, or differ in their other coordinates.
Group::Member open(const std::vector<std::string>& paths, const OpenOptions& options);
Array open_array(const std::vector<std::string>& paths, const OpenOptions& options);
Group open_group(const std::vector<std::string>& paths, const OpenOptions& options);

// Without these, {"a", "b"} could also be a string made of two iterators.
Group::Member open(std::initializer_list<std::string> paths, const OpenOptions& options);
Array open_array(std::initializer_list<std::string> paths, const OpenOptions& options);
Group open_group(std::initializer_list<std::string> paths, const OpenOptions& options);

/// A new stored array, open for writing.
Array create(const std::string& path, const Shape& shape, DType dtype,
             const CreateOptions& options = {});
Group create_group(const std::string& path, const GroupOptions& options = {});

/// Saves several arrays into one new group, sharing their reads. `options.attrs` are the group's.
Group save(const std::vector<std::pair<std::string, Array>>& arrays, const std::string& path,
           const SaveOptions& options = {});

/// Copies an array or a whole group with its stored values, fill values, dims and attributes.
/// Of joined files, an array that they pack in different ways is decoded.
void convert(const std::string& source, const std::string& destination,
             const SaveOptions& options = {}, const SourceOptions& reading = {});
void convert(const std::vector<std::string>& sources, const std::string& destination,
             const SaveOptions& options, const SourceOptions& reading);
void convert(std::initializer_list<std::string> sources, const std::string& destination,
             const SaveOptions& options, const SourceOptions& reading);

}  // namespace chunkwise
#pragma GCC visibility pop
