#include "format/netcdf/hdf5/links.hpp"

#include "base/fail.hpp"
#include "format/netcdf/conventions.hpp"
#include "format/netcdf/typed_attributes.hpp"

namespace chunkwise::internal::hdf5 {

std::string member_name(std::string_view link) {
  if (link.starts_with(kNonCoordinatePrefix)) link.remove_prefix(kNonCoordinatePrefix.size());
  return as_utf8(link);
}

std::map<std::string, std::string> links_of(hid_t group) {
  using Links = std::map<std::string, std::string>;
  const auto note = [](hid_t, const char* link, const H5L_info_t*, void* found) {
    std::string& known = (*static_cast<Links*>(found))[member_name(link)];
    // A variable comes before the bare dimension of the same name.
    if (!known.starts_with(kNonCoordinatePrefix)) known = link;
    return 0;
  };
  Links links;
  check(H5Literate(group, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, note, &links));
  if (links.contains("")) throw DataError("its list of members is damaged: one has no name");
  return links;
}

std::vector<haddr_t> addresses_in(hid_t group) {
  const auto note = [](hid_t, const char*, const H5L_info_t* info, void* found) {
    if (info->type == H5L_TYPE_HARD) {
      static_cast<std::vector<haddr_t>*>(found)->push_back(info->u.address);
    }
    return 0;
  };
  std::vector<haddr_t> found;
  check(H5Literate(group, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, note, &found));
  return found;
}

Id follow_link(hid_t group, const std::string& link) {
  const auto refuse = [](const char*, const char*, const char* file, const char*, unsigned*, hid_t,
                         void*) {
    defer(std::make_exception_ptr(DataError(fmt::format(
        "it is a link into another file, '{}', which is not followed", as_utf8(file)))));
    return -1;
  };
  const Id access(H5Pcreate(H5P_LINK_ACCESS));
  check(H5Pset_elink_cb(access, refuse, nullptr));
  H5L_info_t info{};
  check(H5Lget_info(group, link.c_str(), &info, access));
  try {
    return Id(H5Oopen(group, link.c_str(), access));
  } catch (const DataError& error) {
    if (info.type != H5L_TYPE_SOFT) throw;
    fail<DataError>("it is a soft link whose target cannot be opened; {}", error.what());
  }
}

std::vector<haddr_t> datasets_in(hid_t object) {
  const auto note = [](hid_t, const char*, const H5O_info_t* info, void* found) {
    if (info->type == H5O_TYPE_DATASET) {
      static_cast<std::vector<haddr_t>*>(found)->push_back(info->addr);
    }
    return 0;
  };
  std::vector<haddr_t> found;
  check(H5Ovisit2(object, H5_INDEX_NAME, H5_ITER_NATIVE, note, &found, H5O_INFO_BASIC));
  return found;
}

}  // namespace chunkwise::internal::hdf5
