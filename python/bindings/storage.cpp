// Layouts, stored arrays and groups.

#include "chunkwise/storage.hpp"

#include "bindings.hpp"
#include "chunkwise/attributes.hpp"
#include "chunkwise/bytes.hpp"
#include "chunkwise/verify.hpp"

namespace bindings {

namespace {

using std::optional;
using std::string;
using Names = std::vector<string>;

template <class Owner>
constexpr auto kUpdateAttrs =
    nb::overload_cast<Owner&, const string&, const Names&>(cw::update_attrs);

/// The constructor of options whose own fields are followed by those of a Layout.
template <class... Own>
using InitWithLayout = nb::init<Own..., optional<cw::Shape>, optional<cw::Shape>, string,
                                optional<cw::Favor>, optional<int>>;

void bind_options(nb::module_& module) {
  nb::enum_<cw::Favor>(module, "Favor")
      .value("SPEED", cw::Favor::Speed)
      .value("BALANCE", cw::Favor::Balance)
      .value("SIZE", cw::Favor::Size);
  module.def("parse_favor", cw::parse_favor);
  nb::class_<cw::Layout>(module, "Layout").def(InitWithLayout<>());
  nb::class_<cw::BytesOptions>(module, "BytesOptions").def(InitWithLayout<string>());
  nb::class_<cw::SaveOptions>(module, "SaveOptions")
      .def(InitWithLayout<string, optional<cw::Dims>, optional<string>, string, bool>())
      .def_rw("chunk_sizes", &cw::SaveOptions::chunk_sizes);
  nb::class_<cw::CreateOptions>(module, "CreateOptions")
      .def(InitWithLayout<optional<cw::Scalar>, optional<cw::Dims>, optional<string>, string,
                          bool>());
  nb::class_<cw::OpenOptions>(module, "OpenOptions").def(nb::init<string, bool, string, string>());
  nb::class_<cw::SourceOptions>(module, "SourceOptions").def(nb::init<string, string>());
  nb::class_<cw::GroupOptions>(module, "GroupOptions")
      .def(nb::init<optional<string>, string, bool>());
}

void bind_group(nb::module_& module) {
  using cw::Group;
  nb::class_<Group>(module, "Group")
      .def(
          "path", [](const Group& group) { return Path{group.path()}; }, kWithoutGil)
      .def("names", &Group::names, kWithoutGil)
      .def("contains", &Group::contains, kWithoutGil)
      .def("member", &Group::member, kWithoutGil)
      .def("create", &Group::create, kWithoutGil)
      .def("create_group", &Group::create_group, kWithoutGil)
      .def("set", &Group::set, kWithoutGil)
      .def("erase", &Group::erase, kWithoutGil);
  // These three are overloads of the functions on arrays.
  module.def("attrs", &Group::attrs, kWithoutGil);
  module.def("set_attrs", &Group::set_attrs, kWithoutGil);
  module.def("update_attrs", kUpdateAttrs<Group>, kWithoutGil);
}

std::pair<cw::Shape, cw::Shape> partition(const cw::Shape& shape, cw::DType dtype,
                                          optional<cw::Favor> favor,
                                          optional<cw::ByteRange> chunk_bytes,
                                          optional<cw::ByteRange> block_bytes) {
  const auto chosen = cw::partition(shape, dtype, {favor, chunk_bytes, block_bytes});
  return {chosen.chunk_shape, chosen.block_shape};
}

/// Binds the overloads that take one path, or those that take a list of them.
template <class Paths>
void bind_readers(nb::module_& module) {
  constexpr auto opening = nb::overload_cast<const Paths&, const cw::OpenOptions&>;
  constexpr auto converting = nb::overload_cast<const Paths&, const string&, const cw::SaveOptions&,
                                                const cw::SourceOptions&>;
  module.def("open", opening(cw::open), kWithoutGil);
  module.def("open_array", opening(cw::open_array), kWithoutGil);
  module.def("open_group", opening(cw::open_group), kWithoutGil);
  module.def("convert", converting(cw::convert), kWithoutGil);
}

auto verify(const string& path, const string& missing) {
  const cw::Verification found = cw::verify(path, {missing});
  // A message holds a path, so it need not be UTF-8 either.
  std::vector<std::pair<Path, Path>> damage;
  for (const cw::Damage& one : found.damage) damage.emplace_back(one.path, one.message);
  return std::tuple(found.arrays, found.chunks, found.absent_chunks, damage);
}

}  // namespace

void bind_storage(nb::module_& module) {
  bind_options(module);
  bind_group(module);
  bind_readers<string>(module);
  bind_readers<std::vector<string>>(module);
  module.def("partition", partition, kWithoutGil);
  module.def("create", cw::create, kWithoutGil);
  module.def("create_group", cw::create_group, kWithoutGil);
  module.def("save", &cw::Array::save, kWithoutGil);
  module.def("save_group", &cw::Group::save, kWithoutGil);
  module.def("save_all", cw::save, kWithoutGil);
  module.def("update_attrs", kUpdateAttrs<cw::Array>, kWithoutGil);
  module.def("verify", verify, kWithoutGil);
}

}  // namespace bindings
