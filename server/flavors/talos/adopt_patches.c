/* Moves what is special in adopted nodes' configurations into the definition, where people can read and change it. */
#include "talos.h"

/* Talos sets none of these itself, so a patch puts each back exactly as it was. Those that usually hold secrets, such
   as files and inline manifests, are not among them. */
static const char special_paths[] =
    "machine.sysctls machine.sysfs machine.kernel machine.udev machine.logging machine.seccompProfiles "
    "machine.kubelet.extraArgs machine.kubelet.extraMounts machine.kubelet.extraConfig machine.registries.mirrors "
    "cluster.apiServer.extraArgs cluster.apiServer.extraVolumes cluster.controllerManager.extraArgs "
    "cluster.scheduler.extraArgs cluster.etcd.extraArgs cluster.extraManifests";

static bool is_readable(Arena *a, json_t *patch)
{
    static const char slipways[] =
        "hostname-override|node-ip|secure-port|registerWithTaints|service-account-issuer|\"\\$";
    return !str_matches(jdump(a, patch), slipways) && !document_secret_keys(a, patch).count;
}

static json_t *take_patches(Arena *a, json_t *main)
{
    json_t *patches = jpack(a, "[]");
    Strings paths = str_split(a, special_paths, " ");
    each(path, paths) {
        json_t *patch = jpack(a, "{}");
        jset(patch, *path, jget(main, *path));
        if (jcount(main, *path) && is_readable(a, patch)) {
            json_array_append(patches, patch);
            jset(main, *path, NULL);
        }
    }
    return patches;
}

static bool is_among(json_t *patches, const json_t *patch)
{
    each_json(other, patches)
        if (json_equal(other, patch))
            return true;
    return false;
}

/* Those of the node's that all nodes of that pool have, or with NULL all nodes; and that are not `above`. */
static json_t *shared_by(Arena *a, const Ledger *ledger, json_t *by_node, const NodeRecord *first, const char *pool,
                         json_t *above)
{
    json_t *shared = jpack(a, "[]");
    each_json(patch, json_object_get(by_node, first->name)) {
        bool common = !is_among(above, patch);
        each(record, ledger->nodes)
            common = common &&
                     ((pool && !str_eq(record->pool, pool)) || is_among(json_object_get(by_node, record->name), patch));
        if (common)
            json_array_append(shared, patch);
    }
    return shared;
}

void talos_gather_adopted(Arena *a, Ledger *ledger, json_t *definition)
{
    json_t *by_node = jpack(a, "{}");
    each(record, ledger->nodes)
        json_object_set(by_node, record->name, take_patches(a, main_document(jget(record->adopted, "config"))));
    json_t *everywhere = shared_by(a, ledger, by_node, ledger->nodes.items, NULL, NULL);
    jset(definition, "os.patches", json_array_size(everywhere) ? everywhere : NULL);
    each(record, ledger->nodes) {
        json_t *pools = shared_by(a, ledger, by_node, record, record->pool, everywhere), *own = jpack(a, "[]");
        each_json(patch, json_object_get(by_node, record->name))
            if (!is_among(everywhere, patch))
                json_array_append(own, patch);
        if (json_array_size(pools))
            jset(json_object_get(jget(definition, "pools"), record->pool), "patches", pools);
        /* A node's list takes the place of its pool's. */
        if (json_array_size(own) > json_array_size(pools))
            jset(json_object_get(jget(definition, "nodes"), record->name), "patches", own);
    }
}
