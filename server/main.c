#include "slipway/base.h"
#include "slipway/cli.h"

#include <sys/auxv.h>
#include <unistd.h>

/* glibc's cache of freed memory fills up to 230 KiB in each of the server's 200 threads, and calloc never draws on it.
   Only the environment that a program starts with can turn it off. */
static void restart_without_thread_caches(char **argv)
{
    if (!getenv("GLIBC_TUNABLES") && setenv("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0", 1) == 0)
        execv((const char *)getauxval(AT_EXECFN), argv); // NOLINT(performance-no-int-to-ptr)
}

int main(int argc, char **argv)
{
    if (argc > 1 && str_eq(argv[1], "serve"))
        restart_without_thread_caches(argv);
    base_init();
    return cli_main(argc, argv);
}
