#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <vector>

#include "base/scratch.hpp"
#include "base/strided.hpp"
#include "jit/kernel.hpp"

namespace chunkwise::internal {

/// A program with its scalars, which runs on boxes of any shape and strides. It compiles the forms
/// of its kernel as they are needed. Safe to share between threads.
class Routine {
 public:
  Routine(Program program, const std::vector<Scalar>& scalars);
  Routine(Routine&& other) noexcept;
  Routine& operator=(Routine&&) = delete;
  ~Routine();

  /// `arrays` has the program's inputs and then its outputs, and is overwritten. A fold's state has
  /// stride 0 along the axes that it folds. Throws ValueError if a Require instruction fails.
  void run(const Coords& shape, std::span<Strided> arrays, Scratch& scratch) const;

 private:
  struct Compiled {
    KernelForm form;
    Kernel kernel;
    const Compiled* next;
  };

  [[nodiscard]] Kernel::Entry entry_for(const KernelForm& form) const;
  void run_rows(const Coords& shape, int inner, std::span<const Strided> arrays,
                Scratch& scratch) const;

  Program program_;
  std::vector<std::uint64_t> scalars_;
  std::size_t inputs_;
  std::vector<std::int64_t> itemsizes_;
  bool needs_short_runs_;
  mutable std::atomic<const Compiled*> compiled_ = nullptr;
};

}  // namespace chunkwise::internal
