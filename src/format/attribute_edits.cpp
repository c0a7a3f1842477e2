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

}  // namespace chunkwise::internal
