#pragma once

#include <memory>

#include "exporter/exposition/publication_slot.h"
#include "exporter/http/message.h"

namespace ibfabric {

// Both answer 503 while the verdict is out of date, as an empty list would say that all is well.
HttpResponse serve_faults(const HttpRequest& request,
                          const std::shared_ptr<const Publication>& fabric);
HttpResponse serve_drain(const HttpRequest& request,
                         const std::shared_ptr<const Publication>& fabric);

}  // namespace ibfabric
