#include "store/zip_archive.hpp"

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <set>

#include "base/fail.hpp"
#include "store/zip_store.hpp"

namespace chunkwise::internal {

namespace {

/// libzip's view of a file, with a position of its own.
struct Cursor {
  const File& file;
  std::uint64_t size = file.size();
  std::uint64_t position = 0;
  zip_error_t error{};

  zip_int64_t read(void* data, std::uint64_t length) {
    const std::uint64_t count = std::min(length, size - position);
    try {
      file.read(position, {static_cast<std::byte*>(data), count});
      position += count;
      return static_cast<zip_int64_t>(count);
    } catch (const IoError& failure) {
      zip_error_set(&error, ZIP_ER_READ, failure.code());
    } catch (const std::exception&) {
      zip_error_set(&error, ZIP_ER_EOF, 0);
    }
    return -1;
  }

  static zip_int64_t serve(void* state, void* data, zip_uint64_t length, zip_source_cmd_t command) {
    auto* cursor = static_cast<Cursor*>(state);
    switch (command) {
      case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_SEEKABLE;
      case ZIP_SOURCE_READ:
        return cursor->read(data, length);
      case ZIP_SOURCE_TELL:
        return static_cast<zip_int64_t>(cursor->position);
      case ZIP_SOURCE_SEEK: {
        const zip_int64_t to = zip_source_seek_compute_offset(cursor->position, cursor->size, data,
                                                              length, &cursor->error);
        if (to < 0) return -1;
        cursor->position = static_cast<std::uint64_t>(to);
        return 0;
      }
      case ZIP_SOURCE_STAT:
        static_cast<zip_stat_t*>(data)->size = cursor->size;
        static_cast<zip_stat_t*>(data)->valid |= ZIP_STAT_SIZE;
        return sizeof(zip_stat_t);
      case ZIP_SOURCE_ERROR:
        return zip_error_to_data(&cursor->error, data, length);
      case ZIP_SOURCE_FREE:
        delete cursor;
        return 0;
      default:  // Opening and closing
        return 0;
    }
  }
};

}  // namespace

void fail_zip(zip_error_t* error, const std::string& path) {
  if (zip_error_system_type(error) == ZIP_ET_SYS && zip_error_code_system(error) != 0) {
    fail_io("read", path, zip_error_code_system(error));
  }
  const std::string words = zip_error_strerror(error);
  zip_error_fini(error);
  fail<DataError>("the zip file {} is damaged or unsupported: {}", path, words);
}

ZipHandle read_zip(const File& file, const std::string& path) {
  zip_error_t error{};
  auto* cursor = new Cursor{file};
  zip_source_t* source = zip_source_function_create(Cursor::serve, cursor, &error);
  if (source == nullptr) {
    delete cursor;
    throw std::bad_alloc();
  }
  ZipHandle zip(zip_open_from_source(source, ZIP_RDONLY, &error), zip_discard);
  if (zip) return zip;
  zip_source_free(source);
  fail_zip(&error, path);
}

void write_zip(const std::string& folder, const std::string& path, const std::string& shown) {
  std::set<std::string> files;
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator at(folder, error), end; !error && at != end;
       at.increment(error)) {
    if (at->is_regular_file()) files.insert(at->path());
  }
  if (error) fail_io("write", shown, error.value());

  ZipHandle zip(zip_open(path.c_str(), ZIP_CREATE | ZIP_EXCL, nullptr), zip_discard);
  const auto check = [&](bool succeeded) {
    if (succeeded) return;
    const int code = zip ? zip_error_code_system(zip_get_error(zip.get())) : 0;
    fail_io("write", shown, code != 0 ? code : EIO);
  };
  check(zip != nullptr);
  for (const std::string& file : files) {
    zip_source_t* source = zip_source_file(zip.get(), file.c_str(), 0, -1);
    check(source != nullptr);
    const zip_int64_t index = zip_file_add(zip.get(), &file[folder.size() + 1], source, 0);
    if (index < 0) zip_source_free(source);
    check(index >= 0 && zip_set_file_compression(zip.get(), index, ZIP_CM_STORE, 0) == 0);
  }
  check(zip_close(zip.get()) == 0);
  static_cast<void>(zip.release());  // NOLINT(bugprone-unused-return-value): closing freed it
}

}  // namespace chunkwise::internal
