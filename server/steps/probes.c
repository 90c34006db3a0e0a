/* The pods, Services and claims of the checks. Each check has a namespace of its own. */
#include "internal.h"

enum { HTTP_PORT = 8080, NOBODY = 65534 };

/* The object as the server has it, made first if it is missing. */
static json_t *ensure(Probe *probe, const char *plural, const char *name, json_t *spec)
{
    Arena *a = probe->scope->arena;
    Error *error = &probe->scope->error;
    const char *path = str_format(a, "/api/v1/namespaces/%s/%s", probe->namespace, plural);
    json_t *present = kube_get(a, probe->kube, error, "%s/%s", path, name);
    if (present || error->kind != ERROR_NOT_FOUND)
        return present;
    json_t *object = jpack(a, "{s{ss s{ss}} sO}", "metadata", "name", name, "labels", "probe", name, "spec", spec);
    return kube_call(a, probe->kube, (KubeRequest){.method = "POST", .path = path, .body = object}, error);
}

/* Fit for the restricted Pod Security level. A failed command runs again, and leaves its output in the pod's status. */
static json_t *pod_spec(const Probe *probe, const char *script)
{
    Arena *a = probe->scope->arena;
    const Spec *spec = probe->scope->env->spec;
    json_t *container = jpack(a, "{ss ss s[sss] ss s[{ss ss}] s{sb s{s[s]}}}", "name", "probe", "image",
                              spec->verify_image, "command", "sh", "-c", script, "terminationMessagePolicy",
                              "FallbackToLogsOnError", "volumeMounts", "name", "data", "mountPath", "/data",
                              "securityContext", "allowPrivilegeEscalation", false, "capabilities", "drop", "ALL");
    json_t *tolerations = jpack(a, "[{ss ss}]", "key", "node-role.kubernetes.io/control-plane", "operator", "Exists");
    Strings taints = {0};
    each(node, spec->nodes)
        each(taint, node->taints)
            strings_add_once(a, &taints, *taint);
    each(taint, taints)
        json_array_append(tolerations, encode(a, &taint_codec, (Taint[]){taint_parse(a, *taint)}));
    return jpack(a, "{s[O] s[{ss s{}}] ss si sb sO s{sb si si s{ss}}}", "containers", container, "volumes", "name",
                 "data", "emptyDir", "restartPolicy", "OnFailure", "terminationGracePeriodSeconds", 1,
                 "automountServiceAccountToken", false, "tolerations", tolerations, "securityContext", "runAsNonRoot",
                 true, "runAsUser", NOBODY, "fsGroup", NOBODY, "seccompProfile", "type", "RuntimeDefault");
}

/* The pod once it is in that phase; until then NULL, with the remark set. */
static const json_t *await_pod(Probe *probe, const char *name, json_t *spec, const char *phase, const char *awaited)
{
    Arena *a = probe->scope->arena;
    const json_t *pod = ensure(probe, "pods", name, spec);
    const char *complaint = kube_pod_complaint(a, pod);
    if (pod)
        probe->remark = complaint ? str_format(a, "%s: %.400s", awaited, complaint) : awaited;
    return str_eq(jstr(pod, "status.phase"), phase) ? pod : NULL;
}

static const json_t *await_server(Probe *probe)
{
    const char *script = str_format(probe->scope->arena, "echo %s > /data/index.html && httpd -f -p %d -h /data",
                                    probe->token, HTTP_PORT);
    return await_pod(probe, "server", pod_spec(probe, script), "Running", "a pod to start");
}

bool probe_dns(Probe *probe)
{
    const json_t *pod = await_pod(probe, "client", pod_spec(probe, "nc -z -w 5 kubernetes.default.svc 443"),
                                  "Succeeded", "a pod to resolve kubernetes.default.svc");
    if (pod)
        probe->remark = str_format(probe->scope->arena, "A pod on %s resolved and reached kubernetes.default.svc.",
                                   jstr(pod, "spec.nodeName"));
    return pod;
}

