#include "store/value_stamp.hpp"

#include <functional>

#include "base/packing.hpp"
#include "store/file.hpp"

namespace chunkwise::internal {

ValueStamp stamp_of_value(const Value* value) {
  if (value == nullptr) return kAbsentStamp;
  const std::hash<std::string> hash;
  if (const File* file = value->file()) {
    const FileStamp stamp = file->stamp();
    return hash(packed_text(stamp.inode, stamp.size, stamp.seconds, stamp.nanoseconds));
  }
  const auto* tagged = dynamic_cast<const TaggedValue*>(value);
  return tagged != nullptr ? hash(packed_text(tagged->tag(), value->size())) : kUnknownStamp;
}

}  // namespace chunkwise::internal
