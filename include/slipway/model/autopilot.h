/* What a cluster's autopilot remembers, shows and proposes. */
#pragma once

#include "slipway/model/job.h"

typedef enum { CONTROLLER_REPAIR, CONTROLLER_AUTOSCALE, CONTROLLER_UPDATE } Controller;
/* The first three are in the order in which a repair tries them. */
typedef enum { DEED_START, DEED_RESTART, DEED_REPLACE, DEED_GROW, DEED_SHRINK, DEED_PATCH, DEED_PACKAGES } DeedKind;

Controller deed_controller(DeedKind kind);
/* As jobs and the audit trail have it. No person can have that name. */
const char *controller_actor(Controller controller);

/* A job that it started. */
typedef struct {
    DeedKind kind;
    const char *subject; /* a node, a pool or a release */
    const char *text;
    int64_t at, job;
    JobState state;
    int64_t paused; /* when the end of its window paused it */
} Deed;

/* What it waits for, or why it holds back. */
typedef struct {
    const char *key;
    Controller controller;
    bool held; /* it takes a person, who is told once */
    const char *text;
    int64_t since, until;
} Note;
typedef LIST(Note) Notes;

/* Since when something has been so. */
typedef struct {
    const char *key;
    int64_t since;
    int tries;
} Spell;
typedef LIST(Spell) Spells;

/* Something that it does not try for now. */
typedef struct {
    const char *key;
    Controller controller;
    const char *reason;
    int64_t until; /* 0 until a person has stepped in */
} Setback;

typedef struct {
    LIST(Deed) deeds; /* oldest first */
    Notes notes;
    LIST(Setback) setbacks;
    Spells unwell;   /* by node; `tries` counts the kinds of repair that are used up */
    Spells idle;     /* by node */
    Spells served;   /* by UID, the pods that wait although a node was added for them; `tries` when that was in vain */
    Spells releases; /* such as `os 1.12.7`, from when each was first seen */
    int64_t releases_asked;
    Strings releases_unknown;
    int64_t doubtful_since;
    int64_t last_job;    /* that it has taken account of */
    int64_t fresh_start; /* when a person last stepped in. Budgets count from then. */
} Logbook;

typedef struct {
    const char *paused_by; /* NULL while it runs */
    int64_t changed;
} AutopilotSwitch;

typedef struct {
    Strings os, kubernetes;
    Strings unknown;
} Patches;

/* What it proposes. The definition's key is the approval for this one kind of change. */
typedef struct {
    Deed deed;
    const char *key; /* of the setback, should its plan be refused */
    PlanRequest request;
    Strings nodes; /* that it may create */
    Strings pods;  /* UIDs of those that they are for */
} Intent;

extern const Codec logbook_codec, autopilot_switch_codec, deed_view_codec, note_view_codec;
