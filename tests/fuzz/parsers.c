#include "parsers.h"

#include "../../server/api/internal.h"
#include "../../server/clients/talos/grpc.h"
#include "../../server/store/sql.h"

#include "slipway/steps.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define promise(condition) ((condition) ? (void)0 : (fprintf(stderr, "broken: %s\n", #condition), abort()))

/* For what is made once. */
static Arena *lasting(void)
{
    static Arena *a;
    return a = a ? a : arena_new();
}

static void definition(Arena *a, Bytes input)
{
    static const Grammar *grammar;
    grammar = grammar ? grammar : cluster_grammar(lasting());
    AUTO_ERROR error = {0};
    Problems problems;
    const char *text = text_decode(a, input, "input", &error);
    const Spec *spec = text ? cluster_parse(a, grammar, text, &problems) : NULL;
    promise(!text || problems_to_json(a, &problems));
    if (!spec || problems_block(&problems) || strlen(jdump(a, spec->json)) > MAX_DEFINITION_SIZE)
        return;
    const Spec *again = cluster_parse(a, grammar, jdump(a, spec->json), &problems);
    promise(again && !problems_block(&problems) && json_equal(again->json, spec->json));
}

static void yaml(Arena *a, Bytes input)
{
    AUTO_ERROR error = {0};
    each_json(document, yaml_load_all(a, input.data, &error))
        promise(json_is_null(document) || json_equal(document, yaml_load(a, yaml_dump(a, document), &error)));
}

static void values(Arena *a, Bytes input)
{
    AUTO_ERROR error = {0};
    const char *text = input.data;
    int64_t number, again;
    Address address, other;
    Range range, same;
    promise(!size_parse(text, &number) || (size_parse(size_format(a, number), &again) && again == number));
    promise(!duration_parse(text, &number) || (number >= 0 && duration_format(a, number)));
    promise(!time_parse(text, &number) || time_format(a, number));
    promise(!version_parse(text, &(Version){0}) || version_compare(text, text) == 0);
    promise(!address_parse(text, &address) || (address_parse(address_format(a, address), &other) && other == address));
    promise(!cidr_parse(text, &address, &range) || (range.first <= address && address <= range.last));
    promise(!range_parse(text, &range) || (range_parse(range_format(a, range), &same) && same.last == range.last));
    promise(str_is_utf8(str_printable(a, text)));
    const char *origin = https_origin(a, text, PROXMOX_PORT, &error);
    promise(!origin || str_eq(origin, https_origin(a, origin, PROXMOX_PORT, &error)));
    promise(properties_format(a, properties_parse(a, str_printable(a, text), "file"), "file"));
    promise(text_diff(a, text, text + strlen(text) / 2).count || !*text);
    totp_match(secret_new(a, text), "123456", 0, 0);
    promise(url_may_lead_to(text, ipv4_address(0xc0000201), 80));
    promise(url_is_local(text) || !url_may_lead_to(text, ipv4_address(0x7f000001), 80));
    const char *mark = "<!-- slipway appliance=a cluster=c node=n-1 uuid=u vmid=100 addresses=192.0.2.1 -->";
    promise(str_eq(mark_line(a, notes_with_mark(a, text, mark)), mark));
    promise(!mark_read(a, text).uuid || mark_line(a, text));
}

static void chart_index(Arena *a, Bytes input)
{
    AUTO_ERROR error = {0};
    const char *url = helm_index_find(a, source_of(a, input), "web", "1.0.0", &error);
    promise(url ? str_is_utf8(url) : error.message != NULL);
}

/* A token, then the keys on the next line. */
static void token(Arena *a, Bytes input)
{
    AUTO_ERROR error = {0};
    size_t size = strcspn(input.data, "\n");
    const char *text = str_slice(a, input.data, size);
    promise(jwt_verify(a, text, jparse(a, input.data + size), &error) || error.message);
    base64_decode_bytes(a, text);
    Bytes back = base64url_decode(a, base64url_encode(a, input));
    promise(back.size == input.size && (!input.size || !memcmp(back.data, input.data, input.size)));
}

