#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "chunkwise/mpi.hpp"
#include "cluster/collective/exchange/patch.hpp"

namespace chunkwise::internal::inline collective {

/// A write takes each element from one rank. A read gives it to all that hold it or its ghost.
enum class Traffic : std::uint8_t { Write, Read };

/// Who holds which elements of an array, as one rank knows it. Immutable.
class Decomposition {
 public:
  virtual ~Decomposition() = default;

  [[nodiscard]] const Coords& shape() const { return shape_; }
  [[nodiscard]] const Coords& ghosts() const { return ghosts_; }
  [[nodiscard]] virtual Coords grid() const { return {}; }
  /// For each axis, the longest length at whose multiples all borders between ranks lie.
  [[nodiscard]] virtual Coords tile() const = 0;

  /// This rank's, one for each buffer, without ghost cells.
  [[nodiscard]] const std::vector<Patch>& own() const { return own_; }
  [[nodiscard]] Coords padded_shape(const Patch& patch) const;

  /// All that have an element in the box, sorted by rank and buffer.
  [[nodiscard]] std::vector<Patch> holders(const Box& box, Traffic traffic) const;
  /// Those of them that are this rank's.
  [[nodiscard]] std::vector<Patch> own_in(const Box& box, Traffic traffic) const;
  /// How many elements this rank gives or gets in all.
  [[nodiscard]] std::int64_t own_count(Traffic traffic) const;

 protected:
  /// `rank` is this one's among the compute ranks, or -1.
  Decomposition(const Coords& shape, const Coords& ghosts, int rank)
      : shape_(shape), ghosts_(ghosts), rank_(rank) {}

  [[nodiscard]] int rank() const { return rank_; }
  void add_own(Patch patch) { own_.push_back(std::move(patch)); }

  /// As `holders`, but without ghost cells.
  [[nodiscard]] virtual std::vector<Patch> meeting(const Box& box, Traffic traffic) const = 0;
  /// Whether each rank has a copy of the whole, of which rank 0's is written.
  [[nodiscard]] virtual bool replicated() const { return false; }

 private:
  [[nodiscard]] Patch reach(Patch patch, Traffic traffic) const;

  Coords shape_;
  Coords ghosts_;
  int rank_;
  std::vector<Patch> own_;
};

using DecompositionPtr = std::shared_ptr<const Decomposition>;

// All that follow throw ValueError for arguments that make no decomposition.

/// One width for each axis, from none, one or as many.
Coords ghosts_for(const Coords& shape, const Coords& given);

/// The ranks along each axis. If none are `given`, the most even load with the least surface.
Coords process_grid(const Coords& shape, const std::vector<mpi::Spread>& axes, const Coords& given,
                    int ranks);

DecompositionPtr regular_decomposition(const Coords& shape, const std::vector<mpi::Spread>& axes,
                                       const Coords& grid, const Coords& ghosts, int ranks,
                                       int rank);

/// One rank's boxes, as bytes for the others.
std::string encode_boxes(const Coords& shape, const std::vector<mpi::Region>& boxes);

/// From the encoded boxes of all compute ranks, one after another. It finds any gap, but only the
/// overlaps of `rank`'s boxes.
DecompositionPtr irregular_decomposition(const Coords& shape, std::string_view boxes,
                                         const Coords& ghosts, int rank);

}  // namespace chunkwise::internal::inline collective
