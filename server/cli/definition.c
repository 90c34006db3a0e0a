/* Reads a definition's files, and attaches the files that they name. */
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

static const char *read_layer(Cli *cli, const char *path)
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

const char *read_definition(Cli *cli)
{
    Pairs layers = {0};
    Strings paths = option_values(cli, "file");
    each(path, paths) {
        const char *name = str_eq(*path, "-") ? "stdin" : *path;
        if (str_eq(*path, "-") && by_key(layers, name)) {
            error_set(&cli->error, ERROR_INVALID, "Standard input can be read only once.");
            return NULL;
        }
        const char *text = read_layer(cli, *path);
        if (!text)
            return NULL;
        push(cli->arena, layers, (Pair){name, text});
    }
    cli->definition = definitions_merge(cli->arena, layers);
    return cli->definition.text;
}

json_t *locate_problems(const Cli *cli, json_t *problems)
{
    each_json(problem, cli->definition.text ? problems : NULL) {
        Origin origin =
            definition_origin(&cli->definition, (Position){(int)jint(problem, "line"), (int)jint(problem, "column")});
        jset_str(problem, "file", origin.file);
        jset_int(problem, "line", origin.at.line);
        jset_int(problem, "column", origin.at.column);
    }
    return problems;
}

/* NULL when it fails, as it does outside a repository. */
static const char *ask_git(Arena *a, const char *path, const char *question)
{
    AUTO_ERROR error = {0};
    Command command = {a, .timeout = 10 * SECOND};
    CommandResult result;
    Strings words = str_split(a, question, " ");
    command_add(&command, "git", "--no-optional-locks", "--literal-pathspecs", "-C", dirname(str_copy(a, path)), NULL);
    each(word, words)
        command_add(&command, *word, NULL);
    if (str_has(question, " --"))
        command_add(&command, "--", basename(str_copy(a, path)), NULL);
    /* Its settings there say which folders of other owners it trusts. */
    if (getenv("HOME"))
        push(a, command.environment, str_format(a, "HOME=%s", getenv("HOME")));
    return command_run(&command, &result, &error) && !result.status ? str_trim(a, secret_reveal(result.output)) : NULL;
}

const char *definition_commit(const Cli *cli)
{
    Arena *a = cli->arena;
    Strings paths = option_values(cli, "file");
    const char *first = paths.count ? real_path(a, paths.items[0]) : NULL,
               *commit =
                   first && ask_git(a, first, "ls-files --error-unmatch") ? ask_git(a, first, "rev-parse HEAD") : NULL;
    if (!commit)
        return NULL;
    /* Any tracked file may be one that the definition names. */
    bool clean = str_eq(ask_git(a, first, "status -s -uno"), "");
    each(path, paths)
        clean = clean && real_path(a, *path) && ask_git(a, real_path(a, *path), "ls-files --error-unmatch");
    return clean ? commit : str_format(a, "%s-dirty", commit);
}
