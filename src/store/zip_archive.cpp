#include "store/zip_archive.hpp"

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <list>
#include <utility>

#include "base/fail.hpp"
#include "store/copying.hpp"
#include "store/files/file.hpp"
#include "store/zip_store.hpp"

namespace chunkwise::internal {

namespace {

/// Fills as much of the start of `out` as one of the extracts has, and returns how much that is.
std::size_t copy_from(const ZipReader::Extracts& extracts, std::uint64_t offset, MutableBytes out) {
  const auto after = extracts.upper_bound(offset);
  if (after == extracts.begin()) return 0;
  const auto& [start, bytes] = *std::prev(after);
  if (offset - start >= bytes.size()) return 0;
  const ByteView rest = ByteView(bytes).subspan(offset - start);
  return std::ranges::copy(rest.first(std::min(rest.size(), out.size())), out.begin()).out -
         out.begin();
}

/// Adds an uncompressed entry for each name, and closes the zip file. Errors name `shown`.
void write_entries(ZipHandle zip, const std::vector<std::string>& names, const std::string& shown,
                   const std::function<zip_source_t*(zip_t*, const std::string&)>& source_for,
                   bool has_fixed_date) {
  constexpr zip_uint16_t kFirstDate = 0x21;  // 1 January 1980, the first that a zip file can have.
  const auto check = [&](bool succeeded) {
    if (succeeded) return;
    const int code = zip ? zip_error_code_system(zip_get_error(zip.get())) : 0;
    fail_io("write", shown, code != 0 ? code : EIO);
  };
  check(zip != nullptr);
  for (const std::string& name : names) {
    zip_source_t* source = source_for(zip.get(), name);
    check(source != nullptr);
    const zip_int64_t index = zip_file_add(zip.get(), name.c_str(), source, 0);
    if (index < 0) zip_source_free(source);
    check(index >= 0 && zip_set_file_compression(zip.get(), index, ZIP_CM_STORE, 0) == 0);
    check(!has_fixed_date || zip_file_set_dostime(zip.get(), index, 0, kFirstDate, 0) == 0);
  }
  check(zip_close(zip.get()) == 0);
  static_cast<void>(zip.release());  // NOLINT(bugprone-unused-return-value): closing freed it
}

}  // namespace

ZipReader::ZipReader(const Value& file, std::string path, Extracts* directory)
    : file_(file),
      path_(std::move(path)),
      directory_(directory),
      fills_directory_(directory != nullptr && directory->empty()),
      least_(kMiB) {
  zip_error_t error{};
  zip_source_t* source = zip_source_function_create(serve, this, &error);
  if (source == nullptr) throw std::bad_alloc();
  handle_.reset(zip_open_from_source(source, ZIP_RDONLY, &error));
  fills_directory_ = false;
  if (handle_) return;
  zip_source_free(source);
  fail(&error);
}

void ZipReader::read_at_least(std::uint64_t bytes) {
  least_ = bytes;
  latest_.clear();
}

void ZipReader::fail(zip_error_t* error) const {
  const std::string words = zip_error_strerror(error);
  zip_error_fini(error);
  if (failure_) std::rethrow_exception(failure_);
  internal::fail<DataError>("the zip file {} is damaged or unsupported: {}", path_, words);
}

zip_int64_t ZipReader::serve(void* state, void* data, zip_uint64_t length,
                             zip_source_cmd_t command) {
  auto& reader = *static_cast<ZipReader*>(state);
  switch (command) {
    case ZIP_SOURCE_SUPPORTS:
      return ZIP_SOURCE_SUPPORTS_SEEKABLE;
    case ZIP_SOURCE_READ:
      return reader.read({static_cast<std::byte*>(data), length});
    case ZIP_SOURCE_TELL:
      return static_cast<zip_int64_t>(reader.position_);
    case ZIP_SOURCE_SEEK: {
      const zip_int64_t to = zip_source_seek_compute_offset(reader.position_, reader.file_.size(),
                                                            data, length, &reader.error_);
      if (to < 0) return -1;
      reader.position_ = static_cast<std::uint64_t>(to);
      return 0;
    }
    case ZIP_SOURCE_STAT:
      static_cast<zip_stat_t*>(data)->size = reader.file_.size();
      static_cast<zip_stat_t*>(data)->valid |= ZIP_STAT_SIZE;
      return sizeof(zip_stat_t);
    case ZIP_SOURCE_ERROR:
      return zip_error_to_data(&reader.error_, data, length);
    default:  // Opening, closing and freeing
      return 0;
  }
}

zip_int64_t ZipReader::read(MutableBytes out) {
  out = out.first(std::min<std::uint64_t>(out.size(), file_.size() - position_));
  try {
    if (directory_ != nullptr) {
      read_remote(position_, out);
    } else {
      file_.read(position_, out);
    }
    position_ += out.size();
    return std::ssize(out);
  } catch (const DataError&) {
    zip_error_set(&error_, ZIP_ER_EOF, 0);
  } catch (...) {
    failure_ = std::current_exception();
    zip_error_set(&error_, ZIP_ER_READ, EIO);
  }
  return -1;
}

void ZipReader::read_remote(std::uint64_t offset, MutableBytes out) {
  while (!out.empty()) {
    std::size_t count = copy_from(*directory_, offset, out);
    if (count == 0) count = copy_from(latest_, offset, out);
    if (count == 0 && out.size() >= least_ && !fills_directory_) {
      file_.read(offset, out);
      return;
    }
    if (count == 0) {
      Bytes bytes(std::min(std::max<std::uint64_t>(least_, out.size()), file_.size() - offset));
      file_.read(offset, bytes);
      latest_.clear();
      (fills_directory_ ? *directory_ : latest_)[offset] = std::move(bytes);
    }
    offset += count;
    out = out.subspan(count);
  }
}

void write_zip(const std::string& folder, const std::string& path, const std::string& shown) {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator at(folder, error), end; !error && at != end;
       at.increment(error)) {
    if (at->is_regular_file()) names.push_back(at->path().native().substr(folder.size() + 1));
  }
  if (error) fail_io("write", shown, error.value());
  std::ranges::sort(names);
  const auto source_for = [&](zip_t* zip, const std::string& name) {
    return zip_source_file(zip, join_key(folder, name).c_str(), 0, -1);
  };
  write_entries({zip_open(path.c_str(), ZIP_CREATE | ZIP_EXCL, nullptr), zip_discard}, names, shown,
                source_for, false);
}

