/* Reads a definition's file, and attaches the files that it names. */
#include "internal.h"

#include <libgen.h>
#include <unistd.h>

static const char *real_path(Arena *a, const char *path)
{
    char *real = realpath(path, NULL), *copy = str_copy(a, real);
    free(real);
    return copy;
}

static bool is_below(Arena *a, const char *path, const char *folder)
{
    const char *real = real_path(a, folder);
    return real && !str_eq(real, "/") && str_starts(path, str_format(a, "%s/", real));
}

static const char *path_of(Arena *a, const char *folder, const char *name)
{
    return *name == '/' ? name : str_format(a, "%s/%s", folder, str_replace(a, name, "\\", "/"));
}

/* A definition from someone else, as in a pull request, must not send this machine's other files to the server. */
static const char *read_beside(Cli *cli, const char *folder, const char *name)
{
    Arena *a = cli->arena;
    const char *path = path_of(a, folder, name), *real = real_path(a, path);
    if (real && !is_below(a, real, folder) && !is_below(a, real, ".")) {
        error_set(&cli->error, ERROR_INVALID,
                  "The definition names %s, which is outside its folder and the current one.", str_printable(a, name));
        error_set_hint(&cli->error, "Move the file there, or run the command from a folder that holds both.");
        return NULL;
    }
    const char *text = read_text_file(cli, path);
    if (!text)
        error_set_hint(&cli->error, "The definition names it as @%s, from its own folder.", str_printable(a, name));
    return text;
}

const char *read_definition(Cli *cli, const char *path)
{
    Arena *a = cli->arena;
    const char *text = read_text_file(cli, path), *folder = dirname(str_copy(a, path));
    Pairs named = text && strchr(text, '@') ? spec_files(a, cluster_grammar(a), text) : (Pairs){0}, missing = {0};
    each(file, named) {
        /* As it is stored, a definition holds its files. */
        if (file->value && access(path_of(a, folder, file->key), F_OK) != 0)
            continue;
        const char *content = read_beside(cli, folder, file->key);
        if (!content)
            return NULL;
        if (file->value && !str_eq(str_replace(a, content, "\r", ""), str_replace(a, file->value, "\r", ""))) {
            error_set(&cli->error, ERROR_INVALID, "%s differs from its copy under `files` in the definition.",
                      str_printable(a, file->key));
            error_set_hint(&cli->error, "Remove the one that is out of date.");
            return NULL;
        }
        if (!file->value)
            push(a, missing, (Pair){file->key, content});
    }
    const char *whole = missing.count ? spec_attach_files(a, text, missing) : text;
    if (text && !whole) {
        error_set(&cli->error, ERROR_INVALID, "Slipway cannot attach the definition's files to its text.");
        error_set_hint(&cli->error, "Remove a last line of `...` or `---`, and put a `files` of your own at the end.");
    }
    return whole;
}
