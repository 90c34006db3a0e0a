#include "shim.h"

#include <openssl/crypto.h>

bool crypto_shim_is_loaded(void)
{
    return OPENSSL_version_major() >= 3;
}
