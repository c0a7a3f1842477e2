#include "format/netcdf/writing/variable_writer.hpp"

#include <utility>

#include "array/direct_writer.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "codec/coders/rounding.hpp"
#include "format/conventions/markers.hpp"
#include "format/netcdf/hdf5/filters.hpp"
#include "format/netcdf/hdf5/links.hpp"
#include "format/netcdf/hdf5/types.hpp"
#include "format/netcdf/writing/attributes.hpp"
#include "format/netcdf/writing/compression.hpp"
#include "format/netcdf/writing/stored_form.hpp"

namespace chunkwise::internal::hdf5 {

namespace {

/// netCDF reads a compound type only if it has a name. These are netCDF4-python's.
Id type_in_file(const OutputFile& file, DType dtype) {
  Id type = type_for(dtype);
  if (!dtype.is_complex()) return type;
  const Id root = file.group("");
  const char* name = dtype == complex64 ? "_PFNC_FLOAT_COMPLEX_TYPE" : "_PFNC_DOUBLE_COMPLEX_TYPE";
  if (!has_link(root, name)) {
    check(H5Tcommit2(root, name, type, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
  }
  return type;
}

void set_fill_value(hid_t properties, const Scalar& fill) {
  const DType dtype = fill.dtype();
  if (dtype.is_complex()) return;
  const std::string text = fill.to_string();
  const char* pointer = text.c_str();
  check(H5Pset_fill_value(properties, type_for(dtype),
                          dtype == string_ ? static_cast<const void*>(&pointer) : fill.bytes()));
}

class VariableWriter final : public DirectWriter {
 public:
  VariableWriter(std::shared_ptr<const OutputFile> file, std::shared_ptr<NewVariable> variable,
                 const ArraySpec& spec, const std::vector<bool>& unlimited)
      : DirectWriter(spec.geometry),
        file_(std::move(file)),
        variable_(std::move(variable)),
        form_(geometry().dtype),
        chunk_shape_(form_.shape_for(geometry().block_shape)) {
    const DType dtype = form_.dtype();
    TypedAttributes attributes{parse_json(spec.attrs.json), spec.attrs.types};
    form_.describe(attributes.values);
    const Scalar fill = netcdf_fill_value(attributes.values, dtype);
    const Id properties = creation_properties(H5P_DATASET_CREATE);
    set_fill_value(properties, fill);

    const int rank = chunk_shape_.size();
    if (rank != 0) check(H5Pset_chunk(properties, rank, sizes_of(chunk_shape_).data()));
    // netCDF allows no filter on a scalar or on strings.
    set_filters(properties, rank != 0 && dtype != string_ ? spec.codec.zarr_json : "[]");

    const std::vector<hsize_t> extents = sizes_of(variable_->shape);
    std::vector<hsize_t> most = extents;
    for (int axis = 0; axis < rank; ++axis) {
      if (unlimited[axis]) most[axis] = H5S_UNLIMITED;
    }
    dataset_ =
        file_->make_unnamed(type_in_file(*file_, dtype),
                            Id(H5Screate_simple(rank, extents.data(), most.data())), properties);
    // Only now has HDF5 told the shuffle its item size.
    codec_ = Pipeline(Id(H5Dget_create_plist(dataset_))).encoder();
    if (spec.codec.keep_bits) {
      codec_ = with_rounding(codec_, dtype, *spec.codec.keep_bits, {fill, geometry().fill_value},
                             validity_of(spec.attrs.json, dtype));
    }
    variable_->address = address_of(dataset_);
    variable_->chunks = product(grid_shape(variable_->shape, chunk_shape_));
    write_attributes(dataset_, attributes, dtype);
  }

  [[nodiscard]] std::int64_t open_chunk_bytes() const override {
    // What is shuffled or converted on the way.
    return byte_size(chunk_shape_, form_.dtype());
  }

  BlockArrayPtr commit() override {
    const Lock lock;
    finish(H5Dclose(dataset_.release()));
    variable_->complete = true;
    return nullptr;
  }

 private:
  void put(const Coords& block, ByteView values, Scratch& scratch) override {
    const Box box = cell_box(block, geometry().block_shape, geometry().shape);
    if (form_.dtype() == string_) return put_strings(box, values);
    const Scratch::Frame frame(scratch);
    const BlockLayout layout{chunk_shape_, form_.dtype()};
    if (form_.converts()) {
      const MutableBytes converted = scratch.take(layout.bytes());
      form_.convert(values, converted);
      values = converted;
    }
    const MutableBytes encoded = scratch.take(codec_->max_encoded_size(layout));
    const std::size_t size = codec_->encode(layout, values, encoded, scratch);
    if (chunk_shape_.empty()) return put_through_library(box, encoded.data());
    std::vector<hsize_t> start = sizes_of(box.start);
    if (form_.adds_axis()) start.push_back(0);
    const Lock lock;
    finish(H5Dwrite_chunk(dataset_, H5P_DEFAULT, 0, start.data(), size, encoded.data()));
  }

  void put_strings(const Box& box, ByteView values) const {
    std::vector<std::string> texts;
    for (std::size_t at = 0; at < values.size(); at += geometry().dtype.itemsize()) {
      const std::string& text = texts.emplace_back(read_text(geometry().dtype, &values[at]));
      if (text.find('\0') != std::string::npos || !is_utf8(text)) {
        fail<ValueError>("netCDF's strings are UTF-8 without NUL, but '{}' holds {}",
                         variable_->name, excerpt(as_utf8(text)));
      }
    }
    std::vector<const char*> pointers;
    pointers.reserve(texts.size());
    for (const std::string& text : texts) pointers.push_back(text.c_str());
    put_through_library(box, static_cast<const void*>(pointers.data()));
  }

  void put_through_library(const Box& box, const void* values) const {
    const Lock lock;
    const auto [in_file, in_memory] = select_box(dataset_, box, geometry().block_shape);
    finish(H5Dwrite(dataset_, type_for(form_.dtype()), in_memory, in_file, H5P_DEFAULT, values));
  }

  void finish(herr_t status) const {
    file_->check_writes();
    check(status);
  }

  std::shared_ptr<const OutputFile> file_;
  std::shared_ptr<NewVariable> variable_;
  StoredForm form_;
  /// netCDF's, in elements as they are stored.
  Coords chunk_shape_;
  CodecPtr codec_;
  Id dataset_;
};

}  // namespace

std::unique_ptr<BlockWriter> begin_variable(std::shared_ptr<const OutputFile> file,
                                            std::shared_ptr<NewVariable> variable,
                                            const ArraySpec& spec,
                                            const std::vector<bool>& unlimited) {
  return std::make_unique<VariableWriter>(std::move(file), std::move(variable), spec, unlimited);
}

}  // namespace chunkwise::internal::hdf5
