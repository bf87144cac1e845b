#pragma once

#include <optional>

#include "exporter/daemon/controls.h"
#include "exporter/exposition/publication_slot.h"
#include "exporter/http/message.h"

namespace ibfabric {

// Finds the links that a POST to /-/repaired or /-/forget names. Either publication may be null.
// Throws BadRequest.
LinkRequest read_link_request(LinkRequest::Kind kind, const HttpRequest& request,
                              const Publication* fabric, const Publication* host);

}  // namespace ibfabric
