#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>

#include "chunkwise/array.hpp"

#pragma GCC visibility push(default)
namespace chunkwise {

namespace random {

/// The shape and type of a draw. With no `size`, the parameters' broadcast shape is used.
struct DrawOptions {
  std::optional<Shape> size{};
  std::optional<DType> dtype{};
};

/// Draws lazy random arrays. An element depends on the seed, on how many draws came before and on
/// its own index, and on nothing else. Copies share their count of draws.
class Generator {
 public:
  explicit Generator(std::uint64_t seed);

  Array random(const DrawOptions& options = {});
  Array uniform(const Operand& low = 0.0, const Operand& high = 1.0,
                const DrawOptions& options = {});
  Array integers(const Operand& low, const Operand& high, const DrawOptions& options = {},
                 bool endpoint = false);
  Array standard_normal(const DrawOptions& options = {});
  Array normal(const Operand& loc = 0.0, const Operand& scale = 1.0,
               const DrawOptions& options = {});
  Array lognormal(const Operand& mean = 0.0, const Operand& sigma = 1.0,
                  const DrawOptions& options = {});
  Array exponential(const Operand& scale = 1.0, const DrawOptions& options = {});
  Array gamma(const Operand& shape, const Operand& scale = 1.0, const DrawOptions& options = {});
  Array beta(const Operand& a, const Operand& b, const DrawOptions& options = {});
  Array bernoulli(const Operand& p = 0.5, const DrawOptions& options = {});
  Array binomial(const Operand& n, const Operand& p, const DrawOptions& options = {});
  Array poisson(const Operand& lam = 1.0, const DrawOptions& options = {});

 private:
  std::uint64_t seed_;
  std::shared_ptr<std::atomic<std::uint64_t>> draws_;
};

/// With no seed, takes one from the system.
Generator default_rng(std::optional<std::uint64_t> seed = {});

}  // namespace random

}  // namespace chunkwise
#pragma GCC visibility pop
