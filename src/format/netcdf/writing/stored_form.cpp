#include "format/netcdf/writing/stored_form.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/fail.hpp"
#include "base/half.hpp"
#include "base/times.hpp"
#include "codec/little_endian.hpp"
#include "format/conventions/fill_attribute.hpp"

namespace chunkwise::internal::hdf5 {

namespace {

/// From TimeUnit::Day on.
constexpr std::array kCfUnits = {"days",         "hours",        "minutes",    "seconds",
                                 "milliseconds", "microseconds", "nanoseconds"};

}  // namespace

StoredForm::StoredForm(DType dtype) : given_(dtype), counted_(dtype), stored_(dtype) {
  if (dtype.is_bool()) stored_ = int8;
  if (dtype == float16) stored_ = float32;
  if (dtype.is_text()) stored_ = dtype.kind() == DType::Kind::Bytes ? DType::bytes(1) : string_;
  if (!dtype.is_time()) return;
  if (dtype.time_unit() > TimeUnit::Nanosecond || (dtype.is_timedelta() && counts_months(dtype))) {
    fail<ValueError>(
        "netCDF's conventions have no unit for {}; cast it to one from days to "
        "nanoseconds",
        dtype.name());
  }
  const TimeUnit unit = std::max(dtype.time_unit(), TimeUnit::Day);
  counted_ = dtype.is_datetime() ? DType::datetime(unit) : DType::timedelta(unit);
  stored_ = int64;
}

Coords StoredForm::shape_for(Coords shape) const {
  if (adds_axis()) shape.push_back(static_cast<std::int64_t>(given_.itemsize()));
  return shape;
}

void StoredForm::describe(Json& attrs) const {
  // That of `char` is one character.
  if (stored_ == DType::bytes(1) && attrs.contains("_FillValue") &&
      !read_bytes_fill_attribute(attrs["_FillValue"], stored_)) {
    demote_fill_attribute(attrs);
  }
  // Strings are UTF-8 whatever it says, and xarray fails on those that have it.
  if (stored_ == string_) attrs.erase("_Encoding");
  if (given_.is_bool()) {
    attrs.erase("_FillValue");
    attrs["dtype"] = "bool";
  }
  if (!given_.is_time()) return;
  const std::string unit =
      kCfUnits.at(static_cast<int>(counted_.time_unit()) - static_cast<int>(TimeUnit::Day));
  if (given_.is_datetime()) {
    attrs["units"] = unit + " since 1970-01-01";
    attrs["calendar"] = "proleptic_gregorian";
  } else {
    attrs["units"] = unit;
    attrs["dtype"] = DType::timedelta(std::max(counted_.time_unit(), TimeUnit::Second)).name();
  }
}

void StoredForm::convert(ByteView values, MutableBytes stored) const {
  for (std::size_t i = 0; i < values.size() / given_.itemsize(); ++i) {
    const std::byte* from = &values[i * given_.itemsize()];
    std::byte* to = &stored[i * stored_.itemsize()];
    if (given_ == float16) {
      store_little(to, static_cast<float>(half_to_double(load_little<std::uint16_t>(from))));
    } else {
      store_little(to, convert_time(load_little<std::int64_t>(from), given_, counted_));
    }
  }
}

}  // namespace chunkwise::internal::hdf5