static void protobuf(Arena *a, Bytes input)
{
    for (unsigned field = 1; field < 4; field++) {
        Bytes rest = input, part;
        while (message_next(&rest, field, &part, &(uint64_t){0}))
            promise(part.data + part.size <= input.data + input.size && str_is_utf8(message_text(a, part, field)));
    }
}

static void ssh(Arena *a, Bytes input)
{
    AUTO_ERROR error = {0};
    SshKey key, again;
    ssh_key_read(a, secret_new(a, input.data), &key, &error);
    ssh_known_key(a, input.data, str_split(a, "192.0.2.1 node", " "), 22);
    const char *armoured = str_format(a, "-----BEGIN OPENSSH %s KEY-----\n%s\n-----END OPENSSH %s KEY-----\n",
                                      "PRIVATE", base64_encode_bytes(a, input), "PRIVATE");
    if (ssh_key_read(a, secret_new(a, armoured), &key, &error))
        promise(ssh_key_read(a, key.private_file, &again, &error) && str_eq(key.public_line, again.public_line));
}

static bool discard(void *context, const char *data, size_t size)
{
    (void)context, (void)data, (void)size;
    return true;
}

static void sealed(Arena *a, Bytes input)
{
    AUTO_ERROR error = {0};
    Source source;
    int file = memfd_create("input", 0);
    promise(write(file, input.data, input.size) == (ssize_t)input.size);
    promise(!sealed_file_open(a, str_format(a, "/dev/fd/%d", file), &(CryptoKey){0}, &source, &error) ||
            !stream_copy(source, (Sink){discard, NULL}));
    promise(!crypto_open(a, &(CryptoKey){0}, "", input, &(Bytes){0}));
    close(file);
}

/* A schema's name, then a body. */
static void request(Arena *a, Bytes input)
{
    static json_t *schemas;
    schemas = schemas ? schemas : load_schemas(lasting());
    AUTO_ERROR error = {0};
    size_t size = strcspn(input.data, "\n");
    json_t *body = jparse(a, input.data + size);
    for (const Route *route = routes; body && route->method; route++)
        if (str_eq(route->request, str_slice(a, input.data, size)))
            promise(schema_check(a, schemas, route->request, body, &(Text){0}, &error) || error.message);
}

static void remove_folder(Arena *a, const char *folder)
{
    Strings names = directory_list(a, folder);
    each(name, names)
        promise(unlink(str_format(a, "%s/%s", folder, *name)) == 0);
    promise(rmdir(folder) == 0);
}

/* It writes the database and numbered snapshots, and nothing beside its folder. */
static void backup(Arena *a, Bytes input)
{
    AUTO_ERROR error = {0};
    const char *parent = mkdtemp(str_copy(a, "/tmp/slipway-fuzz-XXXXXX"));
    promise(parent);
    Store *staged = store_new(a, str_format(a, "%s/data", parent), "");
    promise(backup_unpack(staged, source_of(a, input), &error) || error.message);
    remove_folder(a, staged->snapshot_folder);
    unlink(str_format(a, "%s/slipway.db", staged->folder));
    promise(rmdir(staged->folder) == 0 && rmdir(parent) == 0);
}

static void note_event(void *notes, StreamEvent event)
{
    buffer_printf(notes, "%lld %s %d\n", (long long)event.id, event.type, event.data != NULL);
}

/* How the stream is cut into pieces makes no difference. */
static void events(Arena *a, Bytes input)
{
    Buffer notes = {.arena = a}, same = {.arena = a};
    EventReader whole = {note_event, &notes, {.arena = a}}, piecemeal = {note_event, &same, {.arena = a}};
    event_reader_feed(&whole, input);
    for (size_t i = 0; i < input.size; i++)
        event_reader_feed(&piecemeal, (Bytes){input.data + i, 1});
    promise(str_eq(buffer_text(&notes), buffer_text(&same)));
}

const Parser parsers[] = {
    {"definition", definition}, {"yaml", yaml},     {"values", values},     {"token", token},
    {"protobuf", protobuf},     {"ssh", ssh},       {"sealed", sealed},     {"request", request},
    {"backup", backup},         {"events", events}, {"index", chart_index}, {0},
};
