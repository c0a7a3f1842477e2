#pragma once

#include "bindings.hpp"
#include "chunkwise/transport.hpp"

namespace bindings {

/// The transport over an object with the methods of `chunkwise._ranks.transport.MpiTransport`; null
/// for None. To be called with the GIL, and used without it.
cw::TransportPtr to_transport(nb::handle adapter);

}  // namespace bindings
