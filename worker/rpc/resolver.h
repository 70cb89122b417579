#pragma once

#include <stop_token>
#include <string>

namespace pararuby::wire {

// A gRPC target with every address that the system's resolver gives for HOST:PORT. gRPC's own
// resolver knows only DNS and /etc/hosts, so it would miss a name from mDNS, LDAP or NIS.
//
// Throws kConnection, with the cause, if there is none, or none in five seconds or before `stop`.
std::string resolve(const std::string& address, const std::stop_token& stop);

}  // namespace pararuby::wire
