#pragma once

#include "base/bytes.hpp"
#include "base/coords.hpp"
#include "codec/json.hpp"

namespace chunkwise::internal::hdf5 {

/// How values of one dtype are stored in netCDF, which has fewer. It follows xarray.
class StoredForm {
 public:
  /// Throws ValueError if there is no such form.
  explicit StoredForm(DType dtype);

  [[nodiscard]] DType dtype() const { return stored_; }

  /// Whether each value is a row of `char` along one more axis.
  [[nodiscard]] bool adds_axis() const { return given_ != stored_ && stored_ == DType::bytes(1); }
  /// The stored form of a shape.
  [[nodiscard]] Coords shape_for(Coords shape) const;

  /// Sets the attributes that tell what the stored values mean.
  void describe(Json& attrs) const;

  /// Whether `convert` is needed for values that are not strings.
  [[nodiscard]] bool converts() const { return given_ == float16 || given_ != counted_; }
  void convert(ByteView values, MutableBytes stored) const;

 private:
  DType given_;
  /// For times: in the unit whose counts are stored.
  DType counted_;
  DType stored_;
};

}  // namespace chunkwise::internal::hdf5
