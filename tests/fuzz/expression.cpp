#include "chunkwise/chunkwise.hpp"
#include "targets.hpp"

namespace chunkwise::fuzz {

namespace {

std::vector<std::string> seeds() {
  return {"sqrt(a**2 + b**2) / -k",
          "a - mean(a, axis=0, keepdims=True)",
          "where((a > 1e-3) & ~(b <= 0x10), a[::-1, ...], 1_000.5) // 2 % 3",
          "np.concat([a, a.T.T], axis=-1)[1:3, None, [0, 2]].astype('int16') << 1",
          "einsum('ij,j->i', a, b) @ (a @ b)",
          "pad(roll(a, 2, axis=1), ((1, 2), (0, 3)), mode='wrap').reshape((-1, 3))",
          "quantile(arange(2, 20, 3), 0.5) + linspace(0, 1, 6)"};
}

void run(std::string_view input) {
  static const Operands kOperands{{"a", ones({3, 6}, float32)}, {"b", arange(6)}, {"k", 2}};
  // A mask is counted at once, and may rightly take for ever.
  const Config before = config();
  Config impatient = before;
  impatient.check_interrupt = [] { throw Error("interrupted"); };
  set_config(impatient);
  try {
    expr(input, kOperands);
  } catch (...) {
    set_config(before);
    throw;
  }
  set_config(before);
}

}  // namespace

const Target kExpression{"expression", seeds, run};

}  // namespace chunkwise::fuzz