bool probe_network(Probe *probe)
{
    Arena *a = probe->scope->arena;
    const json_t *server = await_server(probe);
    Address address;
    if (!ipv4_parse(jstr(server, "status.podIP"), &address))
        return false;
    const char *there = jstr(server, "spec.nodeName");
    Strings hosts = {0}, commands = {0};
    push(a, hosts, address_format(a, address));
    probe->remark = "a pod to get an IPv6 address";
    if (probe->scope->env->spec->network->subnet6.last) {
        if (!address_parse(jstr(json_array_get(jget(server, "status.podIPs"), 1), "ip"), &address))
            return false;
        push(a, hosts, str_format(a, "[%s]", address_format(a, address)));
    }
    each(host, hosts)
        push(a, commands,
             str_format(a, "wget -q -T 5 -O /data/page 'http://%s:%d/' && grep -q %s /data/page", *host, HTTP_PORT,
                        probe->token));
    json_t *spec = pod_spec(probe, strings_join(a, commands, " && "));
    jset(spec, "affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution",
         jpack(a, "[{ss s{s{ss}}}]", "topologyKey", "kubernetes.io/hostname", "labelSelector", "matchLabels", "probe",
               "server"));
    const json_t *client =
        await_pod(probe, "client", spec, "Succeeded", str_format(a, "a pod to reach one on %s", there));
    if (client)
        probe->remark = str_format(a, "A pod on %s reached one on %s%s.", jstr(client, "spec.nodeName"), there,
                                   hosts.count > 1 ? ", by IPv4 and by IPv6" : "");
    return client;
}

bool probe_load_balancer(Probe *probe)
{
    Scope *scope = probe->scope;
    Arena *a = scope->arena;
    const json_t *service = ensure(probe, "services", "server",
                                   jpack(a, "{ss s{ss} s[{si}]}", "type", "LoadBalancer", "selector", "probe", "server",
                                         "ports", "port", HTTP_PORT));
    if (!service || !await_server(probe))
        return false;
    const char *text = jstr(json_array_get(jget(service, "status.loadBalancer.ingress"), 0), "ip");
    Address address;
    probe->remark = "the Service to get an address";
    if (!ipv4_parse(text, &address))
        return false;
    /* The cluster names the address, and must not have the server call itself. */
    probe->remark = str_format(a, "the Service to get an address from network.loadBalancerRange, and not %s", text);
    if (address_is_local(address) && !ranges_find(scope->env->spec->load_balancer_ranges, (Range){address, address}))
        return false;
    HttpResponse response;
    HttpRequest request = {.url = str_format(a, "http://%s:%d/", text, HTTP_PORT), .timeout = 3 * SECOND};
    bool answered = http_send(a, http_pool_new(a, 1, &scope->env->tools->stop), &request, &response, &scope->error);
    bool own = answered && str_starts(response.body.data, probe->token);
    probe->remark = str_format(a,
                               own        ? "The pod answered at %s."
                               : answered ? "the pod to answer at %s, where something else does"
                                          : "the pod to answer at %s",
                               text);
    return own;
}

bool probe_storage(Probe *probe)
{
    Scope *scope = probe->scope;
    Arena *a = scope->arena;
    const json_t *claim = ensure(probe, "persistentvolumeclaims", "data",
                                 jpack(a, "{ss* s[s] s{s{ss}}}", "storageClassName", scope->args->check.storage_class,
                                       "accessModes", "ReadWriteOnce", "resources", "requests", "storage", "1Gi"));
    json_t *volume = jget(claim, "spec.volumeName");
    /* A class that retains its volumes would leave this one behind. One that was there before is not ours to delete. */
    if (str_has(json_string_value(volume), str_or(jstr(claim, "metadata.uid"), "?")) &&
        !step_recall(scope->step, "volume") &&
        (!kube_merge(a, probe->kube, str_format(a, "/api/v1/persistentvolumes/%s", json_string_value(volume)),
                     jpack(a, "{s{ss}}", "spec", "persistentVolumeReclaimPolicy", "Delete"), &scope->error) ||
         !step_remember(scope->step, "volume", volume, &scope->error)))
        return false;
    json_t *spec = pod_spec(
        probe, str_format(a, "echo %s > /data/probe && sync && grep -q %s /data/probe", probe->token, probe->token));
    jset(spec, "volumes", jpack(a, "[{ss s{ss}}]", "name", "data", "persistentVolumeClaim", "claimName", "data"));
    /* A storage driver runs only where ordinary pods do. */
    jset(spec, "tolerations", NULL);
    const json_t *pod = claim ? await_pod(probe, "writer", spec, "Succeeded",
                                          volume ? "a pod to write to the volume" : "the claim to bind")
                              : NULL;
    if (pod && volume)
        probe->remark = str_format(a, "A pod on %s wrote to it, and read that back.", jstr(pod, "spec.nodeName"));
    return pod && volume;
}
