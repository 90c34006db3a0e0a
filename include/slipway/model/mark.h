/* The last line of a node's notes in Proxmox. It says whose the VM is even when the ledger has lost it, and holds no
   secret. */
#pragma once

#include "slipway/net/address.h"

typedef struct {
    const char *appliance, *cluster, *node;
    const char *uuid; /* a clone has the same mark, and another UUID */
    int64_t vmid;     /* and a backup that was restored beside it has another VMID */
    Address address;
    LIST(Range) shared; /* the cluster's VIP and load balancer range */
} VmMark;

const char *mark_format(Arena *a, const VmMark *mark);
/* Without a UUID when the notes have no mark. */
VmMark mark_read(Arena *a, const char *notes);
/* The mark's line as it stands there, or NULL. */
const char *mark_line(Arena *a, const char *notes);
/* What people wrote, trimmed. */
const char *notes_without_mark(Arena *a, const char *notes);
/* `line` may be NULL. */
const char *notes_with_mark(Arena *a, const char *notes, const char *line);
