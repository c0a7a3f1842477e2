#pragma once

#include <span>
#include <vector>

#include "runtime/kernels/formula.hpp"
#include "runtime/worker.hpp"

namespace chunkwise::internal {

/// Fetches one or more operands from an input. Operands that are small shifts of each other, as in
/// a stencil, are fetched together, with a halo.
class Read {
 public:
  /// `operand` is the place of the access among a kernel's arrays.
  Read(const Access& access, std::size_t operand);

  /// Takes `access` in as well, if it is such a shift.
  bool join(const Access& access, std::size_t operand);

  [[nodiscard]] const InputPtr& input() const { return hull_.input; }
  void announce(BlockCache& cache) const;
  /// Tells the input's reader that `box` is about to be fetched.
  void expect(Worker& worker, const Box& box) const;

  /// The numbers of the input's blocks that fetching `box` takes, or of the first very many.
  [[nodiscard]] std::vector<std::int64_t> blocks_in(const Box& box) const;

  /// Points its operands among `arrays` at their values in `box`, in place where that is possible.
  /// They last until the worker's innermost frame ends.
  void fetch(Worker& worker, const Box& box, std::span<Strided> arrays) const;
  /// Writes the values of its only operand to `out`.
  void copy_to(Worker& worker, const Box& box, const Strided& out) const;

 private:
  struct Member {
    std::size_t operand;
    IndexMap map;
    Coords shift;  // within the hull
  };

  /// `box` with the halo, and with one position along the axes that are broadcast.
  [[nodiscard]] Box fetched_box(const Box& box) const;
  /// The values of `fetched_box(box)`: in `out` if that is given and suits, else anywhere.
  Strided values(Worker& worker, const Box& box, const Strided* out) const;
  Strided indices(Worker& worker, const Box& fetched) const;
  /// The decoded block, in `room` if that is given and nothing else needs the block. Null if
  /// another worker is decoding it and `wait` is false.
  std::byte* block_data(Worker& worker, const Box& box, std::int64_t number, bool wait,
                        std::byte* room = nullptr) const;
  void gather(Worker& worker, const Box& box, Projection& projection, const Strided& out) const;

  Access hull_;
  Coords halo_;
  std::vector<Member> members_;
};

}  // namespace chunkwise::internal
