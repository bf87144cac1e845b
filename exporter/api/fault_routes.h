#pragma once

#include <memory>

#include "collectors/fabric_snapshot.h"
#include "exporter/http/message.h"

namespace ibfabric {

HttpResponse serve_faults(const HttpRequest& request,
                          const std::shared_ptr<const FabricSnapshot>& sweep);
HttpResponse serve_drain(const HttpRequest& request,
                         const std::shared_ptr<const FabricSnapshot>& sweep);

}  // namespace ibfabric
