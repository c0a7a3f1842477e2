#include "store/guarded_put.hpp"

#include <algorithm>
#include <cerrno>
#include <utility>

#include "base/fail.hpp"
#include "store/file.hpp"
#include "store/revision.hpp"

namespace chunkwise::internal {

GuardedPut::GuardedPut(StorePtr store, std::string key)
    : store_(std::move(store)),
      key_(std::move(key)),
      guarded_(dynamic_cast<SharedStore&>(*store_).guarding({key_})),
      had_value_(guarded_->open_for(key_, {1}) != nullptr) {}

void GuardedPut::commit(ByteView bytes, bool replace) const {
  const std::string shown = store_->describe(key_);
  if (had_value_ && !replace) fail_io("create", shown, EEXIST);
  try {
    guarded_->put(key_, bytes);
  } catch (const Conflict&) {
    // A request that is repeated because its answer was lost conflicts with itself.
    if (is_stored(bytes)) return;
    if (!replace) fail_io("create", shown, EEXIST);
    fail<StaleError>("another writer has changed {} as it was being saved; save it again", shown);
  }
}

bool GuardedPut::is_stored(ByteView bytes) const {
  const std::unique_ptr<Value> value = store_->open_for(key_, {1});
  if (!value || value->size() != bytes.size()) return false;
  Bytes buffer;
  for (std::size_t offset = 0; offset < bytes.size(); offset += buffer.size()) {
    buffer.resize(std::min<std::size_t>(bytes.size() - offset, 32 * kMiB));
    value->read(offset, buffer);
    if (!std::ranges::equal(buffer, bytes.subspan(offset, buffer.size()))) return false;
  }
  return true;
}

}  // namespace chunkwise::internal
