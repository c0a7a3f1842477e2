#pragma once

#include "chunkwise/functions.hpp"
#include "graph/user_code.hpp"

namespace chunkwise::internal {

/// The element-wise function that converts its operands to `signature` and calls `code`.
UserFunction element_function(const std::string& name, const Signature& signature, UserCode code);

/// Compiles a function of type chunkwise_block_function, and binds its parameters.
BlockFunction c_block_function(const std::string& name, const UserCode& code,
                               const std::map<std::string, Scalar>& params);

/// The arguments of `c_block_function`.
struct LibraryCall {
  std::string name;
  UserCode code;
  std::map<std::string, Scalar> params;
};

/// Null unless `c_block_function` made `function`.
const LibraryCall* library_call_of(const BlockFunction& function);

/// A library that is loaded or registered now. Empty if there is none of that name.
std::optional<Library> find_library(std::string_view name);

}  // namespace chunkwise::internal
