/* Drives dispatch, role checks and the OpenAPI document. */
#include "internal.h"

/* clang-format off */
const Route routes[] = {
    {"GET",    "/openapi.json",      ROLE_NONE,     show_openapi,        "getOpenApi",       "This document", .response = "Object"},
    {"GET",    "/session",           ROLE_NONE,     show_session,        "getSession",       "Who is signed in, and whether Slipway still needs its first admin", .response = "Session"},
    {"POST",   "/setup",             ROLE_NONE,     create_first_admin,  "createFirstAdmin", "Make the first admin with the code that the server printed", "user.setup", "Setup", "Session", .status = 201},
    {"POST",   "/session",           ROLE_NONE,     sign_in,             "signIn",           "Sign in, and get a session cookie", "session.open", "SignIn", .response = "Session"},
    {"DELETE", "/session",           ROLE_VIEWER,   sign_out,            "signOut",          "Sign out", .action = "session.close"},
    {"PUT",    "/password",          ROLE_VIEWER,   change_password,     "changePassword",   "Change your password, and end your other sessions", "user.password", .request = "PasswordChange"},
    {"GET",    "/tokens",            ROLE_VIEWER,   list_tokens,         "listTokens",       "List your API tokens", .response = "Token[]"},
    {"POST",   "/tokens",            ROLE_VIEWER,   create_token,        "createToken",      "Make an API token; its secret is shown once", "token.create", "TokenRequest", "NewToken", .status = 201},
    {"DELETE", "/tokens/{id}",       ROLE_VIEWER,   revoke_token,        "revokeToken",      "Revoke one of your API tokens", .action = "token.revoke"},

    {"GET",    "/site-setup",        ROLE_ADMIN,    show_site_setup,     "getSiteSetup",     "The commands that prepare Proxmox for Slipway", .response = "SiteSetup"},
    {"POST",   "/site-certificates", ROLE_ADMIN,    fetch_certificate,   "fetchCertificate", "Read a Proxmox host's certificate, for a person to confirm", NULL, "CertificateRequest", .response = "Certificate"},
    {"POST",   "/site-checks",       ROLE_ADMIN,    try_site,            "trySite",          "Check a site's settings without saving them", "site.try", "SiteRequest", .response = "SiteCheck"},
    {"GET",    "/sites",             ROLE_VIEWER,   list_sites,          "listSites",        "List sites", .response = "Site[]"},
    {"POST",   "/sites",             ROLE_ADMIN,    create_site,         "createSite",       "Connect a site", "site.create", "SiteRequest", "Site", .status = 201},
    {"GET",    "/sites/{name}",      ROLE_VIEWER,   show_site,           "getSite",          "Show a site", .response = "Site"},
    {"PUT",    "/sites/{name}",      ROLE_ADMIN,    update_site,         "updateSite",       "Change a site", "site.update", "SiteRequest", .response = "Site"},
    {"DELETE", "/sites/{name}",      ROLE_ADMIN,    delete_site,         "deleteSite",       "Remove a site that has no clusters", .action = "site.delete"},
    {"GET",    "/sites/{name}/check", ROLE_VIEWER,  check_site,          "checkSite",        "Check a site's version, privileges, storages and bridges", .response = "SiteCheck"},

    {"PUT",    "/sites/{name}/addon-tokens/{kind}", ROLE_ADMIN, put_addon_token, "putAddonToken", "Set an add-on's own Proxmox token", "site.token", "AddonToken", .response = "Site"},
    {"DELETE", "/sites/{name}/addon-tokens/{kind}", ROLE_ADMIN, delete_addon_token, "deleteAddonToken", "Remove an add-on's Proxmox token", "site.token", .response = "Site"},

    {"GET",    "/secrets",           ROLE_OPERATOR, list_secrets,        "listSecrets",      "List stored secrets, without their values", .response = "StoredSecret[]"},
    {"PUT",    "/secrets/{name}",    ROLE_ADMIN,    put_secret,          "putSecret",        "Store a secret for definitions to refer to", "secret.set", "SecretValue", .response = "StoredSecret"},
    {"DELETE", "/secrets/{name}",    ROLE_ADMIN,    delete_secret,       "deleteSecret",     "Remove a secret that no cluster uses", .action = "secret.delete"},

    {"GET",    "/schema",            ROLE_VIEWER,   show_schema,         "getSchema",        "The definition's JSON Schema", .response = "Object"},
    {"POST",   "/validations",       ROLE_VIEWER,   validate_definition, "validate",         "Check a definition without looking at its site", NULL, "ValidationRequest", .response = "Validation"},
    {"POST",   "/plans",             ROLE_OPERATOR, create_plan,         "createPlan",       "Plan an operation against what exists; changes nothing", NULL, "PlanRequest", .response = "Plan"},
    {"GET",    "/plans/{id}",        ROLE_OPERATOR, show_plan,           "getPlan",          "Show a plan that waits for approval", .response = "Plan"},
    {"POST",   "/plans/{id}/approval", ROLE_OPERATOR, approve_plan,      "approvePlan",      "Start the plan's job, now or in a window, unless the plan has gone stale", "plan.approve", "Approval", "StartedJob", .status = 202},

    {"GET",    "/clusters",          ROLE_VIEWER,   list_clusters,       "listClusters",     "List clusters as last checked", .response = "Cluster[]"},
    {"GET",    "/clusters/{name}",   ROLE_VIEWER,   show_cluster,        "getCluster",       "Check a cluster now: health, nodes and drift", .response = "Cluster", .query = "cached"},
    {"POST",   "/clusters/{name}/forget", ROLE_ADMIN, forget_cluster,    "forgetCluster",    "Drop a cluster and leave its VMs", "cluster.forget", "Confirmation", .response = "Forgotten"},
    {"GET",    "/clusters/{name}/credentials/{kind}", ROLE_ADMIN, read_credential, "getCredential", "Mint an admin kubeconfig or talosconfig", "credential.read", .response = "Credential", .query = "days"},
    {"GET",    "/clusters/{name}/outputs/{kind}", ROLE_ADMIN, read_secret_output, "getSecretOutput", "Read a secret output, such as Argo CD's first password", "credential.read", .response = "Output"},
    {"GET",    "/clusters/{name}/addons/{kind}/application", ROLE_OPERATOR, show_application, "getApplication", "An Argo CD Application that takes an add-on over", .response = "Object"},
    {"GET",    "/clusters/{name}/versions", ROLE_VIEWER, show_versions,  "getVersions",      "Newer versions, and how far the cluster can go", .response = "Versions"},
    {"GET",    "/clusters/{name}/certificates", ROLE_VIEWER, list_certificates, "listCertificates", "When each certificate expires", .response = "Expiry[]"},
    {"GET",    "/clusters/{name}/snapshots", ROLE_VIEWER, list_snapshots, "listSnapshots",   "List etcd snapshots, newest first", .response = "Snapshot[]"},
    {"GET",    "/clusters/{name}/snapshots/{id}", ROLE_ADMIN, download_snapshot, "downloadSnapshot", "A snapshot as etcd wrote it; 0 is the newest", "snapshot.read", .response = "File"},
    {"DELETE", "/clusters/{name}/snapshots/{id}", ROLE_ADMIN, delete_snapshot, "deleteSnapshot", "Delete a snapshot, but not its copy", .action = "snapshot.delete"},
    {"DELETE", "/clusters/{name}/scheduled", ROLE_OPERATOR, cancel_appointment, "unschedule", "Drop the plan that waits for its window", .action = "plan.unschedule"},
    {"GET",    "/clusters/{name}/export", ROLE_ADMIN, export_cluster,    "exportCluster",    "The definition, secrets and machine configurations", "cluster.export", .response = "Export"},
    {"GET",    "/clusters/{name}/inventory", ROLE_VIEWER, show_inventory, "getInventory",    "An Ansible inventory with a group per pool", .response = "Object"},
    {"GET",    "/clusters/{name}/ssh", ROLE_VIEWER, show_ssh,            "getSsh",           "An OpenSSH configuration and the nodes' host keys", .response = "Ssh"},
    {"GET",    "/clusters/{name}/revisions", ROLE_VIEWER, list_revisions, "listRevisions",   "List the definition's revisions, newest first", .response = "Revision[]"},
    {"GET",    "/clusters/{name}/revisions/{id}", ROLE_OPERATOR, show_revision, "getRevision", "A revision's text and its difference from another; 0 is the newest", .response = "Revision", .query = "against"},

    {"GET",    "/jobs",              ROLE_VIEWER,   list_jobs,           "listJobs",         "List jobs, newest first", .response = "Job[]", .query = "cluster before limit"},
    {"GET",    "/jobs/{id}",         ROLE_VIEWER,   show_job,            "getJob",           "Show a job with its steps", .response = "Job"},
    {"GET",    "/jobs/{id}/events",  ROLE_VIEWER,   NULL,                "streamJobEvents",  "Server-sent events `log`, `step`, `state` and `end`; resumes with Last-Event-ID", .query = "after follow"},
    {"POST",   "/jobs/{id}/pause",   ROLE_OPERATOR, pause_job,           "pauseJob",         "Let a job end the disruption that is under way, and start no more", "job.pause", .response = "Job"},
    {"POST",   "/jobs/{id}/resume",  ROLE_OPERATOR, resume_job,          "resumeJob",        "Resume a paused job", "job.resume", .response = "Job"},
    {"POST",   "/jobs/{id}/cancel",  ROLE_OPERATOR, cancel_job,          "cancelJob",        "Stop a job from starting more steps", "job.cancel", .response = "Job", .status = 202},
    {"POST",   "/jobs/{id}/retry",   ROLE_OPERATOR, retry_job,           "retryJob",         "Plan a failed or cancelled job again from what exists, and run that", "job.retry", .response = "StartedJob", .status = 202},

    {"GET",    "/audit",             ROLE_ADMIN,    list_audit,          "listAudit",        "List audit entries, newest first", .response = "AuditEntry[]", .query = "before limit"},
    {"GET",    "/audit/verification", ROLE_ADMIN,   verify_audit,        "verifyAudit",      "Check the audit trail's hash chain", .response = "AuditVerification"},
    {0},
};
/* clang-format on */

const char *parameter_type(const char *name)
{
    return str_matches(name, "^(cached|follow)$")       ? "boolean"
           : str_matches(name, "^(name|kind|cluster)$") ? "string"
                                                        : "integer";
}

int route_status(const Route *route)
{
    return route->status ? route->status : route->response || !route->handler ? 200 : 204;
}
