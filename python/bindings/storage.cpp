// Layouts, stored arrays and groups.

#include "chunkwise/storage.hpp"

#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>

#include "bindings.hpp"
#include "chunkwise/attributes.hpp"
#include "chunkwise/verify.hpp"

namespace bindings {

namespace {

using std::optional;
using std::string;
using Names = std::vector<string>;

optional<cw::Favor> to_favor(const optional<string>& name) {
  if (!name) return {};
  return cw::parse_favor(*name);
}

void bind_options(nb::module_& module) {
  nb::class_<cw::Layout>(module, "Layout")
      .def("__init__", [](cw::Layout* self, const optional<cw::Shape>& chunk_shape,
                          const optional<cw::Shape>& block_shape, const string& codec,
                          const optional<string>& favor, optional<int> keep_bits) {
        new (self) cw::Layout{chunk_shape, block_shape, codec, to_favor(favor), keep_bits};
      });
  nb::class_<cw::SaveOptions>(module, "SaveOptions")
      .def("__init__", [](cw::SaveOptions* self, const string& name, const optional<cw::Dims>& dims,
                          const optional<string>& attrs, const string& format, bool overwrite,
                          const cw::Layout& layout) {
        new (self) auto(with_layout(cw::SaveOptions{name, dims, attrs, format, overwrite}, layout));
      });
  nb::class_<cw::CreateOptions>(module, "CreateOptions")
      .def("__init__", [](cw::CreateOptions* self, const optional<cw::Scalar>& fill_value,
                          const optional<cw::Dims>& dims, const optional<string>& attrs,
                          const string& format, bool overwrite, const cw::Layout& layout) {
        new (self) auto(
            with_layout(cw::CreateOptions{fill_value, dims, attrs, format, overwrite}, layout));
      });
  nb::class_<cw::OpenOptions>(module, "OpenOptions")
      .def("__init__",
           [](cw::OpenOptions* self, const string& mode, bool decode, const string& missing,
              const string& concat) { new (self) cw::OpenOptions{mode, decode, missing, concat}; });
  nb::class_<cw::GroupOptions>(module, "GroupOptions")
      .def("__init__",
           [](cw::GroupOptions* self, const optional<string>& attrs, const string& format,
              bool overwrite) { new (self) cw::GroupOptions{attrs, format, overwrite}; });
}

void bind_group(nb::module_& module) {
  using cw::Group;
  nb::class_<Group>(module, "Group")
      .def(
          "path", [](const Group& group) { return Path{group.path()}; }, kWithoutGil)
      .def("names", &Group::names, kWithoutGil)
      .def("contains", &Group::contains, kWithoutGil)
      .def("member", &Group::member, kWithoutGil)
      .def("attrs", &Group::attrs, kWithoutGil)
      .def("set_attrs", &Group::set_attrs, kWithoutGil)
      .def("update_attrs", nb::overload_cast<Group&, const string&, const Names&>(cw::update_attrs),
           kWithoutGil)
      .def("create", &Group::create, kWithoutGil)
      .def("create_group", &Group::create_group, kWithoutGil)
      .def("set", &Group::set, kWithoutGil)
      .def("erase", &Group::erase, kWithoutGil)
      .def(
          "save",
          [](const Group& group, const Path& path, const cw::SaveOptions& options) {
            return group.save(path.bytes, options);
          },
          kWithoutGil);
}

std::pair<cw::Shape, cw::Shape> partition(const cw::Shape& shape, cw::DType dtype,
                                          const optional<string>& favor,
                                          optional<cw::ByteRange> chunk_bytes,
                                          optional<cw::ByteRange> block_bytes) {
  const auto chosen = cw::partition(shape, dtype, {to_favor(favor), chunk_bytes, block_bytes});
  return {chosen.chunk_shape, chosen.block_shape};
}

using Paths = std::variant<Path, std::vector<Path>>;

/// Returns `use(x)` for the one path, or the list of them, as the engine takes it.
template <class Use>
auto with_paths(const Paths& paths, Use use) {
  if (const auto* path = std::get_if<Path>(&paths)) return use(path->bytes);
  std::vector<string> list;
  for (const Path& path : std::get<std::vector<Path>>(paths)) list.push_back(path.bytes);
  return use(list);
}

cw::Group::Member open_member(const Paths& paths, const cw::OpenOptions& options) {
  return with_paths(paths, [&](const auto& given) { return cw::open(given, options); });
}

cw::Array open_array(const Paths& paths, const cw::OpenOptions& options) {
  return with_paths(paths, [&](const auto& given) { return cw::open_array(given, options); });
}

cw::Group open_group(const Paths& paths, const cw::OpenOptions& options) {
  return with_paths(paths, [&](const auto& given) { return cw::open_group(given, options); });
}

cw::Array create(const Path& path, const cw::Shape& shape, cw::DType dtype,
                 const cw::CreateOptions& options) {
  return cw::create(path.bytes, shape, dtype, options);
}

cw::Group create_group(const Path& path, const cw::GroupOptions& options) {
  return cw::create_group(path.bytes, options);
}

cw::Array save(const cw::Array& array, const Path& path, const cw::SaveOptions& options) {
  return array.save(path.bytes, options);
}

cw::Group save_all(const std::vector<std::pair<string, cw::Array>>& arrays, const Path& path,
                   const cw::SaveOptions& options) {
  return cw::save(arrays, path.bytes, options);
}

void convert(const Paths& source, const Path& destination, const cw::SaveOptions& options,
             const string& missing, const string& concat) {
  with_paths(source, [&](const auto& given) {
    cw::convert(given, destination.bytes, options, {missing, concat});
  });
}

auto verify(const Path& path, const string& missing) {
  const cw::Verification found = cw::verify(path.bytes, {missing});
  // A message holds a path, so it need not be UTF-8 either.
  std::vector<std::pair<Path, Path>> damage;
  for (const cw::Damage& one : found.damage) damage.emplace_back(Path{one.path}, Path{one.message});
  return std::tuple(found.arrays, found.chunks, found.absent_chunks, damage);
}

}  // namespace

void bind_storage(nb::module_& module) {
  bind_options(module);
  bind_group(module);
  module.def("partition", partition, kWithoutGil);
  module.def("open", open_member, kWithoutGil);
  module.def("open_array", open_array, kWithoutGil);
  module.def("open_group", open_group, kWithoutGil);
  module.def("create", create, kWithoutGil);
  module.def("create_group", create_group, kWithoutGil);
  module.def("save", save, kWithoutGil);
  module.def("save_all", save_all, kWithoutGil);
  module.def("convert", convert, kWithoutGil);
  module.def("update_attrs",
             nb::overload_cast<cw::Array&, const string&, const Names&>(cw::update_attrs),
             kWithoutGil);
  module.def("verify", verify, kWithoutGil);
}

}  // namespace bindings
