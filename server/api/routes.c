/* Drives dispatch, role checks and the OpenAPI document. */
#include "internal.h"

/* clang-format off */
const Route routes[] = {
    {"GET", "/openapi.json", ROLE_NONE, REACH_EVERYWHERE, show_openapi, "getOpenApi", "This document", .response = "Object"},
    {"GET", "/session", ROLE_NONE, REACH_EVERYWHERE, show_session, "getSession", "Who is signed in, and whether Slipway still needs its first admin", .response = "Session"},
    {"GET", "/instance", ROLE_NONE, REACH_EVERYWHERE, show_instance, "getInstance", "Which appliance and which process this is, so that a restored one can find its twin", .response = "Instance"},
    {"POST", "/setup", ROLE_NONE, REACH_EVERYWHERE, create_first_admin, "createFirstAdmin", "Make the first admin with the code that the server printed", "user.setup", "Setup", "Session", .status = 201},
    {"POST", "/session", ROLE_NONE, REACH_EVERYWHERE, sign_in, "signIn", "Sign in, and get a session cookie", "session.open", "SignIn", .response = "Session"},
    {"DELETE", "/session", ROLE_VIEWER, REACH_SELF, sign_out, "signOut", "Sign out", .action = "session.close"},
    {"PUT", "/password", ROLE_VIEWER, REACH_SELF, change_password, "changePassword", "Change your password, and end your other sessions", "user.password", .request = "PasswordChange"},
    {"GET", "/tokens", ROLE_VIEWER, REACH_SELF, list_tokens, "listTokens", "List your API tokens", .response = "Token[]"},
    {"POST", "/tokens", ROLE_VIEWER, REACH_SELF, create_token, "createToken", "Make an API token; its secret is shown once", "token.create", "TokenRequest", "NewToken", .status = 201},
    {"DELETE", "/tokens/{id}", ROLE_VIEWER, REACH_SELF, revoke_token, "revokeToken", "Revoke one of your API tokens", .action = "token.revoke"},
    {"POST", "/terminal-tokens", ROLE_NONE, REACH_EVERYWHERE, await_terminal_token, "awaitTerminalToken", "Get a code to show, and ask again until a person has entered it and the answer has a token", NULL, "TerminalRequest", .response = "TerminalToken"},
    {"POST", "/terminals", ROLE_VIEWER, REACH_SELF, admit_terminal, "admitTerminal", "Give the terminal that shows this code a token of yours, for 30 days", "token.create", "Code", "Terminal", .status = 201},
    {"GET", "/sessions", ROLE_VIEWER, REACH_SELF, list_sessions, "listSessions", "List your sessions", .response = "Token[]"},
    {"DELETE", "/sessions/{id}", ROLE_VIEWER, REACH_SELF, revoke_session, "revokeSession", "End one of your sessions", .action = "session.revoke"},
    {"POST", "/totp", ROLE_VIEWER, REACH_SELF, begin_totp, "beginTotp", "Begin to set up an authenticator app", .action = "totp.begin", .request = "Password", .response = "TotpSecret"},
    {"POST", "/totp/confirmation", ROLE_VIEWER, REACH_SELF, confirm_totp, "confirmTotp", "Turn it on with its first code, and get recovery codes", .action = "totp.enable", .request = "Code", .response = "RecoveryCodes"},
    {"POST", "/totp/removal", ROLE_VIEWER, REACH_SELF, remove_totp, "removeTotp", "Turn it off", .action = "totp.disable", .request = "Password"},
    {"POST", "/invitation", ROLE_NONE, REACH_EVERYWHERE, accept_invitation, "acceptInvitation", "Accept an invitation, choose a password, and sign in", .action = "user.join", .request = "Acceptance", .response = "Session"},
    {"POST", "/oidc/start", ROLE_NONE, REACH_EVERYWHERE, begin_oidc, "beginOidc", "Begin to sign in through the OpenID provider", .response = "OidcStart"},
    {"POST", "/oidc/session", ROLE_NONE, REACH_EVERYWHERE, finish_oidc, "finishOidc", "Finish that with the provider's answer", .action = "session.open", .request = "OidcAnswer", .response = "Session"},

    {"GET", "/users", ROLE_ADMIN, REACH_EVERYWHERE, list_users, "listUsers", "List people and their roles", .response = "User[]"},
    {"POST", "/users", ROLE_ADMIN, REACH_EVERYWHERE, invite_user, "inviteUser", "Invite a person; the link works once", .action = "user.invite", .request = "NewUser", .response = "Invitation", .status = 201},
    {"PATCH", "/users/{name}", ROLE_ADMIN, REACH_EVERYWHERE, update_user, "updateUser", "Change a person's roles, or disable them", .action = "user.update", .request = "UserChange", .response = "User"},
    {"DELETE", "/users/{name}", ROLE_ADMIN, REACH_EVERYWHERE, delete_user, "deleteUser", "Remove a person, with their sessions and tokens", .action = "user.delete"},
    {"GET", "/users/{name}/holdings", ROLE_ADMIN, REACH_EVERYWHERE, list_holdings, "listHoldings", "The credentials and secrets that a person has had, and that work without their account", .response = "Holding[]", .load = LOAD_OUTSIDE},
    {"POST", "/users/{name}/invitation", ROLE_ADMIN, REACH_EVERYWHERE, reinvite_user, "reinviteUser", "Drop a person's password, second factor and tokens, and invite them again", .action = "user.reset", .response = "Invitation"},
    {"POST", "/service-accounts", ROLE_ADMIN, REACH_EVERYWHERE, create_service_account, "createServiceAccount", "Add an account for a pipeline; it is listed, changed and removed as a user", .action = "user.create", .request = "NewUser", .response = "User", .status = 201},
    {"POST", "/service-accounts/{name}/tokens", ROLE_ADMIN, REACH_EVERYWHERE, create_service_token, "createServiceToken", "Make an API token for it; its secret is shown once", "token.create", "TokenRequest", "NewToken", .status = 201},
    {"GET", "/all-tokens", ROLE_ADMIN, REACH_EVERYWHERE, list_all_tokens, "listAllTokens", "List everyone's API tokens", .response = "Token[]"},
    {"DELETE", "/all-tokens/{id}", ROLE_ADMIN, REACH_EVERYWHERE, revoke_any_token, "revokeAnyToken", "Revoke anyone's API token", .action = "token.revoke"},
    {"GET", "/all-sessions", ROLE_ADMIN, REACH_EVERYWHERE, list_all_sessions, "listAllSessions", "List everyone's sessions", .response = "Token[]"},
    {"DELETE", "/all-sessions/{id}", ROLE_ADMIN, REACH_EVERYWHERE, revoke_any_session, "revokeAnySession", "End anyone's session", .action = "session.revoke"},

    {"GET", "/site-setup", ROLE_ADMIN, REACH_EVERYWHERE, show_site_setup, "getSiteSetup", "The commands that prepare Proxmox for Slipway", .response = "SiteSetup"},
    {"POST", "/site-certificates", ROLE_ADMIN, REACH_EVERYWHERE, fetch_certificate, "fetchCertificate", "Read a Proxmox host's certificate, for a person to confirm", NULL, "CertificateRequest", .response = "Certificate", .load = LOAD_OUTSIDE},
    {"POST", "/site-checks", ROLE_ADMIN, REACH_EVERYWHERE, try_site, "trySite", "Check a site's settings without saving them", "site.try", "SiteRequest", .response = "SiteCheck", .load = LOAD_OUTSIDE},
    {"GET", "/sites", ROLE_VIEWER, REACH_ANY, list_sites, "listSites", "List sites", .response = "Site[]"},
    {"POST", "/sites", ROLE_ADMIN, REACH_EVERYWHERE, create_site, "createSite", "Connect a site", "site.create", "SiteRequest", "Site", .status = 201},
    {"POST", "/site-enrolments", ROLE_ADMIN, REACH_EVERYWHERE, enrol_site, "enrolSite", "Sign in to Proxmox once, carry out the set-up commands, and connect the site", "site.create", "Enrolment", "Site", .status = 201, .load = LOAD_OUTSIDE},
    {"GET", "/sites/{name}/offers", ROLE_PLANNER, REACH_ANY, show_offers, "getOffers", "Systems and versions for a new cluster, and the extensions of one version", .response = "Offers", .query = "version", .load = LOAD_OUTSIDE},
    {"GET", "/sites/{name}/addresses", ROLE_PLANNER, REACH_ANY, suggest_addresses, "suggestAddresses", "Free addresses in a subnet for a new cluster", .response = "AddressPlan", .query = "subnet gateway", .load = LOAD_OUTSIDE},
    {"GET", "/sites/{name}", ROLE_VIEWER, REACH_ANY, show_site, "getSite", "Show a site", .response = "Site"},
    {"PUT", "/sites/{name}", ROLE_ADMIN, REACH_EVERYWHERE, update_site, "updateSite", "Change a site", "site.update", "SiteRequest", .response = "Site"},
    {"DELETE", "/sites/{name}", ROLE_ADMIN, REACH_EVERYWHERE, delete_site, "deleteSite", "Remove a site that has no clusters", .action = "site.delete"},
    {"GET", "/sites/{name}/check", ROLE_VIEWER, REACH_ANY, check_site, "checkSite", "Check a site's version, privileges, storages, bridges and devices", .response = "SiteCheck", .load = LOAD_OUTSIDE},

    {"GET", "/sites/{name}/hosts", ROLE_VIEWER, REACH_ANY, list_hosts, "listHosts", "List a site's hosts, with their state and nodes", .response = "Host[]", .load = LOAD_OUTSIDE},
    {"POST", "/sites/{name}/hosts/{host}/lost", ROLE_ADMIN, REACH_EVERYWHERE, declare_host_lost, "declareHostLost", "Say that a host is gone, so that plans replace its nodes", "host.lost", "HostConfirmation", .response = "Host", .load = LOAD_OUTSIDE},
    {"PUT", "/sites/{name}/addon-tokens/{kind}", ROLE_ADMIN, REACH_EVERYWHERE, put_addon_token, "putAddonToken", "Set an add-on's own Proxmox token", "site.token", "AddonToken", .response = "Site"},
    {"DELETE", "/sites/{name}/addon-tokens/{kind}", ROLE_ADMIN, REACH_EVERYWHERE, delete_addon_token, "deleteAddonToken", "Remove an add-on's Proxmox token", "site.token", .response = "Site"},

    {"GET", "/secrets", ROLE_ADMIN, REACH_EVERYWHERE, list_secrets, "listSecrets", "List stored secrets, without their values", .response = "StoredSecret[]"},
    {"PUT", "/secrets/{name}", ROLE_ADMIN, REACH_EVERYWHERE, put_secret, "putSecret", "Store a secret for definitions to refer to; with create, only under a new name", "secret.set", "SecretValue", .response = "StoredSecret", .query = "create"},
    {"DELETE", "/secrets/{name}", ROLE_ADMIN, REACH_EVERYWHERE, delete_secret, "deleteSecret", "Remove a secret that no cluster uses", .action = "secret.delete"},

    {"GET", "/schema", ROLE_VIEWER, REACH_ANY, show_schema, "getSchema", "The definition's JSON Schema", .response = "Object"},
    {"POST", "/validations", ROLE_VIEWER, REACH_ANY, validate_definition, "validate", "Check a definition without looking at its site", NULL, "ValidationRequest", .response = "Validation", .load = LOAD_PARSER},
    {"POST", "/plans", ROLE_PLANNER, REACH_ANY, create_plan, "createPlan", "Plan an operation against what exists; changes nothing", NULL, "PlanRequest", .response = "Plan", .load = LOAD_OUTSIDE},
    {"POST", "/plan-searches", ROLE_PLANNER, REACH_ANY, find_plan, "findPlan", "Find the newest plan that someone has made of exactly this definition", NULL, "PlanSearch", .response = "Plan", .load = LOAD_PARSER},
    {"GET", "/plans/{id}", ROLE_PLANNER, REACH_PLAN, show_plan, "getPlan", "Show a plan that waits for approval", .response = "Plan"},
    {"POST", "/plans/{id}/approval", ROLE_OPERATOR, REACH_PLAN, approve_plan, "approvePlan", "Start the plan's job, now or in a window, unless the plan has gone stale", "plan.approve", "Approval", "StartedJob", .status = 202, .load = LOAD_OUTSIDE},
    {"DELETE", "/plans/{id}", ROLE_OPERATOR, REACH_PLAN, reject_plan, "rejectPlan", "Reject or withdraw a plan", .action = "plan.reject"},
    {"GET", "/approvals", ROLE_VIEWER, REACH_ANY, list_approvals, "listApprovals", "List the plans that wait for a second person", .response = "WaitingPlan[]"},

    {"GET", "/clusters", ROLE_VIEWER, REACH_ANY, list_clusters, "listClusters", "List clusters as last checked", .response = "Cluster[]", .cached = true},
    {"GET", "/clusters/{name}", ROLE_VIEWER, REACH_CLUSTER, show_cluster, "getCluster", "Check a cluster: health, nodes and drift; a check that began within maxAge seconds will do", .response = "Cluster", .query = "cached maxAge", .cached = true, .load = LOAD_SHARED},
    {"GET", "/clusters/{name}/usage", ROLE_VIEWER, REACH_CLUSTER, show_usage, "getUsage", "The CPU and memory that hosts and nodes use now", .response = "Usage", .query = "maxAge", .load = LOAD_SHARED},
    {"GET", "/clusters/{name}/nodes/{node}", ROLE_VIEWER, REACH_CLUSTER, show_node, "getNode", "A node's services, and the address of its Proxmox console", .response = "Node", .query = "maxAge", .load = LOAD_SHARED},
    {"GET", "/clusters/{name}/nodes/{node}/log", ROLE_OPERATOR, REACH_CLUSTER, read_node_log, "getNodeLog", "The last lines of a service's log", "log.read", .response = "Log", .query = "service limit", .load = LOAD_OUTSIDE},
    {"POST", "/clusters/{name}/forget", ROLE_ADMIN, REACH_CLUSTER, forget_cluster, "forgetCluster", "Drop a cluster and leave its VMs", "cluster.forget", "Confirmation", .response = "Forgotten"},
    {"GET", "/clusters/{name}/credentials/{kind}", ROLE_ADMIN, REACH_CLUSTER, read_credential, "getCredential", "Mint an admin kubeconfig or talosconfig", "credential.read", .response = "Credential", .query = "days"},
    {"POST", "/clusters/{name}/kubeconfig", ROLE_VIEWER, REACH_CLUSTER, issue_kubeconfig, "issueKubeconfig", "Mint a kubeconfig in your own name, for 8 hours at most, with the rights of your role", .action = "credential.issue", .response = "Credential", .query = "minutes", .load = LOAD_OUTSIDE},
    {"GET", "/clusters/{name}/outputs/{kind}", ROLE_ADMIN, REACH_CLUSTER, read_secret_output, "getSecretOutput", "Read a secret output, such as Argo CD's first password", "credential.read", .response = "Output", .load = LOAD_OUTSIDE},
    {"GET", "/clusters/{name}/addons/{kind}/application", ROLE_OPERATOR, REACH_CLUSTER, show_application, "getApplication", "An Argo CD Application that takes an add-on over", .response = "Object"},
    {"GET", "/clusters/{name}/autopilot", ROLE_VIEWER, REACH_CLUSTER, show_autopilot, "getAutopilot", "What the autopilot did, what it waits for, and why it holds back", .response = "Autopilot"},
    {"PUT", "/clusters/{name}/autopilot", ROLE_OPERATOR, REACH_CLUSTER, switch_autopilot, "switchAutopilot", "Pause the autopilot, or resume it with its budgets renewed", "autopilot.pause", "AutopilotSwitch", .response = "Autopilot"},
    {"GET", "/clusters/{name}/versions", ROLE_VIEWER, REACH_CLUSTER, show_versions, "getVersions", "Newer versions, and how far the cluster can go", .response = "Versions", .load = LOAD_OUTSIDE},
    {"GET", "/clusters/{name}/certificates", ROLE_VIEWER, REACH_CLUSTER, list_certificates, "listCertificates", "When each certificate expires", .response = "Expiry[]", .load = LOAD_OUTSIDE},
    {"GET", "/clusters/{name}/snapshots", ROLE_VIEWER, REACH_CLUSTER, list_snapshots, "listSnapshots", "List etcd snapshots, newest first", .response = "Snapshot[]"},
    {"GET", "/clusters/{name}/snapshots/{id}", ROLE_ADMIN, REACH_CLUSTER, download_snapshot, "downloadSnapshot", "A snapshot as etcd wrote it; 0 is the newest", "snapshot.read", .response = "File", .load = LOAD_OUTSIDE},
    {"DELETE", "/clusters/{name}/snapshots/{id}", ROLE_ADMIN, REACH_CLUSTER, delete_snapshot, "deleteSnapshot", "Delete a snapshot, but not its copy", .action = "snapshot.delete"},
    {"DELETE", "/clusters/{name}/scheduled", ROLE_OPERATOR, REACH_CLUSTER, cancel_appointment, "unschedule", "Drop the plan that waits for its window", .action = "plan.unschedule"},
    {"GET", "/clusters/{name}/export", ROLE_ADMIN, REACH_CLUSTER, export_cluster, "exportCluster", "The definition, secrets and machine configurations", "cluster.export", .response = "Export", .load = LOAD_OUTSIDE},
    {"GET", "/clusters/{name}/limits", ROLE_VIEWER, REACH_CLUSTER, show_limits, "getLimits", "What a cluster of that name may use", .response = "Limits"},
    {"PUT", "/clusters/{name}/limits", ROLE_ADMIN, REACH_EVERYWHERE, put_limits, "putLimits", "Replace those limits; the cluster need not exist yet", "limits.set", "Limits", .response = "Limits"},
    {"DELETE", "/clusters/{name}/limits", ROLE_ADMIN, REACH_EVERYWHERE, delete_limits, "deleteLimits", "Lift those limits", .action = "limits.remove"},
    {"GET", "/clusters/{name}/inventory", ROLE_VIEWER, REACH_CLUSTER, show_inventory, "getInventory", "An Ansible inventory with a group per pool", .response = "Object"},
    {"GET", "/clusters/{name}/ssh", ROLE_VIEWER, REACH_CLUSTER, show_ssh, "getSsh", "An OpenSSH configuration and the nodes' host keys", .response = "Ssh"},
    {"GET", "/clusters/{name}/revisions", ROLE_VIEWER, REACH_CLUSTER, list_revisions, "listRevisions", "List the definition's revisions, newest first", .response = "Revision[]"},
    {"GET", "/clusters/{name}/revisions/{id}", ROLE_PLANNER, REACH_CLUSTER, show_revision, "getRevision", "A revision's text and its difference from another; 0 is the newest", .response = "Revision", .query = "against"},

    {"GET", "/jobs", ROLE_VIEWER, REACH_ANY, list_jobs, "listJobs", "List jobs, newest first; with former, also those of earlier clusters of that name", .response = "Job[]", .query = "cluster kind state actor search former before limit", .cached = true},
    {"GET", "/jobs/{id}", ROLE_VIEWER, REACH_JOB, show_job, "getJob", "Show a job with its steps", .response = "Job", .cached = true},
    {"GET", "/jobs/{id}/events", ROLE_VIEWER, REACH_JOB, NULL, "streamJobEvents", "Server-sent events `log`, `step`, `state` and `end`; resumes with Last-Event-ID; with tail, begins that many events before the newest", .query = "after follow tail"},
    {"POST", "/jobs/{id}/pause", ROLE_OPERATOR, REACH_JOB, pause_job, "pauseJob", "Let a job end the disruption that is under way, and start no more", "job.pause", .response = "Job"},
    {"POST", "/jobs/{id}/resume", ROLE_OPERATOR, REACH_JOB, resume_job, "resumeJob", "Resume a paused job", "job.resume", .response = "Job"},
    {"POST", "/jobs/{id}/cancel", ROLE_OPERATOR, REACH_JOB, cancel_job, "cancelJob", "Stop a job from starting more steps", "job.cancel", .response = "Job", .status = 202},
    {"POST", "/jobs/{id}/retry", ROLE_OPERATOR, REACH_JOB, retry_job, "retryJob", "Plan a failed or cancelled job again from what exists, and run that", "job.retry", .response = "StartedJob", .status = 202, .load = LOAD_OUTSIDE},

    {"GET", "/audit", ROLE_ADMIN, REACH_EVERYWHERE, list_audit, "listAudit", "List audit entries, newest first", .response = "AuditEntry[]", .query = "actor action target outcome since until search former before limit", .cached = true},
    {"GET", "/audit/verification", ROLE_ADMIN, REACH_EVERYWHERE, verify_audit, "verifyAudit", "Check the audit trail's hash chain", .response = "AuditVerification", .load = LOAD_OUTSIDE},
    {"GET", "/audit/export", ROLE_ADMIN, REACH_EVERYWHERE, export_audit, "exportAudit", "Export audit entries as JSON Lines (jsonl) or CSV (csv)", .action = "audit.export", .response = "Text", .query = "actor action target outcome since until search former format", .load = LOAD_OUTSIDE},

    {"GET", "/settings", ROLE_ADMIN, REACH_EVERYWHERE, show_settings, "showSettings", "Show the appliance's settings", .response = "Settings"},
    {"PUT", "/settings/general", ROLE_ADMIN, REACH_EVERYWHERE, put_general_settings, "putGeneralSettings", "Set its address, and how long jobs are kept", .action = "settings.update", .request = "GeneralSettings", .response = "Settings"},
    {"PUT", "/settings/oidc", ROLE_ADMIN, REACH_EVERYWHERE, put_oidc_settings, "putOidcSettings", "Set up the OpenID provider", .action = "settings.update", .request = "OidcSettings", .response = "Settings", .load = LOAD_OUTSIDE},
    {"DELETE", "/settings/oidc", ROLE_ADMIN, REACH_EVERYWHERE, delete_oidc_settings, "deleteOidcSettings", "Remove the OpenID provider, and its people's sessions and tokens", .action = "settings.update", .response = "Settings"},
    {"PUT", "/settings/backup", ROLE_ADMIN, REACH_EVERYWHERE, put_backup_settings, "putBackupSettings", "Set the backups' schedule and passphrase", .action = "settings.update", .request = "BackupSettings", .response = "Settings"},
    {"POST", "/key-rotations", ROLE_ADMIN, REACH_EVERYWHERE, rotate_keys, "rotateKeys", "Seal everything under new keys, with or without a passphrase", .action = "key.rotate", .request = "Rotation", .response = "Settings", .load = LOAD_OUTSIDE},
    {"GET", "/backups", ROLE_ADMIN, REACH_EVERYWHERE, list_backups, "listBackups", "List backups, newest first", .response = "Backup[]"},
    {"POST", "/backups", ROLE_ADMIN, REACH_EVERYWHERE, create_backup, "createBackup", "Make a backup now", .action = "backup.create", .request = "BackupRequest", .response = "Backup", .status = 201, .load = LOAD_OUTSIDE},
    {"GET", "/backups/{name}", ROLE_ADMIN, REACH_EVERYWHERE, download_backup, "downloadBackup", "Download a backup", .action = "backup.read", .response = "File", .load = LOAD_OUTSIDE},
    {"DELETE", "/backups/{name}", ROLE_ADMIN, REACH_EVERYWHERE, delete_backup, "deleteBackup", "Delete a backup", .action = "backup.delete"},
    {"GET", "/restoration", ROLE_ADMIN, REACH_EVERYWHERE, review_restoration, "reviewRestoration", "After a backup was restored: check what differs from it", .response = "Restoration", .load = LOAD_OUTSIDE},
    {"POST", "/restoration/acceptance", ROLE_ADMIN, REACH_EVERYWHERE, accept_restoration, "acceptRestoration", "Let jobs and schedules run again, having read that", .action = "backup.accept", .request = "RestorationAcceptance"},
    {"GET", "/channels", ROLE_ADMIN, REACH_EVERYWHERE, list_channels, "listChannels", "List notification channels", .response = "Channel[]"},
    {"PUT", "/channels/{name}", ROLE_ADMIN, REACH_EVERYWHERE, put_channel, "putChannel", "Add or change a notification channel; with create, only under a new name", .action = "channel.set", .request = "ChannelRequest", .response = "Channel", .query = "create"},
    {"DELETE", "/channels/{name}", ROLE_ADMIN, REACH_EVERYWHERE, delete_channel, "deleteChannel", "Remove a notification channel", .action = "channel.delete"},
    {"POST", "/channels/{name}/test", ROLE_ADMIN, REACH_EVERYWHERE, try_channel, "tryChannel", "Send a test notification now", .action = "channel.test", .load = LOAD_OUTSIDE},
    {"GET", "/metrics", ROLE_VIEWER, REACH_ANY, show_metrics, "showMetrics", "Metrics for Prometheus", .response = "Text"},
    {0},
};
/* clang-format on */

const char *parameter_type(const char *name)
{
    return str_matches(name, "^(cached|follow|create|former)$")                              ? "boolean"
           : str_matches(name, "^(id|days|minutes|against|before|after|limit|maxAge|tail)$") ? "integer"
                                                                                             : "string";
}

int route_status(const Route *route)
{
    return route->status ? route->status : route->response || !route->handler ? 200 : 204;
}
