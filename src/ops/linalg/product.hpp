#pragma once

#include "graph/node.hpp"

namespace chunkwise::internal {

/// The sum over the depth axes of left[batch, rows, depth] times right[batch, depth, columns], with
/// the axes [batch, rows, columns]. The operands have one type, and agree on the shared extents.
NodePtr matrix_product(const NodePtr& left, const NodePtr& right, int batch_rank, int depth_rank);

/// A number for each axis of a product, which sums left[batch, rows, depth] times
/// right[batch, depth, columns] over the depth. Each group may have any number of axes.
struct ProductAxes {
  Coords batch;
  Coords rows;
  Coords columns;
  Coords depth;

  /// From the numbers for the operands' axes. A shared axis gets the larger of its two.
  static ProductAxes of(const Coords& left, const Coords& right, int batch_rank, int depth_rank);

  [[nodiscard]] Coords left() const;
  [[nodiscard]] Coords right() const;
  [[nodiscard]] Coords result() const;
};

struct ProductTiling {
  /// What one step multiplies.
  ProductAxes tile;
  /// Into how many separate sums the steps along the depth are split, to give more workers a share.
  std::int64_t splits;
  /// Whether tiles of the result are small and cheap enough to compute whenever they are read.
  bool streams;
};

/// `grain` is the block shape of the operands, with 0 where they have none. The thread count has no
/// say, since the tiles fix the order of additions.
ProductTiling tile_product(const ProductAxes& extents, const ProductAxes& grain, DType dtype,
                           std::int64_t budget);

}  // namespace chunkwise::internal
