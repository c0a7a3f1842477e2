#include "api/nczarr_form.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "api/state.hpp"
#include "base/text.hpp"
#include "codec/json.hpp"

namespace chunkwise::internal {

namespace {

/// The length of the longest string, in bytes of UTF-8.
std::int64_t longest_string(const NodePtr& strings) {
  const DType dtype = strings->dtype();
  std::int64_t longest = 0;
  make_array(strings).for_each_block([&](const Window& window, const void* values) {
    const auto* element = static_cast<const std::byte*>(values);
    for (std::int64_t left = product(window.shape); left > 0; --left, element += dtype.itemsize()) {
      longest = std::max<std::int64_t>(longest, std::ssize(read_text(dtype, element)));
    }
  });
  return longest;
}

}  // namespace

SavedValues in_nczarr_form(SavedValues values) {
  const DType dtype = values.node->dtype();
  if (dtype.is_bool()) {
    // xarray stores bools as int8, and marks them with this attribute.
    Json attrs = parse_json(values.attrs);
    attrs["dtype"] = "bool";
    attrs.erase("_FillValue");
    return {cast(values.node, int8), Scalar::zero(int8), dump_json(attrs)};
  }
  if (!dtype.is_text() || dtype.kind() == DType::Kind::Bytes) return values;
  // A single byte would be netCDF's char.
  const DType stored = DType::bytes(std::max<std::int64_t>(longest_string(values.node), 2));
  return {cast(cast(values.node, string_), stored), Scalar::zero(stored), std::move(values.attrs)};
}

}  // namespace chunkwise::internal
