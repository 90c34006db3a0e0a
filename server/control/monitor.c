/* Checks each cluster, and each lost host, again and again. */
#include "internal.h"

static void warn_if_held(App *app)
{
    AUTO_ARENA a = arena_new();
    Strings asked;
    if (!app_is_held(app))
        return;
    log_line("restored from a backup: no job or schedule runs until an admin runs `slipway backup accept`");
    const char *twin = find_twin(app, a, &asked);
    if (twin)
        log_line("warning: this appliance's twin, which made the backup, still runs at %s", twin);
}

/* Often, because a host starts its guests as soon as it is up, and they take only so long to boot. */
void run_host_watch(void *app)
{
    while (app_wait(app, 3 * SECOND, NULL))
        watch_lost_hosts(app);
}

void run_monitor(void *argument)
{
    App *app = argument;
    warn_if_held(app);
    while (app->options.check_interval && app_wait(app, app->options.check_interval, NULL))
        check_clusters(app);
}
