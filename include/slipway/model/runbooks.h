/* The parts of docs/runbooks.md that jobs and statuses point to. The server serves that page. */
#pragma once

#include "slipway/base.h"

typedef struct {
    const char *title, *path;
} Runbook;
typedef LIST(Runbook) Runbooks;

extern const Runbook runbook_boot, runbook_drain, runbook_host_died, runbook_quorum, runbook_upgrade,
    runbook_certificate;
extern const Codec runbook_codec;
/* The advice for a VM that cannot be seen. */
#define REGAIN_SIGHT                                                                                               \
    "If its host is down, follow the runbook \"A host died\". If Proxmox refuses, `slipway site check` names the " \
    "missing privilege."
