#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "chunkwise/array.hpp"

namespace c_api {

namespace cw = chunkwise;

/// The keywords of one call, from the JSON text of an object. All throw ValueError or TypeError.
class Options {
 public:
  explicit Options(const char* json);

  // Each takes a keyword, and is empty if that is absent or null.
  std::optional<std::string> json(const std::string& key);
  std::optional<std::string> text(const std::string& key);
  std::optional<bool> flag(const std::string& key);
  std::optional<std::int64_t> integer(const std::string& key);
  std::optional<int> small_integer(const std::string& key);
  /// A number stands for a list of one.
  std::optional<cw::Shape> shape(const std::string& key);
  std::optional<cw::Dims> dims();
  /// A text as it is, and any other value as JSON.
  std::optional<std::string> text_or_json(const std::string& key);
  cw::Layout layout();

  /// Refuses the keywords that were not taken.
  void finish() const;

 private:
  std::map<std::string, std::string> values_;  // as JSON
  std::string known_;
};

}  // namespace c_api
