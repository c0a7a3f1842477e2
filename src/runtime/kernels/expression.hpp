#pragma once

#include <optional>
#include <span>
#include <vector>

#include "runtime/kernels/stages.hpp"

namespace chunkwise::internal {

/// A formula that is ready to run on any box of its shape. Safe to share between threads.
/// Copies share their kernels and their reads.
class Expression {
 public:
  /// `cache_bytes` is what its blocks need of the cache, in the order that it will be run in.
  Expression(const Formula& formula, std::int64_t cache_bytes);

  [[nodiscard]] const Coords& shape() const { return shape_; }
  [[nodiscard]] DType dtype(std::size_t output = 0) const { return dtypes_[output]; }

  /// Writes the formula's outputs for `box`, which is not empty. Each of `outputs` points at the
  /// box's first element.
  void evaluate(Worker& worker, const Box& box, std::span<const Strided> outputs) const;
  void evaluate(Worker& worker, const Box& box, const Strided& output) const {
    evaluate(worker, box, {&output, 1});
  }
  /// Returns the only output in C order, in memory that it takes from the worker.
  Strided evaluate(Worker& worker, const Box& box) const;

  /// A hint that all of `box` is about to be evaluated.
  void expect(Worker& worker, const Box& box) const;

  template <class Visitor>
  void for_each_read(Visitor visit) const {
    for (const KernelStage& stage : stages_->list) {
      for (const Read& read : stage.reads) {
        if (read.input()) visit(read);
      }
    }
  }

  [[nodiscard]] const std::vector<Access>& accesses() const { return accesses_; }
  /// What each worker needs, the blocks that it holds included.
  [[nodiscard]] std::int64_t worker_bytes() const { return worker_bytes_; }
  [[nodiscard]] std::int64_t cache_bytes() const { return cache_bytes_; }
  /// How many operations are fused; 0 for a copy.
  [[nodiscard]] std::size_t operations() const { return operations_; }

 private:
  void evaluate_tile(Worker& worker, const Box& box, std::span<const Strided> outputs) const;

  Coords shape_;
  std::vector<Access> accesses_;
  std::vector<DType> dtypes_;
  std::shared_ptr<const KernelStages> stages_;
  std::size_t operations_;
  /// Copies and constants need no kernel.
  bool is_copy_;
  std::optional<Scalar> constant_;
  std::int64_t tile_elements_;
  std::int64_t widest_item_ = sizeof(double);
  std::int64_t worker_bytes_ = 0;
  std::int64_t cache_bytes_;
};

/// Every input that the expressions read, directly or through computed inputs, once each.
std::vector<const Input*> inputs_under(std::span<const Expression* const> expressions);

}  // namespace chunkwise::internal
