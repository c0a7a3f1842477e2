#pragma once

#include <nlohmann/json.hpp>
#include <string_view>

namespace cli {

using Json = nlohmann::ordered_json;

/// JSON has no NaN or infinities, so bare ones become strings, as in Zarr.
Json parse_attrs(std::string_view text);

/// The attribute of that name if it is text, and else nothing.
std::string text_attribute(const Json& attrs, const char* name);

}  // namespace cli
