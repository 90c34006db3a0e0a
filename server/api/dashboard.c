/* The dashboard's and the manual's files, compressed at build time because CivetWeb as Debian ships it cannot. */
#include "internal.h"

#include <zlib.h>

extern const NamedFile dashboard_files[];

static const NamedFile *find_file(const char *name)
{
    const NamedFile *file = dashboard_files;
    while (file->name && !str_eq(file->name, name))
        file++;
    return file->name ? file : NULL;
}

static const char *media_type(const char *name)
{
    const char *ending = strrchr(name, '.');
    return str_eq(ending, ".js")     ? "text/javascript; charset=utf-8"
           : str_eq(ending, ".css")  ? "text/css; charset=utf-8"
           : str_eq(ending, ".svg")  ? "image/svg+xml"
           : str_eq(ending, ".html") ? "text/html; charset=utf-8"
                                     : "text/plain; charset=utf-8";
}

static Bytes decompress(Arena *a, Bytes packed)
{
    /* gzip ends with the original size, lowest byte first. */
    uInt size = 0;
    for (size_t i = 1; i <= 4; i++)
        size = size << 8 | (unsigned char)packed.data[packed.size - i];
    char *plain = arena_alloc(a, (size_t)size + 1);
    z_stream stream = {
        .next_in = (Bytef *)packed.data, .avail_in = (uInt)packed.size, .next_out = (Bytef *)plain, .avail_out = size};
    if (inflateInit2(&stream, MAX_WBITS + 16) != Z_OK || inflate(&stream, Z_FINISH) != Z_STREAM_END)
        abort();
    inflateEnd(&stream);
    return (Bytes){plain, size};
}

void serve_dashboard(Connection *connection, const char *path)
{
    AUTO_ARENA a = arena_new();
    AUTO_ERROR error = {0};
    /* Every view has an address of its own, and all of them are the one page. */
    const NamedFile *file = find_file(strchr(path, '.')                  ? path + 1
                                      : str_matches(path, "^/manual/?$") ? "manual/index.html"
                                                                         : "index.html");
    if (!file || !str_matches(mg_get_request_info(connection)->request_method, "^(GET|HEAD)$")) {
        error_set(&error, ERROR_NOT_FOUND, "There is no such page. The API is below " API_PREFIX ".");
        send_problem(connection, 0, &error, NULL, NULL);
        return;
    }
    bool gzip = str_has(mg_get_header(connection, "Accept-Encoding"), "gzip");
    const char *headers = str_format(a, "Vary: Accept-Encoding\r\nCache-Control: %s\r\n%s",
                                     str_starts(file->name, "assets/") ? "max-age=31536000, immutable" : "no-cache",
                                     gzip ? "Content-Encoding: gzip\r\n" : "");
    send_body(connection, 200, media_type(file->name), gzip ? file->content : decompress(a, file->content), headers);
}
