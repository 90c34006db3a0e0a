#include "slipway/model.h"

Controller deed_controller(DeedKind kind)
{
    return kind == DEED_GROW || kind == DEED_SHRINK      ? CONTROLLER_AUTOSCALE
           : kind == DEED_PATCH || kind == DEED_PACKAGES ? CONTROLLER_UPDATE
                                                         : CONTROLLER_REPAIR;
}

const char *controller_actor(Controller controller)
{
    static const char *const actors[] = {[CONTROLLER_REPAIR] = "autopilot:repair",
                                         [CONTROLLER_AUTOSCALE] = "autopilot:autoscale",
                                         [CONTROLLER_UPDATE] = "autopilot:update"};
    return actors[controller];
}

static const char *controller_name(unsigned controller)
{
    return controller <= CONTROLLER_UPDATE ? strchr(controller_actor(controller), ':') + 1 : NULL;
}

static const char *deed_name(unsigned kind)
{
    static const char *const names[] = {
        [DEED_START] = "start",   [DEED_RESTART] = "restart", [DEED_REPLACE] = "replace",  [DEED_GROW] = "grow",
        [DEED_SHRINK] = "shrink", [DEED_PATCH] = "patch",     [DEED_PACKAGES] = "packages"};
    return kind < COUNT(names) ? names[kind] : NULL;
}

static const Codec controller_codec = ENUM_CODEC(controller_name);
static const Codec deed_kind_codec = ENUM_CODEC(deed_name);

/* clang-format off */
const Codec deed_view_codec = STRUCT_CODEC(Deed,
    MEMBER_AS(Deed, kind, "kind", &deed_kind_codec, .required = true),
    MEMBER(Deed, subject, "subject", .required = true),
    MEMBER(Deed, text, "text", .required = true),
    MEMBER_AS(Deed, at, "at", &time_codec, .required = true),
    MEMBER(Deed, job, "job", .required = true),
    MEMBER_AS(Deed, state, "state", &job_state_codec, .required = true));

const Codec note_view_codec = STRUCT_CODEC(Note,
    MEMBER_AS(Note, controller, "controller", &controller_codec, .required = true),
    MEMBER(Note, held, "held", .always = true),
    MEMBER(Note, text, "text", .required = true),
    MEMBER_AS(Note, since, "since", &time_codec, .required = true),
    MEMBER_AS(Note, until, "until", &time_codec, .always = true));

static const Codec deed_codec = STRUCT_CODEC(Deed,
    MEMBER(Deed, paused, "paused"),
    {"", .codec = &deed_view_codec});

static const Codec note_codec = STRUCT_CODEC(Note,
    MEMBER(Note, key, "key", .required = true),
    {"", .codec = &note_view_codec});

static const Codec spell_codec = STRUCT_CODEC(Spell,
    MEMBER(Spell, key, "key", .required = true),
    MEMBER(Spell, since, "since"),
    MEMBER(Spell, tries, "tries"));

static const Codec setback_codec = STRUCT_CODEC(Setback,
    MEMBER(Setback, key, "key", .required = true),
    MEMBER_AS(Setback, controller, "controller", &controller_codec, .required = true),
    MEMBER(Setback, reason, "reason", .required = true),
    MEMBER(Setback, until, "until"));

const Codec logbook_codec = STRUCT_CODEC(Logbook,
    MEMBER_AS(Logbook, deeds, "deeds", LIST_OF(&deed_codec)),
    MEMBER_AS(Logbook, notes, "notes", LIST_OF(&note_codec)),
    MEMBER_AS(Logbook, setbacks, "setbacks", LIST_OF(&setback_codec)),
    MEMBER_AS(Logbook, unwell, "unwell", LIST_OF(&spell_codec)),
    MEMBER_AS(Logbook, idle, "idle", LIST_OF(&spell_codec)),
    MEMBER_AS(Logbook, served, "served", LIST_OF(&spell_codec)),
    MEMBER_AS(Logbook, releases, "releases", LIST_OF(&spell_codec)),
    MEMBER(Logbook, releases_asked, "releasesAsked"),
    MEMBER(Logbook, releases_unknown, "releasesUnknown"),
    MEMBER(Logbook, doubtful_since, "doubtfulSince"),
    MEMBER(Logbook, last_job, "lastJob"),
    MEMBER(Logbook, fresh_start, "freshStart"));

const Codec autopilot_switch_codec = STRUCT_CODEC(AutopilotSwitch,
    MEMBER(AutopilotSwitch, paused_by, "pausedBy"),
    MEMBER(AutopilotSwitch, changed, "changed"));
/* clang-format on */
