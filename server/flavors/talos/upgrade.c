/* Changing the system and the Kubernetes that a running node has. */
#include "talos.h"

/* The node pulls the image before it answers. */
static bool run_pulling(Arena *a, Guest guest, const char *words, const char *image, Error *error)
{
    TalosNode node;
    if (!talos_connect(a, guest, &node, error))
        return false;
    Command command = talosctl_at(a, &node);
    command.timeout = 10 * MINUTE;
    Strings arguments = str_split(a, words, " ");
    each(argument, arguments)
        command_add(&command, *argument, NULL);
    command_add(&command, image, NULL);
    return talosctl_run(&command, NULL, error);
}

bool talos_upgrade(Arena *a, Guest guest, Error *error)
{
    return run_pulling(a, guest, "upgrade --wait=false --image", talos_installer(a, guest), error);
}

bool talos_runs_image(Arena *a, Guest guest, const KubeNode *kube_node)
{
    const char *schematic = pairs_get(kube_node->annotations, "extensions.talos.dev/schematic");
    return str_eq(talos_os_version(a, kube_node), guest.env->spec->os_version) && schematic &&
           str_eq(schematic, talos_schematic(a, guest));
}

bool talos_roll_back(Arena *a, Guest guest, Error *error)
{
    return talos_run(a, guest, "rollback", error);
}

static bool pull(Arena *a, Guest guest, const char *namespace, const char *image, Error *error)
{
    return run_pulling(a, guest, str_format(a, "image pull --namespace=%s --", namespace), image, error) ||
           fail(error, error->kind, "%s cannot pull %s: %s", guest.record->hostname, image, error->message);
}

/* On a node, because it is the nodes' registries and mirrors that count. */
bool talos_fetch_images(Arena *a, Guest guest, bool system, Error *error)
{
    if (system)
        return pull(a, guest, "system", talos_installer(a, guest), error);
    const Secret *config = talos_render(a, guest, error);
    const json_t *main = config ? main_document(yaml_load_all(a, secret_reveal(config), error)) : NULL;
    for (const KubernetesImage *image = kubernetes_images; main && image->path; image++) {
        bool unused = str_starts(image->path, "cluster.proxy") && jbool(main, "cluster.proxy.disabled");
        if (!unused && jstr(main, image->path) &&
            !pull(a, guest, str_eq(image->setting, SETTING_KUBELET) ? "system" : "cri", jstr(main, image->path), error))
            return false;
    }
    return main;
}

json_t *talos_manifests(Arena *a, Guest guest, Error *error)
{
    TalosNode node;
    if (!talos_connect(a, guest, &node, error))
        return NULL;
    Command command = talosctl_at(a, &node);
    command_add(&command, "get", "manifests", "--output", "yaml", NULL);
    const Secret *output = talosctl_run(&command, NULL, error);
    json_t *resources = output ? yaml_load_all(a, secret_reveal(output), error) : NULL, *objects = jpack(a, "[]");
    /* Talos's own are numbered below 99. The user's extra and inline ones may have changed hands since. */
    each_json(resource, resources)
        if (str_matches(jstr(resource, "metadata.id"), "^[0-8][0-9]-"))
            json_array_extend(objects, jget(resource, "spec"));
    return resources ? objects : NULL;
}
