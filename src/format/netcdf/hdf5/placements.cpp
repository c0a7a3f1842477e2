#include "format/netcdf/hdf5/placements.hpp"

#include <algorithm>
#include <utility>

#include "array/block_grid.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "format/netcdf/hdf5/filters.hpp"
#include "format/netcdf/records.hpp"

namespace chunkwise::internal::hdf5 {

namespace {

struct DatasetInFile {
  ReadFilePtr file;
  haddr_t address;
  Coords shape;
  Coords block_shape;
};

class DatasetPlacement : public BlockPlacement {
 public:
  explicit DatasetPlacement(DatasetInFile dataset) : dataset_(std::move(dataset)) {}

  [[nodiscard]] std::int64_t stored_bytes() const final {
    const Lock lock;
    return static_cast<std::int64_t>(H5Dget_storage_size(open()));
  }

 protected:
  [[nodiscard]] const DatasetInFile& dataset() const { return dataset_; }
  [[nodiscard]] ReadFile::Object open() const { return dataset_.file->open(dataset_.address); }
  [[nodiscard]] Box box_of(const Coords& block) const {
    return cell_box(block, dataset_.block_shape, dataset_.shape);
  }
  [[nodiscard]] std::optional<ChunkPlace> find(const Coords& block) const {
    std::optional<ChunkPlace> place;
    dataset_.file->locked([&] {
      place = dataset_.file->find_chunk(dataset_.address, box_of(block).start);
      if (!place && !is_known_sparse_) check_sparse();
    });
    return place;
  }

 private:
  /// The index that netCDF uses has no checksum, and a damaged key hides its chunk.
  void check_sparse() const {
    const ReadFile::Object object = open();
    hsize_t listed = 0;
    check(H5Dget_num_chunks(object, Id(H5Dget_space(object)), &listed));
    if (std::cmp_greater_equal(listed, product(grid_shape(dataset_.shape, dataset_.block_shape)))) {
      throw DataError("the index of its chunks is damaged: it counts them all, but lacks this one");
    }
    is_known_sparse_ = true;
  }

  DatasetInFile dataset_;
  mutable bool is_known_sparse_ = false;
};

/// The library only finds each chunk. Workers read and decode it, outside the lock.
class RawChunks final : public DatasetPlacement {
 public:
  RawChunks(const DatasetInFile& where, Pipeline pipeline, bool filters_edges)
      : DatasetPlacement(where), pipeline_(std::move(pipeline)), filters_edges_(filters_edges) {}

  bool read(const Coords& block, const Value& file, MutableBytes out,
            Scratch& scratch) const override {
    const std::optional<ChunkPlace> place = place_of(block);
    if (!place) return false;
    const Scratch::Frame frame(scratch);
    const bool in_place = pipeline_.empty() && place->size == out.size();
    const MutableBytes stored = in_place ? out : scratch.take(place->size);
    file.read(place->offset, stored);
    const bool filtered = filters_edges_ || box_of(block).shape == dataset().block_shape;
    pipeline_.decode(stored, filtered ? place->skipped_filters : UINT32_MAX, out, scratch);
    return true;
  }

  [[nodiscard]] std::vector<ByteRange> ranges(const Coords& block) const override {
    const std::optional<ChunkPlace> place = place_of(block);
    if (!place) return {};
    return {{place->offset, place->size}};
  }

  void find_all() const override {
    Places places;
    for (std::int64_t i = 0; i < product(grid()); ++i) places.push_back(find(unravel(i, grid())));
    const std::scoped_lock lock(mutex_);
    found_ = std::move(places);
  }

 private:
  using Places = std::vector<std::optional<ChunkPlace>>;

  [[nodiscard]] Coords grid() const { return grid_shape(dataset().shape, dataset().block_shape); }

  [[nodiscard]] std::optional<ChunkPlace> place_of(const Coords& block) const {
    if (const std::scoped_lock lock(mutex_); !found_.empty()) return found_[ravel(block, grid())];
    return find(block);
  }

  Pipeline pipeline_;
  bool filters_edges_;
  mutable BriefMutex mutex_;
  /// For all chunks or for none.
  mutable Places found_;
};

/// The library reads and converts each block to `type`, under the lock. If `chunked`, a block is a
/// chunk.
class LibraryBlocks final : public DatasetPlacement {
 public:
  LibraryBlocks(const DatasetInFile& where, Id type, bool chunked)
      : DatasetPlacement(where), type_(std::move(type)), chunked_(chunked) {}

