#include "store/zip_bytes.hpp"

#include <zip.h>

#include <cerrno>
#include <map>
#include <memory>
#include <vector>

#include "store/file.hpp"

namespace chunkwise::internal {

namespace {

/// 1 January 1980, the first that a zip file can have.
constexpr zip_uint16_t kFirstDate = 0x21;

void check(bool succeeded) {
  if (!succeeded) fail_io("write", "a zip file in memory", ENOMEM);
}

std::map<std::string, Bytes> take_values(Store& store, const std::string& prefix) {
  std::map<std::string, Bytes> values;
  for (std::vector<std::string> waiting{prefix}; !waiting.empty();) {
    const std::string key = std::move(waiting.back());
    waiting.pop_back();
    for (const std::string& name : store.list(key)) waiting.push_back(join_key(key, name));
    if (const std::unique_ptr<Value> value = store.open(key)) {
      value->read(0, values[key.substr(prefix.size() + 1)] = Bytes(value->size()));
      store.erase(key);
    }
  }
  return values;
}

void write_entries(zip_source_t* file, const std::map<std::string, Bytes>& values) {
  std::unique_ptr<zip_t, decltype(&zip_discard)> zip(
      zip_open_from_source(file, ZIP_TRUNCATE, nullptr), zip_discard);
  check(zip != nullptr);
  zip_source_keep(file);
  for (const auto& [name, bytes] : values) {
    zip_source_t* source = zip_source_buffer(zip.get(), bytes.data(), bytes.size(), 0);
    check(source != nullptr);
    const zip_int64_t index = zip_file_add(zip.get(), name.c_str(), source, 0);
    if (index < 0) zip_source_free(source);
    check(index >= 0 && zip_set_file_compression(zip.get(), index, ZIP_CM_STORE, 0) == 0 &&
          zip_file_set_dostime(zip.get(), index, 0, kFirstDate, 0) == 0);
  }
  check(zip_close(zip.get()) == 0);
  static_cast<void>(zip.release());  // NOLINT(bugprone-unused-return-value): closing freed it
}

}  // namespace

Bytes move_into_zip(Store& store, const std::string& prefix) {
  const std::unique_ptr<zip_source_t, decltype(&zip_source_free)> file(
      zip_source_buffer_create(nullptr, 0, 0, nullptr), zip_source_free);
  check(file != nullptr);
  write_entries(file.get(), take_values(store, prefix));
  zip_stat_t facts;
  check(zip_source_stat(file.get(), &facts) == 0 && zip_source_open(file.get()) == 0);
  Bytes bytes(facts.size);
  check(zip_source_read(file.get(), bytes.data(), bytes.size()) == std::ssize(bytes));
  return bytes;
}

}  // namespace chunkwise::internal
