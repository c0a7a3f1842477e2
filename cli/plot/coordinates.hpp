#pragma once

#include <optional>
#include <string>

#include "chunkwise/storage.hpp"
#include "figure.hpp"

namespace cli {

namespace cw = chunkwise;

/// The attribute of that name if it is text, and else nothing.
std::string text_attribute(const cw::Array& array, const char* name);

/// The coordinates of a stored array: the arrays beside it that are named as its dimensions.
class Coordinates {
 public:
  Coordinates(const std::string& path, const cw::Array& array, cw::OpenOptions options);

  /// The last part of the path.
  [[nodiscard]] const std::string& array_name() const { return name_; }

  /// The positions that `slice` selects along an axis, averaged in runs of `factor`. They are
  /// indices where there is no coordinate, or none that is in order.
  [[nodiscard]] Axis axis(std::size_t number, const cw::Slice& slice, std::int64_t factor) const;

  /// Such as "time = 2006-04-16".
  [[nodiscard]] std::string describe(std::size_t number, const cw::Slice& one_position) const;

 private:
  [[nodiscard]] std::optional<cw::Array> find(std::size_t number) const;

  /// The path is `folder_ + name_ + query_`.
  std::string folder_;
  std::string name_;
  std::string query_;
  cw::Shape shape_;
  cw::Dims dims_;
  cw::OpenOptions options_;
};

}  // namespace cli
