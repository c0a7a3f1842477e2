#include "chunkwise/pack.hpp"

#include <stdexcept>

#include "chunkwise/chunkwise.hpp"
#include "targets.hpp"

namespace chunkwise::fuzz {

namespace {

constexpr std::array kDTypes = {float32, float64, int16, uint8, int64, bool_};

/// An input's first byte gives the dtype, and the next two the rows and columns.
constexpr std::size_t kHeaderBytes = 3;

std::vector<std::string> seeds() {
  constexpr std::int64_t kRows = 12;
  constexpr std::int64_t kColumns = 70;
  const Operands operands{{"x", arange(kRows * kColumns)}};
  std::vector<std::string> inputs;
  for (const char* text : {"x * 0", "x / 10", "100 + x % 70 + 1e6 * (x % 97 == 0)",
                           "where(x % 70 < 20, -9999, 50 + x % 7 / 4)", "x * x % 101 - 50"}) {
    for (std::size_t kind = 0; kind < kDTypes.size(); ++kind) {
      const Array array = expr(text, operands).astype(kDTypes[kind]);
      std::vector<std::byte> values(array.nbytes());
      array.read_into(values.data());
      const auto encoded = pack_encode(values, {kRows, kColumns}, kDTypes[kind]);
      inputs.push_back({static_cast<char>(kind), kRows - 1, kColumns - 1});
      inputs.back().append(reinterpret_cast<const char*>(encoded.data()), encoded.size());
    }
  }
  return inputs;
}

void run(std::string_view input) {
  if (input.size() < kHeaderBytes) throw ValueError("no header");
  const auto header = [&](int at) { return static_cast<unsigned char>(input[at]); };
  const DType dtype = kDTypes[header(0) % kDTypes.size()];
  const Shape shape{header(1) + 1, header(2) + 1};
  std::vector<std::byte> values(shape[0] * shape[1] * dtype.itemsize());
  pack_decode(std::as_bytes(std::span(input.substr(kHeaderBytes))), values, shape, dtype);

  std::vector<std::byte> again(values.size());
  pack_decode(pack_encode(values, shape, dtype), again, shape, dtype);
  if (again != values) throw std::logic_error("pack changed the values");
}

}  // namespace

const Target kPack{"pack", seeds, run};

}  // namespace chunkwise::fuzz
