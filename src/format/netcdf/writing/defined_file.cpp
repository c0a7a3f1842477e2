// Fills the variables that xarray's `to_netcdf` has defined. netCDF's own library would compress
// them on one thread.

#include <utility>

#include "array/block_grid.hpp"
#include "array/direct_writer.hpp"
#include "base/fail.hpp"
#include "format/netcdf/conventions.hpp"
#include "format/netcdf/hdf5/filters.hpp"
#include "format/netcdf/hdf5/links.hpp"
#include "format/netcdf/hdf5/types.hpp"
#include "format/netcdf/netcdf.hpp"
#include "format/netcdf/records.hpp"
#include "format/netcdf/writing/disk.hpp"
#include "store/files/path_lock.hpp"

namespace chunkwise::internal {

namespace hdf5 {
namespace {

class Hdf5DefinedFile final : public DefinedFile {
 public:
  Hdf5DefinedFile(std::string path, PathLock lock)
      : path_(std::move(path)),
        lock_(std::move(lock)),
        disk_(std::make_shared<Disk>(path_, true)),
        file_(open_file(disk_, true)) {}

  std::unique_ptr<BlockWriter> begin(const std::string& key, const Coords& shape,
                                     DType dtype) override {
    const Lock lock;
    try {
      return writer_of(find(key), shape, dtype);
    } catch (const DataError&) {  // Its type or one of its filters is unknown here.
      return nullptr;
    }
  }

  void close() override {
    const Lock lock;
    finish(H5Fclose(file_.release()));
  }

 private:
  class Writer final : public DirectWriter {
   public:
    /// With no `codec`, the dataset has no chunks.
    Writer(const Hdf5DefinedFile& file, Id dataset, const ArrayGeometry& geometry, CodecPtr codec)
        : DirectWriter(geometry),
          file_(file),
          dataset_(std::move(dataset)),
          codec_(std::move(codec)) {}

    BlockArrayPtr commit() override {
      const Lock lock;
      file_.finish(H5Dclose(dataset_.release()));
      return nullptr;
    }

   private:
    void put(const Coords& block, ByteView values, Scratch& scratch) override {
      const Box box = cell_box(block, geometry().block_shape, geometry().shape);
      if (!codec_) {
        const Lock lock;
        const auto [in_file, in_memory] = select_box(dataset_, box, geometry().block_shape);
        return file_.finish(H5Dwrite(dataset_, type_for(geometry().dtype), in_memory, in_file,
                                     H5P_DEFAULT, values.data()));
      }
      const Scratch::Frame frame(scratch);
      const BlockLayout layout{geometry().block_shape, geometry().dtype};
      const MutableBytes encoded = scratch.take(codec_->max_encoded_size(layout));
      const std::size_t size = codec_->encode(layout, values, encoded, scratch);
      const Lock lock;
      file_.finish(H5Dwrite_chunk(dataset_, H5P_DEFAULT, 0, sizes_of(box.start).data(), size,
                                  encoded.data()));
    }

    const Hdf5DefinedFile& file_;
    Id dataset_;
    CodecPtr codec_;
  };

  [[nodiscard]] Id find(const std::string& key) const {
    const Id group(H5Gopen2(file_, ("/" + parent_key(key)).c_str(), H5P_DEFAULT));
    const std::string name = last_part(key);
    const std::string beside_dimension = std::string(kNonCoordinatePrefix) + name;
    return follow_link(group, has_link(group, beside_dimension) ? beside_dimension : name);
  }

  std::unique_ptr<BlockWriter> writer_of(Id dataset, const Coords& shape, DType dtype) const {
    const ElementType type = element_type(Id(H5Dget_type(dataset)));
    const Coords defined = shape_of(dataset);
    if (type.dtype != dtype || !dtype.is_real() || dtype.is_bool() || !type.is_plain ||
        type.big_endian || defined.size() != shape.size() || exceeds(defined, shape) ||
        H5Dget_storage_size(dataset) != 0) {
      return nullptr;
    }
    const Id properties(H5Dget_create_plist(dataset));
    Bytes fill(dtype.itemsize());
    check(H5Pget_fill_value(properties, type.in_memory, fill.data()));
    // Whole rows, since HDF5 writes each run of a dataset without chunks by itself.
    ArrayGeometry geometry = geometry_of_runs(shape, Scalar::from_bytes(dtype, fill.data()));
    CodecPtr codec;
    if (check(H5Pget_layout(properties)) == H5D_CHUNKED) {
      std::vector<hsize_t> chunk(shape.size());
      check(H5Pget_chunk(properties, shape.size(), chunk.data()));
      geometry.block_shape = geometry.chunk_shape = Shape(chunk.begin(), chunk.end());
      codec = Pipeline(properties).encoder();
      if (!codec) return nullptr;
    }
    if (defined != shape) check(H5Dset_extent(dataset, sizes_of(shape).data()));
    return std::make_unique<Writer>(*this, std::move(dataset), geometry, std::move(codec));
  }

  void finish(herr_t status) const {
    if (disk_->error() != 0) fail_io("write", path_, disk_->error());
    check(status);
  }

  std::string path_;
  /// As HDF5 would take it, to keep readers away meanwhile.
  PathLock lock_;
  std::shared_ptr<Disk> disk_;
  Id file_;
};

}  // namespace
}  // namespace hdf5

std::unique_ptr<DefinedFile> open_defined_netcdf(const std::string& path) {
  PathLock others_out = PathLock::attempt(path);
  if (others_out.state() == PathLock::State::Busy) return nullptr;
  const hdf5::Lock lock;
  try {
    return std::make_unique<hdf5::Hdf5DefinedFile>(path, std::move(others_out));
  } catch (const DataError&) {
    return nullptr;
  }
}

}  // namespace chunkwise::internal
