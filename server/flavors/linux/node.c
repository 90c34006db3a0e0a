/* Operating a running machine. */
#include "linux.h"

static bool log_in(Arena *a, Guest guest, Error *error)
{
    SshTarget target;
    CommandResult result;
    return linux_target(a, guest, &target, error) &&
           ssh_run(a, &target, (SshRequest){.logs_in_anew = true}, &result, error);
}

bool linux_probe(Arena *a, Guest guest, const char **remarks, Error *error)
{
    bool services = guest.step && guest.env->spec->kubernetes;
    *remarks = NULL;
    if (!services && !json_array_size(json_object_get(guest.record->settings, "dataDisks.mounted")))
        return log_in(a, guest, error);
    const char *unwell = script_run(
        a, guest,
        (Script){.words = services ? "system remarks containerd kubelet" : "system remarks", .logs_in_anew = true},
        error);
    *remarks = str_or(strings_join(a, str_split(a, unwell, "\n"), "; "), NULL);
    return unwell;
}

static json_t *files_of(Arena *a, Guest guest, const void *config, Error *error)
{
    (void)guest;
    return yaml_load(a, secret_reveal(config), error);
}

/* Nothing in it needs a restart, so it is never put off until one. */
bool linux_configure(Arena *a, Guest guest, const Secret *config, ConfigureMode mode, bool *needs_restart, Error *error)
{
    *needs_restart = false;
    /* The login afterwards stops a change that shuts Slipway out before it reaches the next node. */
    return (mode == CONFIGURE_DRY_RUN || task_run(a, guest, "configure", "set itself up", files_of, config, error)) &&
           log_in(a, guest, error);
}

json_t *linux_services(Arena *a, Guest guest, Error *error)
{
    const char *output = script_run(a, guest, (Script){.words = "system services"}, error);
    json_t *services = jpack(a, "{}");
    each_json(unit, output ? jparse(a, output) : NULL) {
        const char *name = str_or(jstr(unit, "unit"), "?");
        json_object_set(services, str_replace(a, name, ".service", ""),
                        jpack(a, "{ss sb ss}", "state", str_or(jstr(unit, "sub"), "?"), "failing",
                              !str_eq(jstr(unit, "sub"), "running"), "event", str_or(jstr(unit, "description"), "")));
    }
    return output ? services : NULL;
}

const char *linux_log(Arena *a, Guest guest, const char *service, int lines, Error *error)
{
    return script_run(a, guest,
                      (Script){str_format(a, "system log %d", lines), .files = jpack(a, "{ss}", "service", service)},
                      error);
}

bool linux_shut_down(Arena *a, Guest guest, Error *error)
{
    return script_run(a, guest, (Script){.words = "system power-off"}, error);
}

bool linux_update(Arena *a, Guest guest, const char **restart_reason, Error *error)
{
    const char *reason =
        task_run(a, guest, "system update", "install its updates", NULL, NULL, error) && log_in(a, guest, error)
            ? script_run(a, guest, (Script){.words = "system restart-reason"}, error)
            : NULL;
    *restart_reason = reason ? str_or(str_printable(a, str_trim(a, reason)), NULL) : NULL;
    return reason;
}

static const Secret *make_secrets(Arena *a, const Tools *tools, Error *error)
{
    (void)tools, (void)error;
    return secret_new(a, yaml_dump(a, linux_new_secrets(a, NULL)));
}

static const Secret *render(Arena *a, Guest guest, Error *error)
{
    json_t *files = linux_files(a, guest, error);
    return files ? secret_new(a, yaml_dump(a, files)) : NULL;
}

static bool take_keys(Arena *a, Guest guest, ConfigureMode mode, Error *error)
{
    (void)mode;
    return task_run(a, guest, "rotate", "take the keys", linux_rotation_files, NULL, error);
}

const Flavor linux_flavor = {
    .name = "linux",
    .title = "Linux",
    .traits = "cloud-init plain",
    .fixed_keys = LINUX_FIXED_KEYS,
    LINUX_BASICS,
    .keys = linux_keys,
    .rotated = (const RotatedPart[]){LINUX_ROTATED_KEY, {0}},
    .unrotated = "the machines' SSH host keys",
    .complete = linux_complete,
    .check = linux_check,
    .settings = linux_settings,
    .abilities = CAN_UPDATE,
};

const FlavorDriver linux_driver = {
    .flavor = &linux_flavor,
    LINUX_DRIVER,
    .prepare = linux_prepare,
    .make_secrets = make_secrets,
    .render = render,
    .take_keys = take_keys,
};
