#include "format/zarr/metadata/attribute_notes.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <nlohmann/json.hpp>
#include <utility>

#include "chunkwise/error.hpp"
#include "format/conventions/cf.hpp"
#include "format/conventions/fill_attribute.hpp"

namespace chunkwise::internal {

namespace {

/// xarray hides the attributes whose names start with "_nc", except those of v3 arrays. It can
/// write those to netCDF only if they are text, so this one is the JSON text of an object.
constexpr const char* kNotes = "_nc_chunkwise";
/// The members of a note: the attribute's value, with NaN and Infinity bare, and its type.
constexpr const char* kValue = "value";
constexpr const char* kType = "dtype";

bool is_not_finite(const Json& value) {
  return value.is_number_float() && !std::isfinite(value.get<double>());
}

bool holds_not_finite(const Json& value) {  // NOLINT(misc-no-recursion)
  return value.is_structured() ? std::any_of(value.begin(), value.end(), holds_not_finite)
                               : is_not_finite(value);
}

/// Whether it is a number or a list of them, which NCZarr gives a type of its own.
bool is_numeric(const Json& value) {
  // Iterating over a single value gives that value.
  return !value.is_object() &&
         std::all_of(value.begin(), value.end(), std::mem_fn(&Json::is_number));
}

/// The markers that JSON has numbers for, or null. xarray would take "NaN" for text, and then fail
/// to write the array.
Json finite_markers(const Json& markers) {
  Json finite = Json::array();
  for (const Json& marker : markers) {
    if (!is_not_finite(marker)) finite.push_back(marker);
  }
  return finite.empty() ? Json() : finite;
}

bool are_stored_alike(const Json& a, const Json& b) {
  return dump_json(a, JsonStyle::Stored) == dump_json(b, JsonStyle::Stored);
}

/// The value whose JSON text is that member. Null if there is no such text, or it is damaged.
Json parsed_member(const Json& object, const std::string& key) {
  const Json& text = member_of(object, key);
  try {
    return text.is_string() ? parse_json(text.get<std::string>()) : Json();
  } catch (const DataError&) {
    return nullptr;
  }
}

}  // namespace

Json with_notes(Json attrs, const AttrTypes& types, Dialect dialect, bool of_array) {
  const bool is_typed = dialect == Dialect::Nczarr;
  Json notes = Json::object();
  for (const auto& [name, value] : attrs.items()) {
    // An array's `_FillValue` has spellings of its own.
    if ((of_array && name == "_FillValue") || (is_typed && is_numeric(value))) continue;
    if (holds_not_finite(value)) notes[name][kValue] = value;
  }
  if (of_array && notes.contains(kMissing) && is_numeric(attrs[kMissing])) {
    attrs[kMissing] = finite_markers(attrs[kMissing]);
    if (attrs[kMissing].is_null()) attrs.erase(kMissing);
  }
  if (of_array && !is_typed) {
    for (const auto& [name, dtype] : cf_packing_types(types)) notes[name][kType] = dtype.name();
  }
  if (!notes.empty()) attrs[kNotes] = dump_json(notes);
  return attrs;
}

Json without_notes(Json stored) {
  const Json notes = parsed_member(stored, kNotes);
  if (!notes.is_object()) return stored;
  stored.erase(kNotes);
  for (const auto& [name, note] : notes.items()) {
    const Json& value = member_of(note, kValue);
    if (!holds_not_finite(value)) continue;
    const Json& now = member_of(stored, name);
    if (are_stored_alike(now, value) ||
        (name == kMissing && are_stored_alike(now, finite_markers(value)))) {
      stored[name] = value;
    }
  }
  return stored;
}

AttrTypes noted_types(const Json& stored) {
  AttrTypes types;
  const Json notes = parsed_member(stored, kNotes);
  for (const auto& [name, note] : notes.items()) {
    const std::optional<Scalar> number = json_number(member_of(stored, name));
    if (member_of(note, kType) == float32.name() && number && exactly_as(*number, float32)) {
      types[name] = float32;
    }
  }
  return types;
}

}  // namespace chunkwise::internal
