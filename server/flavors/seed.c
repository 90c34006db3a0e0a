#include "internal.h"

NamedFiles seed_files(Arena *a, const NodeRecord *record, const char *user_data, json_t *network)
{
    json_t *identity = jpack(a, "{ss ss}", "instance-id", record->uuid, "local-hostname", record->hostname);
    NamedFiles files = {0};
    push(a, files, (NamedFile){"user-data", bytes_of(user_data)});
    push(a, files, (NamedFile){"meta-data", bytes_of(yaml_dump(a, identity))});
    push(a, files, (NamedFile){"network-config", bytes_of(yaml_dump(a, network))});
    return files;
}
