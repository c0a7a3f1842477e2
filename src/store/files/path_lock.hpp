#pragma once

#include <cstdint>
#include <string>

namespace chunkwise::internal {

/// An advisory lock on the file or folder that a path names. It ends with this object, or with the
/// process. Failures throw IoError.
class PathLock {
 public:
  enum class State : std::uint8_t {
    Held,
    Busy,
    Absent,
    /// The file system has no locks, or the path may not be read.
    Unsupported
  };

  /// Returns at once.
  static PathLock attempt(const std::string& path);
  /// The same for a lock that others of its kind may hold too.
  static PathLock attempt_shared(const std::string& path);
  /// Waits while it is busy, or until `check_stop` throws.
  static PathLock await(const std::string& path);

  PathLock(PathLock&& other) noexcept;
  PathLock& operator=(PathLock&&) = delete;
  ~PathLock();

  [[nodiscard]] State state() const { return state_; }
  /// The errno value that explains a state other than `Held`.
  [[nodiscard]] int failure() const { return failure_; }
  /// Whether the path still names what it did.
  [[nodiscard]] bool is_in_place() const;

 private:
  PathLock(std::string path, int access, int operation);

  std::string path_;
  int descriptor_;
  int failure_ = 0;
  State state_ = State::Unsupported;
};

}  // namespace chunkwise::internal
