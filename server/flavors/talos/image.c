/* The Image Factory. */
#include "talos.h"

static const char *factory_of(const Site *site)
{
    return str_or(jstr(site->mirrors, "imageFactory"), "https://factory.talos.dev");
}

static json_t *ask_factory(Arena *a, const ClusterEnv *env, const char *path, const char *body, Error *error)
{
    HttpRequest request = {.method = body ? "POST" : "GET",
                           .url = str_format(a, "%s%s", factory_of(env->site), path),
                           .body = bytes_of(body),
                           .timeout = 20 * SECOND};
    push(a, request.headers, "Content-Type: application/yaml");
    HttpResponse response;
    if (!http_send(a, http_pool_new(a, 1, &env->tools->stop), &request, &response, error))
        return NULL;
    json_t *answer = response.status < 300 ? jparse(a, response.body.data) : NULL;
    if (!answer)
        error_set(error, ERROR_FAILED, "%s gave status %ld: %.200s", path, response.status,
                  str_trim(a, response.body.data));
    return answer;
}

static int compare_versions(const void *left, const void *right)
{
    return version_compare(*(const Text *)left, *(const Text *)right);
}

bool talos_releases(Arena *a, const ClusterEnv *env, Strings *versions, Error *error)
{
    json_t *offered = ask_factory(a, env, "/versions", NULL, error);
    each_json(item, offered)
        if (str_matches(json_string_value(item), "^v[0-9]+\\.[0-9]+\\.[0-9]+$"))
            push(a, *versions, json_string_value(item) + 1);
    if (versions->items)
        qsort(versions->items, versions->count, sizeof(Text), compare_versions);
    return offered;
}

bool talos_offered_extensions(Arena *a, const ClusterEnv *env, const char *version, Strings *names, Error *error)
{
    json_t *official = ask_factory(a, env, str_format(a, "/version/v%s/extensions/official", version), NULL, error);
    each_json(item, official)
        push(a, *names, str_or(jstr(item, "name"), "?"));
    return official;
}

static const char *asker_of(Arena *a, const Spec *spec, const NodeSpec *node, const char *extension)
{
    each(need, node->needed_extensions)
        if (str_eq(need->value, extension))
            return str_format(a, "addons.%s", need->key);
    return strings_have(jstrings(a, jget(spec->json, "os.extensions")), extension) || !jget(node->json, "extensions")
               ? "os.extensions"
               : node_key_path(a, node, "extensions");
}

static bool check_offer(Arena *a, const ClusterEnv *env, Problems *problems, Error *error)
{
    const char *version = str_format(a, "v%s", env->spec->os_version);
    Strings offered = {0}, names = {0};
    if (!talos_releases(a, env, &offered, error))
        return false;
    if (!strings_have(offered, version + 1)) {
        Strings newest = offered.count > 6 ? (Strings){offered.items + offered.count - 6, 6, 0} : offered;
        problem_error(problems, "os.version",
                      str_format(a, "The newest that it has: %s.", strings_join(a, newest, ", ")),
                      "The Image Factory has no Talos %s.", version + 1);
        return true;
    }
    bool official = talos_offered_extensions(a, env, version + 1, &names, error);
    each(node, env->spec->nodes) {
        AUTO_ARENA scratch = arena_new();
        Strings extensions = talos_image_content(scratch, node).extensions;
        each(extension, extensions) {
            if (!official || strings_have(names, *extension))
                continue;
            const char *nearest = strings_nearest(names, *extension);
            problem_error(problems, asker_of(a, env->spec, node, *extension),
                          nearest ? str_format(a, "Did you mean %s?", nearest)
                                  : str_format(a, "%s lists them.", factory_of(env->site)),
                          "Talos %s has no extension %s.", version + 1, *extension);
        }
    }
    return official;
}

static const char *add_schematic(Arena *a, const ClusterEnv *env, ImageContent content, const json_t *state,
                                 Error *error)
{
    json_t *schematic = jpack(a, "{s{sO* s{sO}}}", "customization", "extraKernelArgs",
                              content.kernel_args.count ? jarray_of(a, content.kernel_args) : NULL, "systemExtensions",
                              "officialExtensions", jarray_of(a, content.extensions));
    /* What an adopted cluster's image had besides. */
    json_t *kept = jclone(a, jget(state, "customization"));
    json_array_extend(jget(kept, "extraKernelArgs"), jget(schematic, "customization.extraKernelArgs"));
    jmerge(jget(schematic, "customization"), kept);
    const char *id = jstr(ask_factory(a, env, "/schematics", yaml_dump(a, schematic), error), "id");
    return str_matches(id, "^[0-9a-f]{64}$") ? id : NULL;
}

