#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace chunkwise::internal {

/// The texts of an XML document's elements, by paths such as "/Error/Code".
class XmlTexts {
 public:
  /// It has no elements if `document` is not XML.
  explicit XmlTexts(std::string_view document);

  [[nodiscard]] std::vector<std::string> all(std::string_view path) const;
  /// Empty if there is no such element.
  [[nodiscard]] std::string first(std::string_view path) const;

 private:
  std::vector<std::pair<std::string, std::string>> elements_;
  std::string path_;
  std::string text_;
};

}  // namespace chunkwise::internal
