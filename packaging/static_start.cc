// A static program crashes if it loads a module that was built for another C library. So it
// ignores the host's files that can name one: nsswitch.conf and openssl.cnf.

#include <nss.h>
#include <openssl/ssl.h>

namespace {

[[gnu::constructor]] void load_no_modules() {
  __nss_configure_lookup("hosts", "files dns");  // Both are built in.
  OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr);
}

}  // namespace
