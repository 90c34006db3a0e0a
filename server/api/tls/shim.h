/* Debian's CivetWeb loads OpenSSL by the names libssl.so and libcrypto.so, which only the -dev package provides, and
   then looks for a function that OpenSSL 3 renamed. Two tiny libraries with those sonames, linked into the program,
   are what the loader hands it instead. Both link to the system's OpenSSL, so its security updates still apply. */
#pragma once

#include <stdbool.h>

/* Calling these keeps the linker from dropping the libraries. */
bool ssl_shim_is_loaded(void);
bool crypto_shim_is_loaded(void);
