#include "slipway/base.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static bool fail_on(Error *error, const char *verb, const char *path)
{
    return fail(error, errno == ENOENT ? ERROR_NOT_FOUND : ERROR_FAILED, "Cannot %s %s: %s.", verb, path,
                strerrordesc_np(errno));
}

bool file_read(Arena *a, const char *path, size_t limit, Bytes *content, Error *error)
{
    int fd = str_eq(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return fail_on(error, "read", path);
    Buffer buffer = {.arena = a};
    char *chunk = arena_alloc(a, 16 * KIB);
    ssize_t size = 0;
    while (buffer.size <= limit && (size = read(fd, chunk, 16 * KIB)) > 0)
        buffer_add(&buffer, chunk, (size_t)size);
    bool complete = size >= 0 || fail_on(error, "read", path);
    close(fd);
    if (buffer.size > limit)
        return fail(error, ERROR_INVALID, "%s is larger than %s.", path, size_format(a, (int64_t)limit));
    *content = (Bytes){buffer_text(&buffer), buffer.size};
    return complete;
}

static void sync_folder_of(const char *path)
{
    AUTO_ARENA a = arena_new();
    int folder = open(dirname(str_copy(a, path)), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0) {
        fsync(folder);
        close(folder);
    }
}

static Bytes from_utf16(Arena *a, Bytes file)
{
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    size_t room = file.size * 2, left = file.size;
    char *text = arena_alloc(a, room + 1), *out = text, *in = (char *)file.data;
    if ((intptr_t)converter == -1)
        return file;
    iconv(converter, &in, &left, &out, &room);
    iconv_close(converter);
    return left ? file : (Bytes){text, (size_t)(out - text)};
}

const char *text_decode(Arena *a, Bytes file, const char *path, Error *error)
{
    /* Windows PowerShell's `>` writes UTF-16. */
    if (str_starts(file.data, "\xFF\xFE") || str_starts(file.data, "\xFE\xFF"))
        file = from_utf16(a, file);
    if (strlen(file.data) == file.size && str_is_utf8(file.data))
        return file.data + (str_starts(file.data, "\xEF\xBB\xBF") ? 3 : 0);
    int line = 1;
    for (const char *at = file.data, *end;
         (end = strchr(at, '\n')) && str_is_utf8(str_slice(a, at, (size_t)(end - at))); at = end + 1)
        line++;
    error_set(error, ERROR_INVALID, "%s:%d: this line is not UTF-8 text.", path, line);
    error_set_hint(error, "Save the file as UTF-8.");
    return NULL;
}

bool file_write(const char *path, Bytes content, unsigned mode, Error *error)
{
    AUTO_ARENA a = arena_new();
    char *draft = str_format(a, "%s.XXXXXX", path);
    int fd = mkostemp(draft, O_CLOEXEC);
    if (fd < 0)
        return fail_on(error, "write", path);
    errno = ENOSPC; /* what a short write means */
    bool written = (fchmod(fd, mode) == 0 && write(fd, content.data, content.size) == (ssize_t)content.size &&
                    fsync(fd) == 0 && rename(draft, path) == 0) ||
                   fail_on(error, "write", path);
    close(fd);
    if (!written)
        unlink(draft);
    sync_folder_of(path);
    return written;
}

bool file_move(const char *from, const char *to, Error *error)
{
    if (rename(from, to) != 0)
        return fail_on(error, "write", to);
    sync_folder_of(to);
    return true;
}

Strings directory_list(Arena *a, const char *path)
{
    Strings names = {0};
    DIR *folder = opendir(path);
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (entry->d_name[0] != '.')
            push(a, names, str_copy(a, entry->d_name));
    if (folder)
        closedir(folder);
    strings_sort(&names);
    return names;
}

bool directory_make(const char *path, Error *error)
{
    AUTO_ARENA a = arena_new();
    if (access(path, F_OK) == 0)
        return true;
    const char *parent = dirname(str_copy(a, path));
    if (!str_eq(parent, path) && !directory_make(parent, error))
        return false;
    return mkdir(path, 0700) == 0 || errno == EEXIST || fail_on(error, "create the folder", path);
}
