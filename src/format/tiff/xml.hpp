#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace chunkwise::internal::tiff {

struct XmlElement {
  /// Without its namespace.
  std::string name;
  std::map<std::string, std::string, std::less<>> attributes{};
  std::string text{};
  std::vector<XmlElement> children{};

  /// Empty if there is no such attribute.
  [[nodiscard]] std::string attribute(std::string_view key) const;
  /// The first child of that name, or null.
  [[nodiscard]] const XmlElement* child(std::string_view wanted) const;
};

/// The root of a document in UTF-8. It has no name if the text is not well-formed XML.
XmlElement parse_xml(std::string_view document);

}  // namespace chunkwise::internal::tiff
