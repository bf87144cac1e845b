#include "fabric/discovery/child_discoverer.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <sysexits.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <system_error>
#include <utility>

#include "fabric/discovery/subnet_walk.h"

namespace ibfabric {
namespace {

// The request, which holds the M_Key, and the answer both pass through this socket. The child's
// standard streams are no use: libibnetdisc prints on them.
constexpr int kChildSocket = STDIN_FILENO;
constexpr int kAnswerBufferBytes = 8 << 20;

// Returns false if more is to come.
bool receive_all(int socket, int flags, std::string& bytes) {
  std::array<char, 1 << 16> chunk{};
  for (;;) {
    const ssize_t count = recv(socket, chunk.data(), chunk.size(), flags);
    if (count <= 0) return count == 0 || (errno != EAGAIN && errno != EINTR);
    bytes.append(chunk.data(), static_cast<std::size_t>(count));
  }
}

bool send_all(int socket, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (count < 0) return false;
    bytes.remove_prefix(static_cast<std::size_t>(count));
  }
  return shutdown(socket, SHUT_WR) == 0;
}

int spawn_on_socket(std::vector<std::string> command, int socket, pid_t& child) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, socket, kChildSocket);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
  const int error = posix_spawn(&child, arguments[0], &files, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&files);
  return error;
}

DiscoveryResult interpret_child(int status, std::string_view answer) {
  if (WIFSIGNALED(status)) {
    return {.problem = fmt::format("discovery crashed with signal {}", WTERMSIG(status))};
  }
  if (WEXITSTATUS(status) == EX_OSERR) return {.problem = "discovery ran out of memory"};
  if (WEXITSTATUS(status) != 0) {
    return {.problem =
                "discovery got no answer from the local port: check --fabric.m-key-file, and "
                "that 'ibnetdiscover' works on this host"};
  }
  try {
    Topology topology = Topology::decode(Message(answer));
    if (topology.nodes.empty()) throw InputError("it lists no node");
    return {std::move(topology), ""};
  } catch (const InputError& error) {
    return {.problem = fmt::format("discovery gave a damaged answer: {}", error.what())};
  }
}

}  // namespace

ChildDiscoverer::~ChildDiscoverer() { abandon(); }

void ChildDiscoverer::abandon() {
  if (child_ > 0) {
    kill(child_, SIGKILL);
    waitpid(std::exchange(child_, -1), nullptr, 0);
  }
  socket_ = FileDescriptor();
  answer_ = std::string();
}

void ChildDiscoverer::start() {
  abandon();
  std::array<int, 2> sockets{};
  int error = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets.data()) == 0 ? 0 : errno;
  if (error == 0) {
    socket_ = FileDescriptor(sockets[0]);
    setsockopt(sockets[1], SOL_SOCKET, SO_SNDBUF, &kAnswerBufferBytes, sizeof kAnswerBufferBytes);
    error = spawn_on_socket(options_.command, sockets[1], child_);
    close(sockets[1]);
  }
  if (error != 0) {
    child_ = -1;
    start_problem_ = "cannot start discovery: " + std::generic_category().message(error);
    return;
  }
  std::string request;
  MessageWriter fields(request);
  fields.numbers(transport_.ports().subnet.number, options_.window, to_millis(options_.smp_timeout),
                 options_.retries, options_.m_key);
  fields.text(6, transport_.ports().subnet.device);
  send_all(socket_.get(), request);
  deadline_ = transport_.now() + options_.deadline;
}

std::optional<DiscoveryResult> ChildDiscoverer::poll() {
  if (!start_problem_.empty()) return DiscoveryResult{.problem = std::exchange(start_problem_, {})};
  if (child_ < 0) return std::nullopt;

  std::optional<DiscoveryResult> result;
  int status = 0;
  if (receive_all(socket_.get(), MSG_DONTWAIT, answer_) && waitpid(child_, &status, WNOHANG) != 0) {
    child_ = -1;
    result = interpret_child(status, answer_);
  } else if (transport_.now() >= deadline_) {
    result.emplace().problem =
        fmt::format("discovery was stopped after {:g} s", to_seconds(options_.deadline));
  }
  if (result) abandon();
  return result;
}

int run_discovery_child() {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  std::string bytes;
  receive_all(kChildSocket, 0, bytes);
  std::string answer;
  try {
    const Message in(bytes);
    const std::optional<Topology> topology =
        walk_subnet({std::string(in.text(6)), in.number<int>(1), in.number<unsigned>(2),
                     in.number<unsigned>(3), in.number<unsigned>(4), in.number(5)});
    if (!topology) return 1;
    MessageWriter out(answer);
    topology->encode(out);
  } catch (const InputError&) {
    return 1;
  }
  return send_all(kChildSocket, answer) ? 0 : 1;
}

}  // namespace ibfabric