/* `images` has, by content, each schematic and the version that it was checked for. 0.1.0 kept one for all nodes. */
static const json_t *known_image(Arena *a, const json_t *state, const char *content)
{
    const json_t *known = json_object_get(jget(state, "images"), content);
    bool is_first = str_eq(content, strings_join(a, jstrings(a, jget(state, "schematicOf.extensions")), ", "));
    return known || !is_first ? known
                              : jpack(a, "{sO? sO?}", "schematic", jget(state, "schematic"), "version",
                                      jget(state, "schematicOf.version"));
}

/* The form decides defaults, so it is fixed once: the cluster's Talos version, or talosctl's if that is older. */
static bool choose_form(Arena *a, const ClusterEnv *env, json_t *state, Error *error)
{
    int known = talosctl_minor(env->tools, error), wanted = version_minor(env->spec->os_version);
    if (!known || wanted < 0)
        return known;
    jset_str(state, "form", str_format(a, "v1.%d", known < wanted ? known : wanted));
    return true;
}

void talos_prepare(Arena *a, const ClusterEnv *env, json_t *state, Problems *problems)
{
    AUTO_ERROR error = {0};
    if (!jget(state, "form") && !choose_form(a, env, state, &error)) {
        problem_error(problems, "os.flavor", error.hint, "%s", error.message);
        return;
    }
    json_t *made = jpack(a, "{}");
    each(node, env->spec->nodes) {
        ImageContent content = talos_image_content(a, node);
        const char *name = image_content_format(a, content);
        /* Known from an earlier plan, so scaling works while the factory is away. */
        if (json_object_get(made, name) || str_eq(jstr(known_image(a, state, name), "version"), env->spec->os_version))
            continue;
        const char *id = json_object_size(made) || check_offer(a, env, problems, &error)
                             ? add_schematic(a, env, content, state, &error)
                             : NULL;
        if (!id && !problems_block(problems))
            problem_error(problems, "os", "Check that Slipway reaches it, or set the site's imageFactory mirror.",
                          "The Image Factory at %s gave no schematic: %s", factory_of(env->site),
                          str_or(error.message, "its answer has no ID"));
        if (problems_block(problems))
            return;
        json_object_set(made, name, jpack(a, "{ss ss}", "schematic", id, "version", env->spec->os_version));
    }
    json_object_update_missing(made, jget(state, "images"));
    jset(state, "images", made);
}

/* A node may keep an extension that it no longer needs, and then no plan has asked for the image without it. */
static const char *schematic_of(Arena *a, const json_t *state, const NodeSpec *node, const NodeRecord *record)
{
    const json_t *wanted = node ? known_image(a, state, image_content_format(a, talos_image_content(a, node))) : NULL,
                 *running =
                     record && record_extensions(record) ? known_image(a, state, record_extensions(record)) : NULL;
    return str_or(jstr(wanted ? wanted : running ? running : state, "schematic"), "unknown");
}

const char *talos_schematic(Arena *a, Guest guest)
{
    return schematic_of(a, guest.ledger->state.flavor, guest.node, guest.record);
}

Image talos_image(Arena *a, const Site *site, const Spec *spec, const NodeSpec *node, const json_t *state)
{
    const char *id = schematic_of(a, state, node, NULL), *version = str_or(spec->os_version, "unknown");
    const char *variant = node && talos_needs_signed_image(spec, node, NULL, state) ? "-secureboot" : "";
    return (Image){.file = str_format(a, "talos-%s-%.16s%s.qcow2", version, id, variant),
                   .url =
                       str_format(a, "%s/image/%s/v%s/nocloud-amd64%s.qcow2", factory_of(site), id, version, variant)};
}

/* Any other installer would drop the extensions at the first upgrade. */
const char *talos_installer(Arena *a, Guest guest)
{
    bool is_signed =
        guest.node && talos_needs_signed_image(guest.env->spec, guest.node, guest.record, guest.ledger->state.flavor);
    return str_format(a, "%s/nocloud-installer%s/%s:v%s", strchr(factory_of(guest.env->site), ':') + strlen("://"),
                      is_signed ? "-secureboot" : "", talos_schematic(a, guest), guest.env->spec->os_version);
}
