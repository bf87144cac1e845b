#pragma once

namespace ibfabric {

// From now on, an allocation that fails ends the process with a message and status EX_OSERR.
// Going on could serve a total that was half updated, while the saved ones are whole.
void exit_when_out_of_memory();

}  // namespace ibfabric