Bytes move_into_zip(Store& store, const std::string& prefix) {
  const std::unique_ptr<zip_source_t, decltype(&zip_source_free)> file(
      zip_source_buffer_create(nullptr, 0, 0, nullptr), zip_source_free);
  ZipHandle handle(zip_open_from_source(file.get(), ZIP_TRUNCATE, nullptr), zip_discard);
  if (!handle) throw std::bad_alloc();
  zip_source_keep(file.get());
  std::list<std::string> values;  // libzip reads them only when it closes the file.
  const auto source_for = [&](zip_t* zip, const std::string& name) {
    const std::string& value = values.emplace_back(store.open(join_key(prefix, name))->text());
    store.erase(join_key(prefix, name));
    return zip_source_buffer(zip, value.data(), value.size(), 0);
  };
  write_entries(std::move(handle), keys_below(store, prefix), "a zip file in memory", source_for,
                true);
  values.clear();
  zip_stat_t facts;
  if (zip_source_stat(file.get(), &facts) != 0 || zip_source_open(file.get()) != 0)
    throw std::bad_alloc();
  Bytes bytes(facts.size);
  if (zip_source_read(file.get(), bytes.data(), bytes.size()) != std::ssize(bytes))
    throw std::bad_alloc();
  return bytes;
}

}  // namespace chunkwise::internal
