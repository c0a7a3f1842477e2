#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#include "base/fail.hpp"
#include "jit/bitcode.hpp"
#include "ops/user/user_functions.hpp"
#include "store/files/file.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

using ExportKind = Bitcode::Export::Kind;

struct internal::LibraryContents {
  struct Entry {
    ExportKind kind;
    std::optional<Signature> signature{};
    UserFunction function{};
    UserCode code{};
  };

  std::string name;
  std::map<std::string, Entry> entries{};

  static const LibraryContents& of(const Library& library) { return *library.contents_; }
  [[nodiscard]] Library freeze() const { return Library(std::make_shared<LibraryContents>(*this)); }

  [[nodiscard]] std::vector<std::string> names_of(ExportKind kind) const {
    std::vector<std::string> names;
    for (const auto& [key, entry] : entries) {
      if (entry.kind == kind) names.push_back(key);
    }
    return names;
  }

  [[nodiscard]] const Entry& find(const std::string& function, ExportKind kind) const {
    const auto found = entries.find(function);
    if (found == entries.end()) {
      std::vector<std::string_view> names;
      for (const auto& entry : entries) names.push_back(entry.first);
      fail<KeyError>("unknown function '{}.{}'; the library has {}", name, function,
                     fmt::join(names, ", "));
    }
    if (found->second.kind == kind) return found->second;
    if (kind == ExportKind::Block) {
      fail<TypeError>("{}.{} is not a block function; see chunkwise/block_function.h for the type",
                      name, function);
    }
    if (found->second.kind == ExportKind::Block) {
      fail<TypeError>("{}.{} is a block function; pass it to map_blocks or generate", name,
                      function);
    }
    fail<TypeError>(
        "{}.{} cannot be called: a scalar function takes at most {} bools, integers, "
        "floats or doubles, and returns one",
        name, function, kMaxUserParameters);
  }
};

namespace {

/// A function's destructor may wait for Python, so none runs under the lock.
struct Registry {
  /// Never destroyed, for the same reason.
  static Registry& instance() {
    static auto* const registry = new Registry;
    return *registry;
  }

  std::recursive_mutex mutex;
  std::map<std::string, Library, std::less<>> by_name;
};

void check_identifier(const std::string& name, const char* what) {
  const auto is_digit = [](unsigned char c) { return c >= '0' && c <= '9'; };
  const auto is_allowed = [&](unsigned char c) {
    const unsigned lower = c | 0x20U;
    return is_digit(c) || c == '_' || c >= 0x80 || (lower >= 'a' && lower <= 'z');
  };
  if (name.empty() || is_digit(name.front()) || !std::ranges::all_of(name, is_allowed)) {
    fail<ValueError>("'{}' cannot name a {}; use letters, digits and underscores", name, what);
  }
}

void check_library_name(const std::string& name) {
  check_identifier(name, "library");
  if (name == "np" || name == "numpy" || name == "cw") {
    fail<ValueError>("'{}' stands for the built-in functions; choose another name", name);
  }
}

std::shared_ptr<const Bitcode> read_library(const std::string& path) try {
  constexpr std::uint64_t kMaxMiB = 256;
  const File file = File::open(path, O_RDONLY);
  if (file.size() > kMaxMiB << 20) fail<ValueError>("it is larger than {} MiB", kMaxMiB);
  std::string content(file.size(), '\0');
  file.read(0, std::as_writable_bytes(std::span(content)));
  return read_bitcode(content);
} catch (const ValueError& error) {
  fail<ValueError>("cannot load the library {}: {}", path, error.what());
}

}  // namespace

Library::Library(std::shared_ptr<const LibraryContents> contents)
    : contents_(std::move(contents)) {}

const std::string& Library::name() const { return contents_->name; }

std::vector<std::string> Library::functions() const {
  return contents_->names_of(ExportKind::Scalar);
}

std::vector<std::string> Library::block_functions() const {
  return contents_->names_of(ExportKind::Block);
}

std::optional<Signature> Library::signature(const std::string& function) const {
  return contents_->find(function, ExportKind::Scalar).signature;
}

Array Library::call(const std::string& function, const std::vector<Operand>& operands) const {
  return contents_->find(function, ExportKind::Scalar).function(operands);
}

BlockFunction Library::block_function(const std::string& function,
                                      const std::map<std::string, Scalar>& params) const {
  return c_block_function(name() + "." + function,
                          contents_->find(function, ExportKind::Block).code, params);
}

Library load_library(const std::string& name, const std::string& path) {
  check_library_name(name);
  const std::shared_ptr<const Bitcode> bitcode = read_library(path);
  LibraryContents contents{name};
  for (const auto& [symbol, exported] : bitcode->exports) {
    LibraryContents::Entry entry{.kind = exported.kind, .code = {bitcode, symbol}};
    if (exported.kind == ExportKind::Scalar) {
      entry.signature = {exported.parameters, exported.result};
      entry.function = element_function(name + "." + symbol, *entry.signature, entry.code);
    }
    contents.entries.emplace(symbol, std::move(entry));
  }
  std::optional<Library> replaced;
  const std::scoped_lock lock(Registry::instance().mutex);
  replaced = find_library(name);
  return Registry::instance().by_name.insert_or_assign(name, contents.freeze()).first->second;
}

Library register_function(const std::string& library, const std::string& name,
                          UserFunction function) {
  check_library_name(library);
  check_identifier(name, "function");
  if (!function) fail<ValueError>("{}.{} is an empty function", library, name);
  std::optional<Library> replaced;
  const std::scoped_lock lock(Registry::instance().mutex);
  replaced = find_library(library);
  LibraryContents contents = replaced ? LibraryContents::of(*replaced) : LibraryContents{library};
  contents.entries[name] = {.kind = ExportKind::Scalar, .function = std::move(function)};
  return Registry::instance().by_name.insert_or_assign(library, contents.freeze()).first->second;
}

void unregister(const std::string& library) {
  std::optional<Library> removed;
  const std::scoped_lock lock(Registry::instance().mutex);
  removed = find_library(library);
  if (!removed) fail<KeyError>("there is no library named '{}'", library);
  Registry::instance().by_name.erase(library);
}

std::vector<Library> libraries() {
  const std::scoped_lock lock(Registry::instance().mutex);
  std::vector<Library> all;
  for (const auto& entry : Registry::instance().by_name) all.push_back(entry.second);
  return all;
}

std::optional<Library> internal::find_library(std::string_view name) {
  Registry& registry = Registry::instance();
  const std::scoped_lock lock(registry.mutex);
  const auto found = registry.by_name.find(name);
  return found == registry.by_name.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace chunkwise
