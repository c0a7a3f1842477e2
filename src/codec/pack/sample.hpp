#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>

#include "codec/pack/format.hpp"

namespace chunkwise::internal::pack {

/// A few words from all over a page, from which the encoder guesses what the page is like.
/// A wrong guess costs space, never a value.
template <class Word>
class Sample {
 public:
  explicit Sample(std::span<const Word> words);

  /// A word that is common and far from the others, such as NaN or a fill value.
  [[nodiscard]] std::optional<Word> find_hole() const;

  /// Leaves out `hole`. If nothing else was sampled, `other` stands for the rest of the page.
  void drop(Word hole, Word other);

  /// A word in the middle of the sample, with the low bits that all of it shares.
  [[nodiscard]] Word middle() const;

  [[nodiscard]] bool has_both_signs() const;

  /// Takes the words as floats. A scaling that probably makes integers of the whole page, and
  /// narrower residuals than the floats' bits would.
  [[nodiscard]] std::optional<Scaling> find_scaling() const;

 private:
  static constexpr std::size_t kSize = 32;

  std::array<Word, kSize> words_;
};

}  // namespace chunkwise::internal::pack
