#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "chunkwise/dtype.hpp"

namespace chunkwise::internal {

inline constexpr std::size_t kMaxUserParameters = 32;

/// A user's LLVM module, which is known to compile and link on this machine.
struct Bitcode {
  struct Export {
    enum class Kind : std::uint8_t { Scalar, Block, Unsupported };

    Kind kind = Kind::Unsupported;
    std::vector<DType> parameters{};
    DType result{};
    /// For the result and then each parameter: whether it is an integer that may be unsigned.
    std::vector<bool> unknown_signs{};
  };

  /// As the user gave it.
  std::string original;
  std::string bytes;
  /// Stands for `bytes` in the keys of kernels.
  std::string digest;
  std::map<std::string, Export, std::less<>> exports;
};

/// What Op::User calls: a function of `bitcode`, which joins the kernel, or else `loop`, which runs
/// between two kernels.
struct UserCode {
  std::shared_ptr<const Bitcode> bitcode{};
  std::string symbol{};
  std::function<void(std::int64_t count, const void* const* inputs, void* output)> loop{};
};

}  // namespace chunkwise::internal
