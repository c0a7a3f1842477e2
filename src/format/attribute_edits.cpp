#include "format/attribute_edits.hpp"

#include <nlohmann/json.hpp>
#include <utility>

#include "codec/json.hpp"
#include "format/attributes.hpp"

namespace chunkwise::internal {

AttrsEdit attrs_update(const std::string& json, std::vector<std::string> removed) {
  return [set = parse_json(Attrs::parse(json).text()),
          names = std::move(removed)](const std::string& old) {
    Json attrs = parse_json(old);
    for (const std::string& name : names) attrs.erase(name);
    attrs.update(set);
    return dump_json(attrs);
  };
}

std::string with_same_changes(const std::string& stored, const std::string& shown,
                              const std::string& wanted) {
  const Json before = parse_json(shown);
  const Json after = parse_json(wanted);
  Json attrs = parse_json(stored);
  for (const auto& [name, value] : before.items()) {
    if (!after.contains(name)) attrs.erase(name);
  }
  for (const auto& [name, value] : after.items()) {
    // As text, so that NaN equals NaN.
    if (!before.contains(name) || dump_json(before[name]) != dump_json(value)) attrs[name] = value;
  }
  return dump_json(attrs);
}

}  // namespace chunkwise::internal
