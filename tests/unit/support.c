#include "support.h"

#include <ftw.h>
#include <stdio.h>

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static void remove_folder(void *path)
{
    nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

const char *temporary_folder(Arena *a)
{
    char *path = mkdtemp(str_copy(a, "/tmp/slipway-test-XXXXXX"));
    assert_non_null(path);
    arena_defer(a, remove_folder, path);
    return path;
}

Store *open_store(Arena *a, const char *folder, Error *error)
{
    return store_open(
        a, &(StoreOptions){.folder = str_format(a, "%s/data", folder), .key_path = str_format(a, "%s/key", folder)},
        error);
}

const char *definition_with(Arena *a, const char *changes)
{
    AUTO_ERROR error = {0};
    json_t *definition = yaml_load(
        a,
        "{name: home, site: lab, os: {flavor: talos, version: 1.12.6}, kubernetes: {version: 1.34.3},"
        " network: {subnet: 192.0.2.0/24, gateway: 192.0.2.1, vip: 192.0.2.10, nodeRange: 192.0.2.11-192.0.2.99},"
        " pools: {cp: {role: controlplane, count: 3}, work: {role: worker, count: 2}}}",
        &error);
    jmerge(definition, yaml_load(a, changes, &error));
    assert_null(error.message);
    return yaml_dump(a, definition);
}

unsigned draw(uint64_t *seed, unsigned limit)
{
    *seed = *seed * 6364136223846793005ULL + 1442695040888963407ULL;
    return (unsigned)(*seed >> 33) % limit;
}

const char *errors_of(Arena *a, const Problems *problems)
{
    Strings lines = {0};
    each(problem, problems->list)
        if (problem->severity == SEVERITY_ERROR)
            push(a, lines, str_format(a, "%s: %s %s", problem->path, problem->message, problem->hint));
    return strings_join(a, lines, "\n");
}
