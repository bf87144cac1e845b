// Sends the frames of its standard input into ibsim, and writes the replies to its standard output.
// Run it with libumad2sim.so preloaded.
#include <endian.h>
#include <infiniband/umad.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "virtual_hca.h"

enum { kLidRouted = 0x01, kDirected = 0x81, kPerformance = 0x04, kVendor = 0x0a, kSlots = 1 << 16 };
enum { kClassAt = 1, kHopPointerAt = 6, kHopCountAt = 7, kTransactionAt = 8 };

static int port, agents[256];
// ibsim keeps its own data in the top of a transaction ID, where the kernel keeps the agent's.
static struct {
  __u64 transaction;
  __u32 ticket;
  __u16 lid;
  __u8 queue_pair;
} sent[kSlots];

static void* carry_replies(void* unused) {
  void* umad = calloc(1, umad_size() + 256);
  for (;;) {
    struct virtual_hca_frame frame = {0};
    int length = sizeof frame.mad;
    if (umad_recv(port, umad, &length, -1) < 0 || umad_status(umad) != 0) continue;
    memcpy(frame.mad, umad_get_mad(umad), sizeof frame.mad);
    const unsigned slot = frame.mad[kTransactionAt + 6] << 8 | frame.mad[kTransactionAt + 7];
    memcpy(frame.mad + kTransactionAt, &sent[slot].transaction, 8);
    frame.ticket = sent[slot].ticket;
    frame.lid = sent[slot].lid;
    frame.queue_pair = sent[slot].queue_pair;
    // A directed-route reply arrives with one hop still to take.
    if (frame.mad[kClassAt] == kDirected) frame.mad[kHopPointerAt] = frame.ticket == 0;
    if (write(STDOUT_FILENO, &frame, sizeof frame) < 0) perror("write"), exit(1);
  }
  return unused;
}

int main(void) {
  if (umad_init() < 0 || (port = umad_open_port(NULL, 0)) < 0) return 1;
  memset(agents, -1, sizeof agents);
  const int classes[] = {kLidRouted, kDirected, kPerformance, kVendor};
  for (int i = 0; i < 4; ++i) agents[classes[i]] = umad_register(port, classes[i], 1, 0, NULL);

  pthread_t replies;
  pthread_create(&replies, NULL, carry_replies, NULL);
  void* umad = calloc(1, umad_size() + 256);
  struct virtual_hca_frame frame;
  for (unsigned slot = 0; fread(&frame, sizeof frame, 1, stdin) == 1; slot = (slot + 1) % kSlots) {
    if (agents[frame.mad[kClassAt]] < 0) continue;
    memcpy(&sent[slot].transaction, frame.mad + kTransactionAt, 8);
    sent[slot].ticket = frame.ticket;
    sent[slot].lid = frame.lid;
    sent[slot].queue_pair = frame.queue_pair;
    const __u64 transaction = htobe64(slot);
    memcpy(frame.mad + kTransactionAt, &transaction, 8);
    if (frame.mad[kClassAt] == kDirected) frame.mad[kHopPointerAt] = 0;
    memcpy(umad_get_mad(umad), frame.mad, sizeof frame.mad);
    umad_set_addr(umad, frame.lid, frame.queue_pair, frame.service_level,
                  frame.queue_pair ? 0x80010000 : 0);
    umad_send(port, agents[frame.mad[kClassAt]], umad, sizeof frame.mad, 1000, 0);
  }
  return 1;
}
