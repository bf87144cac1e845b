#pragma once

#include "collectors/counting/counter_table.h"

namespace ibfabric::model {

inline const CounterId kSymbolErrors = counter_named("symbol_errors");
inline const CounterId kLinkDowned = counter_named("link_downed");
inline const CounterId kReceiveErrors = counter_named("receive_errors");
inline const CounterId kTransmitDiscards = counter_named("transmit_discards");
inline const CounterId kQp1Dropped = counter_named("qp1_dropped");
inline const CounterId kTransmitWait = counter_named("transmit_wait_ticks");
inline const CounterId kTransmitWords = counter_named("transmit_bytes");
inline const CounterId kTransmitPackets = counter_named("transmit_packets");

}  // namespace ibfabric::model
