#include "format/netcdf/hdf5/heap.hpp"

#include <algorithm>
#include <cstring>
#include <string_view>

#include "base/parsing.hpp"
#include "format/netcdf/typed_attributes.hpp"

namespace chunkwise::internal::hdf5 {

namespace {

constexpr std::string_view kSignature = "GCOL\x01";
constexpr const char* kReferenceTag = "chunkwise heap reference";
constexpr std::size_t kAlignment = 8;
/// In the header of a collection, and of each object, a size follows so many bytes.
constexpr std::size_t kBeforeSize = 8;

void require(bool sound) {
  if (!sound) throw DataError("HDF5's heap of strings and lists is damaged");
}

std::uint64_t number_at(const std::byte* from, std::size_t size) {
  std::uint64_t number = 0;
  std::memcpy(&number, from, std::min(size, sizeof(number)));
  return number;
}

std::size_t aligned(std::size_t size) { return (size + kAlignment - 1) / kAlignment * kAlignment; }

/// A conversion that leaves the stored bytes as they are.
herr_t keep_references(hid_t from, hid_t to, H5T_cdata_t* step, std::size_t /*count*/,
                       std::size_t /*stride*/, std::size_t /*background_stride*/, void* /*values*/,
                       void* /*background*/, hid_t /*transfer*/) {
  if (step->command != H5T_CONV_INIT) return 0;
  step->need_bkg = H5T_BKG_NO;
  char* tag = H5Tget_tag(to);
  const bool is_ours = tag != nullptr && std::strcmp(tag, kReferenceTag) == 0;
  H5free_memory(tag);
  return is_ours && H5Tget_size(from) == H5Tget_size(to) ? 0 : -1;
}

}  // namespace

bool GlobalHeap::starts_collection(ByteView bytes) {
  return as_text(bytes).starts_with(kSignature);
}

void GlobalHeap::load(std::uint64_t offset) {
  if (offset == loaded_) return;
  loaded_ = UINT64_MAX;
  objects_.clear();
  require(offset <= file_.size() && kLeastCollectionBytes <= file_.size() - offset);
  collection_.resize(kLeastCollectionBytes);
  file_.read(offset, collection_);
  const auto size_after = [&](std::size_t header) {
    return number_at(&collection_[header + kBeforeSize], addressing_.length_bytes);
  };
  const std::uint64_t end = size_after(0);
  require(starts_collection(collection_) && end >= kLeastCollectionBytes &&
          end <= file_.size() - offset);
  collection_.resize(end);
  file_.read(offset + kLeastCollectionBytes, std::span(collection_).subspan(kLeastCollectionBytes));

  const std::size_t header = aligned(kBeforeSize + addressing_.length_bytes);
  for (std::size_t at = header; at + header <= end;) {
    const std::uint64_t index = number_at(&collection_[at], 2);
    const std::uint64_t size = size_after(at);
    // The object 0 is the free space at the end, and counts its own header.
    if (index == 0) {
      require(size == end - at);
      break;
    }
    at += header;
    require(size <= end - at && aligned(size) <= end - at);
    require(objects_.emplace(index, ByteView(collection_).subspan(at, size)).second);
    at += aligned(size);
  }
  loaded_ = offset;
}

ByteView GlobalHeap::items(const std::byte* reference, std::size_t itemsize) {
  const std::uint64_t count = number_at(reference, 4);
  const std::uint64_t address = number_at(reference + 4, addressing_.address_bytes);
  if (address == 0 && count == 0) return {};
  require(address < file_.size());
  load(addressing_.base + address);
  const auto found = objects_.find(number_at(reference + 4 + addressing_.address_bytes, 4));
  require(found != objects_.end() && found->second.size() == count * itemsize);
  return found->second;
}

std::string GlobalHeap::text(const std::byte* reference) {
  const std::string_view text = as_text(items(reference, 1));
  return as_utf8(text.substr(0, text.find('\0')));
}

Id reference_type(const Addressing& addressing) {
  Id type(H5Tcreate(H5T_OPAQUE, addressing.reference_bytes()));
  check(H5Tset_tag(type, kReferenceTag));
  return type;
}

void allow_reading_references() {
  check(H5Tregister(H5T_PERS_SOFT, "chunkwise", Id(H5Tvlen_create(H5T_NATIVE_CHAR)),
                    reference_type({}), keep_references));
}

}  // namespace chunkwise::internal::hdf5
