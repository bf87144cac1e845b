#include "exporter/daemon/signals.h"

#include <csignal>
#include <cstdlib>
#include <thread>
#include <utility>

#include "exporter/logging/log.h"

namespace ibfabric {
namespace {

constexpr std::chrono::seconds kStopGrace{2};

[[noreturn]] void exit_after_grace() {
  std::this_thread::sleep_for(kStopGrace);
  write_log(LogLevel::kWarn, "stopping without waiting for a thread that is blocked");
  flush_log(std::chrono::milliseconds(500));
  std::_Exit(EXIT_SUCCESS);
}

}  // namespace

Signals::Signals() {
  // A client that leaves and a file size limit are errors to report, not reasons to die.
  for (const int signal : {SIGPIPE, SIGXFSZ}) static_cast<void>(std::signal(signal, SIG_IGN));

  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGTERM, SIGINT, SIGHUP}) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);

  std::thread([signals, pending = pending_] {
    for (int signal = SIGHUP; signal == SIGHUP;) {
      sigwait(&signals, &signal);
      const std::scoped_lock lock(pending->mutex);
      (signal == SIGHUP ? pending->reload : pending->stop) = true;
      pending->changed.notify_one();
    }
    exit_after_grace();
  }).detach();
}

Signals::Request Signals::wait() {
  std::unique_lock lock(pending_->mutex);
  pending_->changed.wait(lock, [&] { return pending_->stop || pending_->reload; });
  pending_->reload = false;
  return pending_->stop ? Request::kStop : Request::kReload;
}

}  // namespace ibfabric
