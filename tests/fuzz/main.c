/* libFuzzer's way in. $PARSER names the one to run. */
#include "parsers.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const Parser *parser;
    if (!parser) {
        base_init();
        for (parser = parsers; !str_eq(parser->name, getenv("PARSER")); parser++)
            if (!parser->name)
                abort();
    }
    AUTO_ARENA a = arena_new();
    parser->parse(a, (Bytes){memcpy(arena_alloc(a, size + 1), data, size), size});
    return 0;
}
