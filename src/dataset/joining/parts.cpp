#include "dataset/joining/parts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <span>

#include "api/evaluation.hpp"
#include "api/group_state.hpp"
#include "api/state.hpp"
#include "base/fail.hpp"
#include "chunkwise/manipulation.hpp"
#include "chunkwise/reductions.hpp"
#include "chunkwise/scopes.hpp"
#include "codec/json.hpp"
#include "dataset/joining/times.hpp"
#include "format/conventions/grid_mapping.hpp"

namespace chunkwise::internal {

namespace {

std::vector<Array> presented(const FileParts& parts, bool decode, const JoinOptions& options) {
  std::vector<Array> arrays;
  arrays.reserve(parts.size());
  for (const FilePart& part : parts) {
    arrays.push_back(std::get<Array>(GroupState::present(part.stored, decode, options.missing)));
  }
  return arrays;
}

/// Whether the same stored value means the same in both.
bool packed_alike(const Array& decoded, const Array& other) {
  const Contents& a = ArrayState::of(decoded).contents();
  const Contents& b = ArrayState::of(other).contents();
  const std::optional<CfDecoding> first = a.decoding();
  const std::optional<CfDecoding> second = b.decoding();
  if (!first || !second) return !first && !second;
  return a.blocks()->dtype() == b.blocks()->dtype() && first->missing == second->missing &&
         first->scale == second->scale && first->offset == second->offset &&
         first->reinterpret_as == second->reinterpret_as;
}

/// The parts in terms that make their values comparable.
std::vector<Array> in_common_terms(const FileParts& parts, const JoinOptions& options) {
  std::vector<Array> decoded = presented(parts, true, options);
  if (!have_same_units(parts)) return in_common_units(parts, std::move(decoded));
  const std::string& units = parts.front().units;
  if (options.unpack == Unpack::Always) return in_common_type(parts, std::move(decoded), units);
  const auto unlike = std::ranges::find_if(
      decoded, [&](const Array& array) { return !packed_alike(decoded.front(), array); });
  if (unlike == decoded.end()) return presented(parts, false, options);
  if (options.unpack == Unpack::IfUnlike) return in_common_type(parts, std::move(decoded), units);
  fail<ValueError>(
      "{} and {} differ in their scale, offset or missing values, so their stored values cannot "
      "be joined; open them decoded",
      parts.front().stored->path(), (parts.begin() + (unlike - decoded.begin()))->stored->path());
}

std::string axes_text(const Array& array) {
  return fmt::format("the dims ({}) and the shape {}", fmt::join(array.dims(), ", "),
                     to_string(Coords(array.shape())));
}

/// The extents may differ along `free_axis`, if the arrays have such an axis.
void check_axes(const FileParts& parts, const std::vector<Array>& arrays, std::size_t free_axis) {
  const auto fixed_part = [&](const Array& array) {
    Shape shape = array.shape();
    if (free_axis < shape.size()) shape[free_axis] = 0;
    return std::pair(shape, array.dims());
  };
  const auto expected = fixed_part(arrays.front());
  for (std::size_t i = 1; i < arrays.size(); ++i) {
    if (fixed_part(arrays[i]) == expected) continue;
    fail<ValueError>("cannot join {}, which has {}, and {}, which has {}",
                     parts.front().stored->path(), axes_text(arrays.front()),
                     parts[i].stored->path(), axes_text(arrays[i]));
  }
}

std::vector<std::byte> bytes_of(const NodePtr& node) {
  std::vector<std::byte> bytes(static_cast<std::size_t>(byte_size(node->shape(), node->dtype())));
  evaluate_into(node, bytes.data());
  return bytes;
}

/// NaN equals NaN.
bool same_values(const NodePtr& a, const NodePtr& b) {
  const StringScope strings;
  const DType dtype = promote_types(a->dtype(), b->dtype());
  if (!dtype.is_real()) return bytes_of(cast(a, dtype)) == bytes_of(cast(b, dtype));
  const NodePtr both_nan =
      call("logical_and", {call("not_equal", {a, a}), call("not_equal", {b, b})});
  return all(make_array(call("logical_or", {call("equal", {a, b}), both_nan}))).item<bool>();
}

/// Which arrays of one shape are known to equal the first bit for bit. Most are small and do. Many
/// are read in one pass, which fetches remote ones at once.
std::vector<bool> copies_of_first(const std::vector<Array>& arrays) {
  std::vector<bool> is_copy(arrays.size());
  const Array& first = arrays.front();
  const auto has_other_type = [&](const Array& array) { return array.dtype() != first.dtype(); };
  if (first.nbytes() > kMiB || first.nbytes() == 0 || first.dtype() == string_ ||
      std::ranges::any_of(arrays, has_other_type)) {
    return is_copy;
  }
  const std::vector<std::byte> expected = bytes_of(node_of(first));
  const std::size_t batch = 4 * kMiB / expected.size();
  for (std::size_t start = 1; start < arrays.size(); start += batch) {
    const auto some = std::span(arrays).subspan(start, std::min(batch, arrays.size() - start));
    const std::vector<Array> parts(some.begin(), some.end());
    const std::vector<std::byte> all =
        bytes_of(node_of(first.ndim() == 0 ? stack(parts) : concat(parts)));
    for (std::size_t i = 0; i < parts.size(); ++i) {
      is_copy[start + i] = std::ranges::equal(
          std::span(all).subspan(i * expected.size(), expected.size()), expected);
    }
  }
  return is_copy;
}

void check_same_values(const FileParts& parts, const JoinOptions& options) {
  const std::vector<Array> arrays =
      in_common_terms(parts, {options.dimension, Unpack::Always, options.missing});
  check_axes(parts, arrays, SIZE_MAX);
  const NodePtr first = node_of(arrays.front());
  const std::vector<bool> is_copy = copies_of_first(arrays);
  for (std::size_t i = 1; i < arrays.size(); ++i) {
    if (is_copy[i] || same_values(first, node_of(arrays[i]))) continue;
    fail<ValueError>("{} and {} differ, and have no dimension '{}' to be joined along",
                     parts.front().stored->path(), parts[i].stored->path(), options.dimension);
  }
}

void check_same_projection(const FileParts& parts) {
  const StoredArray& first = *parts.front().stored;
  for (const FilePart& part : parts) {
    const std::string attribute = projection_difference(first.attrs(), part.stored->attrs());
    if (attribute.empty()) continue;
    fail<ValueError>("cannot join the files: the grid mappings {} and {} differ in '{}'",
                     first.path(), part.stored->path(), attribute);
  }
}

/// The attributes of the joined array would otherwise name no projection, or that of one file.
void check_same_mapping_names(const FileParts& parts) {
  const std::vector<GridMapping> first = grid_mappings_in(parts.front().stored->attrs());
  for (const FilePart& part : parts) {
    if (grid_mappings_in(part.stored->attrs()) == first) continue;
    fail<ValueError>("cannot join {} and {}, which name different grid mappings",
                     parts.front().stored->path(), part.stored->path());
  }
}

}  // namespace

Array join_parts(const FileParts& parts, const JoinOptions& options) {
  check_same_mapping_names(parts);
  const std::vector<Array> arrays = in_common_terms(parts, options);
  Dims dims = arrays.front().dims();
  const auto found = std::ranges::find(dims, options.dimension);
  const bool stacks = found == dims.end();
  const auto axis = static_cast<std::size_t>(found - dims.begin());
  check_axes(parts, arrays, stacks ? SIZE_MAX : axis);
  std::vector<std::string> attrs;
  attrs.reserve(arrays.size());
  for (const Array& array : arrays) attrs.push_back(array.attrs());
  const Array joined = stacks ? stack(arrays) : concat(arrays, static_cast<int>(axis));
  if (stacks) dims.insert(dims.begin(), options.dimension);
  dims.resize(static_cast<std::size_t>(joined.ndim()));

  // One meaning may have several spellings, which would count as a disagreement.
  Json agreed = parse_json(agreed_attrs(attrs));
  const Json first = parse_json(attrs.front());
  for (const char* key :
       {"units", "calendar", "_FillValue", "missing_value", "scale_factor", "add_offset"}) {
    if (first.contains(key)) agreed[key] = first[key];
  }
  const Array result = make_array(node_of(joined), dims,
                                  typed_attrs(arrays.front()).replaced_by({dump_json(agreed)}));
  // A write to an expression would load all the files, and reach none of them.
  return ArrayState::of(result).view(IndexMap::identity(result.shape()), std::move(dims), true);
}

Array common_part(const FileParts& parts, const JoinOptions& options, bool is_grid_mapping) {
  if (is_grid_mapping) {
    check_same_projection(parts);
  } else {
    check_same_values(parts, options);
  }
  return presented({parts.front()}, options.unpack == Unpack::Always, options).front();
}

std::string agreed_attrs(const std::vector<std::string>& all) {
  Json agreed = Json::object();
  std::map<std::string, std::string> first_texts;
  for (const std::string& text : all) {
    const Json attrs = parse_json(text);
    for (auto item = attrs.begin(); item != attrs.end(); ++item) {
      // As text, so that NaN equals NaN.
      const std::string value = dump_json(*item);
      const auto [known, is_new] = first_texts.emplace(item.key(), value);
      if (is_new) agreed[item.key()] = *item;
      if (known->second != value) agreed.erase(item.key());
    }
  }
  return dump_json(agreed);
}

}  // namespace chunkwise::internal
