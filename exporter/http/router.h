#pragma once

#include <atomic>
#include <functional>
#include <vector>

#include "exporter/http/message.h"

namespace ibfabric {

// Finds a request's handler, and keeps the cap on concurrent scrapes. Any thread may use it.
class Router {
 public:
  Router(std::vector<HttpRoute> routes, unsigned max_requests);

  // The request counts towards the cap until `send` has returned.
  void answer(const HttpRequest& request, const std::function<void(HttpResponse)>& send);

 private:
  const std::vector<HttpRoute> routes_;
  const unsigned max_requests_;
  std::atomic<unsigned> requests_ = 0;
};

}  // namespace ibfabric
