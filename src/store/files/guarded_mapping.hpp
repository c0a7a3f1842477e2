#pragma once

#include <cstddef>
#include <memory>

#include "store/files/file.hpp"

namespace chunkwise::internal {

struct GuardedRange;

/// A file that is mapped for reading. Touching a page that another program has cut off raises
/// SIGBUS, which would kill the process; here a handler puts zeros there, and notes that it has.
/// Any other SIGBUS goes to the handler that was there before.
class GuardedMapping {
 public:
  /// The file must not be empty.
  explicit GuardedMapping(const File& file);
  GuardedMapping(const GuardedMapping&) = delete;
  GuardedMapping& operator=(const GuardedMapping&) = delete;
  ~GuardedMapping();

  [[nodiscard]] std::byte* data() const { return memory_.get(); }

  /// Whether no zeros have taken the place of the file's bytes. Call it before reading, too: it
  /// puts the handler back if another has displaced it, as Python's faulthandler does.
  [[nodiscard]] bool is_intact() const;

 private:
  std::size_t size_;
  std::shared_ptr<std::byte> memory_;
  GuardedRange* range_ = nullptr;
};

}  // namespace chunkwise::internal
