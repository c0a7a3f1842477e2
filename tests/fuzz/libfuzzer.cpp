// usage: fuzzer FOLDER [libFuzzer's options]. The folder holds the corpus, and names the target.

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <stdexcept>

#include "chunkwise/error.hpp"
#include "targets.hpp"

namespace {
const chunkwise::fuzz::Target* chosen = nullptr;
}  // namespace

extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  using chunkwise::fuzz::kTargets;
  const std::filesystem::path corpus = *argc > 1 ? (*argv)[1] : "";
  const auto* found =
      std::ranges::find(kTargets, corpus.filename().native(), &chunkwise::fuzz::Target::name);
  if (found == kTargets.end()) throw std::invalid_argument("the folder must name a target");
  chosen = *found;
  std::filesystem::create_directories(corpus);
  int number = 0;
  for (const std::string& seed : chosen->seeds()) {
    std::ofstream(corpus / std::to_string(number++), std::ios::binary) << seed;
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    chosen->run({reinterpret_cast<const char*>(data), size});
  } catch (const chunkwise::Error&) {
    return 0;
  }
  return 0;
}
