// New arrays and groups that hold no values yet, and new members of a group.

#include "api/axes.hpp"
#include "api/group_state.hpp"
#include "api/saving.hpp"
#include "api/state.hpp"
#include "base/fail.hpp"
#include "format/attributes.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

Array create_array(const std::string& path, const std::string& name, const Shape& shape,
                   DType dtype, const CreateOptions& options) {
  check_shape(shape, dtype);
  const auto draft = begin_draft(path, {name, options.format, options.overwrite, true});
  const Layout layout = draft->adapt(layout_of(options), shape, dtype);
  const ArrayGeometry geometry = choose_geometry(
      shape, dtype, options.fill_value.value_or(Scalar::zero(dtype)).cast(dtype), layout, {});
  const Attrs attrs = Attrs::parse(options.attrs.value_or("{}"));
  const ArraySpec spec{geometry,
                       choose_codec(geometry, layout, Place::Storage, {}),
                       checked_dims(options.dims.value_or(Dims()), geometry.shape.size()),
                       {attrs_for_dtype(attrs.json, dtype), attrs.types}};
  draft->add_array("", spec)->commit();
  return std::get<Array>(GroupState::present(draft->commit(), false));
}

Group create_empty_group(const std::string& path, const std::string& name,
                         const GroupOptions& options, bool decode) {
  const Attrs attrs = Attrs::parse(options.attrs.value_or("{}"));
  const auto draft = begin_draft(path, {name, options.format, options.overwrite, true});
  draft->add_group("", attrs);
  return std::get<Group>(GroupState::present(draft->commit(), decode));
}

void check_can_add(const Group& group, const std::string& name) {
  if (!GroupState::of(group).stored->writable()) {
    fail<ValueError>("{} is read-only; open it with mode=\"r+\" to write", group.path());
  }
  if (name.empty()) throw ValueError("a member needs a name");
}

}  // namespace

Array create(const std::string& path, const Shape& shape, DType dtype,
             const CreateOptions& options) {
  return create_array(path, "", shape, dtype, options);
}

Group create_group(const std::string& path, const GroupOptions& options) {
  return create_empty_group(path, "", options, false);
}

Array Group::create(const std::string& name, const Shape& shape, DType dtype,
                    const CreateOptions& options) {
  check_can_add(*this, name);
  return create_array(path(), name, shape, dtype, options);
}

Group Group::create_group(const std::string& name, const GroupOptions& options) {
  check_can_add(*this, name);
  return create_empty_group(path(), name, options, GroupState::of(*this).decode);
}

void Group::set(const std::string& name, const Array& array) {
  check_can_add(*this, name);
  if (contains(name)) {
    const Member old = member(name);
    if (std::holds_alternative<Group>(old)) {
      fail<ValueError>("{}/{} is a group; remove it first to put an array there", path(), name);
    }
    // Python's `group[name] += x` ends by assigning the array that it has changed to its own name.
    const StoredArray* stored = ArrayState::of(array).own_store();
    const BlockArrayPtr blocks = ArrayState::of(std::get<Array>(old)).contents().blocks();
    if (stored != nullptr && stored->is_read_by(*blocks)) return;
  }
  array.save(path(), {.name = name, .overwrite = true});
}

}  // namespace chunkwise
