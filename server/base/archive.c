#include "slipway/base.h"

#include <archive.h>
#include <archive_entry.h>

static la_ssize_t append(struct archive *archive, void *buffer, const void *data, size_t size)
{
    (void)archive;
    buffer_add(buffer, data, size);
    return (la_ssize_t)size;
}

static bool add_file(struct archive *archive, const NamedFile *file)
{
    struct archive_entry *entry = archive_entry_new();
    archive_entry_set_pathname(entry, file->name);
    archive_entry_set_mode(entry, AE_IFREG | 0600);
    archive_entry_set_size(entry, (la_int64_t)file->content.size);
    bool added = archive_write_header(archive, entry) == ARCHIVE_OK &&
                 archive_write_data(archive, file->content.data, file->content.size) == (la_ssize_t)file->content.size;
    archive_entry_free(entry);
    return added;
}

/* libarchive spools the contents through an unnamed file in TMPDIR, which the server points at memory. */
bool archive_iso(Arena *a, const char *label, NamedFiles files, Bytes *image, Error *error)
{
    Buffer out = {.arena = a};
    struct archive *archive = archive_write_new();
    bool written =
        archive_write_set_format_iso9660(archive) == ARCHIVE_OK &&
        archive_write_set_options(archive, str_format(a, "volume-id=%s,joliet,rockridge,!pad", label)) == ARCHIVE_OK &&
        archive_write_set_bytes_in_last_block(archive, 1) == ARCHIVE_OK &&
        archive_write_open(archive, &out, NULL, append, NULL) == ARCHIVE_OK;
    each(file, files)
        written = written && add_file(archive, file);
    written = written && archive_write_close(archive) == ARCHIVE_OK;
    if (!written)
        error_set(error, ERROR_FAILED, "Cannot build the ISO: %s", str_or(archive_error_string(archive), "no reason"));
    archive_write_free(archive);
    *image = (Bytes){buffer_text(&out), out.size};
    return written;
}