  bool read(const Coords& block, const Value& /*file*/, MutableBytes out,
            Scratch& /*scratch*/) const override {
    const Lock lock;
    if (chunked_ && !find(block)) return false;
    const ReadFile::Object object = open();
    const auto [in_file, in_memory] = select_box(object, box_of(block), dataset().block_shape);
    check(H5Dread(object, type_, in_memory, in_file, H5P_DEFAULT, out.data()));
    return true;
  }

 private:
  Id type_;
  bool chunked_;
};

/// Strings of variable length, from blocks of `references` into the heap.
class Strings final : public DatasetPlacement {
 public:
  Strings(const DatasetInFile& where, std::shared_ptr<const BlockPlacement> references)
      : DatasetPlacement(where), references_(std::move(references)) {}

  bool read(const Coords& block, const Value& file, MutableBytes out,
            Scratch& scratch) const override {
    const Addressing& addressing = dataset().file->addressing();
    const std::size_t step = addressing.reference_bytes();
    const Scratch::Frame frame(scratch);
    const MutableBytes references = scratch.take(out.size() / sizeof(StringHandle) * step);
    if (!references_->read(block, file, references, scratch)) return false;
    std::ranges::fill(out, std::byte{0});
    GlobalHeap heap(*dataset().file->bytes(), addressing);
    // What lies beyond the edge may lead anywhere.
    const Coords inside = box_of(block).shape;
    for (std::int64_t i = 0; i < product(inside); ++i) {
      const std::int64_t at = ravel(unravel(i, inside), dataset().block_shape);
      write_text(string_, heap.text(&references[at * step]), &out[at * sizeof(StringHandle)]);
    }
    return true;
  }

  [[nodiscard]] std::vector<ByteRange> ranges(const Coords& block) const override {
    return references_->ranges(block);
  }

 private:
  std::shared_ptr<const BlockPlacement> references_;
};

Coords chunk_shape_of(hid_t properties, int rank, DType dtype) {
  std::array<hsize_t, H5S_MAX_RANK> extents{};
  const int count = check(H5Pget_chunk(properties, extents.size(), extents.data()));
  const Coords chunk = Shape(extents.begin(), extents.begin() + count);
  std::int64_t room = kMaxBlockBytes / static_cast<std::int64_t>(dtype.itemsize());
  for (const std::int64_t extent : chunk) room = extent > 0 ? room / extent : 0;
  if (count != rank || room == 0) {
    fail<DataError>("its chunks of {} do not suit it, or are past the limit of {} bytes",
                    to_string(chunk), kMaxBlockBytes);
  }
  return chunk;
}

}  // namespace

void place_blocks(FileVariable& variable, const ReadFilePtr& file, hid_t dataset, hid_t properties,
                  ElementType type) {
  ArrayGeometry& geometry = variable.geometry;
  const H5D_layout_t layout = H5Pget_layout(properties);
  const bool chunked = layout == H5D_CHUNKED;
  if (chunked) {
    geometry.block_shape = geometry.chunk_shape =
        chunk_shape_of(properties, geometry.shape.size(), geometry.dtype);
  }
  Pipeline pipeline(properties);
  variable.codec = pipeline.name();
  variable.filters = pipeline.parameters();
  variable.is_chunked = chunked;
  const DatasetInFile where{file, address_of(dataset), variable.stored_shape, geometry.block_shape};
  H5D_space_status_t space = H5D_SPACE_STATUS_ALLOCATED;
  if (!chunked) check(H5Dget_space_status(dataset, &space));
  if (space == H5D_SPACE_STATUS_NOT_ALLOCATED) return;

  const bool is_string = type.dtype == string_;
  if (is_string) type.in_memory = reference_type(file->addressing());
  if ((type.is_plain || is_string) && chunked && !pipeline.needs_library()) {
    unsigned options = 0;
    check(H5Pget_chunk_opts(properties, &options));
    variable.big_endian = type.big_endian;
    variable.placement = std::make_shared<RawChunks>(
        where, std::move(pipeline), (options & H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS) == 0);
  } else if (type.is_plain && layout == H5D_CONTIGUOUS && variable.stored_shape == geometry.shape) {
    const haddr_t offset = H5Dget_offset(dataset);
    file->bytes()->check_range(offset, byte_size(geometry.shape, geometry.dtype));
    variable.big_endian = type.big_endian;
    variable.placement = place_records(file->bytes(), geometry, offset);
  } else if (const std::string filter = pipeline.unknown_to_library(); !filter.empty()) {
    fail<DataError>("the HDF5 filter {} is unsupported with its type or its other filters", filter);
  } else {
    variable.placement = std::make_shared<LibraryBlocks>(where, std::move(type.in_memory), chunked);
  }
  if (is_string) variable.placement = std::make_shared<Strings>(where, variable.placement);
}

}  // namespace chunkwise::internal::hdf5
