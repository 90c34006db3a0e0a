# The API's bodies. Requests are checked against these; a request's `description` completes "… must be".
# The dashboard's types are generated from them by `./dev format`.
Object: {type: object}
Name: &name {type: string, pattern: "^[a-z]([a-z0-9-]{0,38}[a-z0-9])?$", description: "up to 40 lower-case letters, digits and hyphens, starting with a letter"}
Time: &time {type: string, format: date-time}
OptionalTime: &optionalTime {type: [string, "null"], format: date-time}
OptionalText: &optionalText {type: [string, "null"]}

ProblemDocument:
  type: object
  required: [type, title, status, detail]
  properties:
    type: {type: string}
    title: {type: string}
    status: {type: integer}
    detail: {type: string}
    hint: {type: string}
    field: {type: string, description: "the part of the request that is wrong, such as endpoints[0].url"}
    code: {type: string, description: "stale-plan, consent-required, job-running, restored or code-required"}
    plan: {$ref: "#/components/schemas/Plan"}

Session:
  type: object
  required: [setupRequired, user, role, csrfToken, version]
  properties: {setupRequired: {type: boolean}, held: {type: boolean, description: a restored backup waits for an admin to accept it}, user: *optionalText, role: *optionalText, clusters: {type: object, additionalProperties: {$ref: "#/components/schemas/Role"}}, hasPassword: {type: boolean}, totp: {type: boolean}, oidc: *optionalText, csrfToken: *optionalText, version: {type: string}}
Instance: {type: object, required: [appliance, process], properties: {appliance: {type: string}, process: {type: string}}}
Setup:
  type: object
  additionalProperties: false
  required: [code, username, password]
  properties:
    code: {type: string, maxLength: 100}
    username: &userName {type: string, pattern: "^[a-z0-9][a-z0-9._@-]{0,63}$", description: "up to 64 lower-case letters, digits and . _ @ -"}
    password: &password {type: string, minLength: 12, maxLength: 1024, description: "12 to 1024 characters long"}
SignIn:
  type: object
  additionalProperties: false
  required: [username, password]
  properties: {username: {type: string, maxLength: 100}, password: {type: string, maxLength: 1024}, code: {type: string, maxLength: 40}}
Acceptance: {type: object, additionalProperties: false, required: [invitation, password], properties: {invitation: {type: string, maxLength: 200}, password: *password}}
OidcStart: {type: object, required: [url, flow], properties: {url: {type: string}, flow: {type: string}}}
OidcAnswer:
  type: object
  additionalProperties: false
  required: [flow, state, code]
  properties: {flow: {type: string, maxLength: 2000}, state: {type: string, maxLength: 200}, code: {type: string, maxLength: 4000}}
Password: {type: object, additionalProperties: false, required: [password], properties: {password: {type: string, maxLength: 1024}}}
Code: {type: object, additionalProperties: false, required: [code], properties: {code: {type: string, maxLength: 40}}}
TerminalRequest:
  type: object
  additionalProperties: false
  required: [verifier, name]
  properties:
    verifier: {type: string, pattern: "^[0-9a-f]{64}$", description: "64 random hexadecimal digits, the same at each request"}
    name: {type: string, pattern: "^[A-Za-z0-9._-]{1,30}$", description: "the computer's name, in up to 30 letters, digits, dots, hyphens and underscores"}
TerminalToken: {type: object, required: [code], properties: {code: {type: string}, token: {type: string}}}
Terminal: {type: object, required: [name], properties: {name: {type: string}}}
Holding:
  type: object
  required: [what, subject, since, until, cure]
  properties: {what: {type: string}, subject: {type: string}, since: *time, until: *optionalTime, cure: {type: string}}
TotpSecret: {type: object, required: [secret, uri], properties: {secret: {type: string}, uri: {type: string}}}
RecoveryCodes: {type: object, required: [recoveryCodes], properties: {recoveryCodes: {type: array, items: {type: string}}}}
Role: &role {type: string, enum: [viewer, planner, operator, admin], description: "viewer, planner, operator or admin"}
NewUser:
  type: object
  additionalProperties: false
  required: [name]
  properties:
    name: *userName
    role: &globalRole {type: [string, "null"], enum: [viewer, planner, operator, admin, null], description: "viewer, planner, operator or admin for all of Slipway, or null"}
    clusters: &clusterRoles {type: object, propertyNames: *name, additionalProperties: *role}
UserChange:
  type: object
  additionalProperties: false
  properties: {role: *globalRole, clusters: *clusterRoles, disabled: {type: boolean}}
User:
  type: object
  required: [name, role, clusters, state, totp, oidc]
  properties: {name: *userName, role: *globalRole, clusters: *clusterRoles, state: {enum: [active, invited, expired, disabled]}, totp: {type: boolean}, oidc: {type: boolean}, service: {type: boolean, description: it is a service account}}
Invitation: {type: object, required: [name, link, expires], properties: {name: *userName, link: {type: string}, expires: *time}}
PasswordChange:
  type: object
  additionalProperties: false
  required: [current, password]
  properties: {current: {type: string, maxLength: 1024}, password: *password}
TokenRequest:
  type: object
  additionalProperties: false
  required: [name]
  properties:
    name: {type: string, minLength: 1, maxLength: 80, description: "1 to 80 characters long"}
    expiresInDays: {type: integer, minimum: 1, maximum: 3650, description: "from 1 to 3650, or left out for a token that never expires"}
    role: *role
    clusters: {type: array, minItems: 1, maxItems: 200, items: *name, description: "the names of the only clusters that it may reach"}
Token:
  type: object
  description: An API token, or a session, whose name is the address that it began from.
  required: [id, user, name, created, expires, role, clusters, current]
  properties: {id: {type: integer}, user: *userName, name: {type: string}, created: *time, expires: *optionalTime, role: *globalRole, clusters: {type: [array, "null"], items: *name}, current: {type: boolean}}
NewToken:
  type: object
  required: [id, name, token]
  properties: {id: {type: integer}, name: {type: string}, token: {type: string}}

SiteSetup:
  type: object
  required: [commands, tokenId, addonTokens]
  properties:
    tokenId: {type: string}
    commands: &commands {type: array, items: {type: object, required: [purpose, command], properties: {purpose: {type: string}, command: {type: string}}}}
    addonTokens: {type: array, items: {type: object, required: [addon, tokenId, commands], properties: {addon: {type: string}, tokenId: {type: string}, commands: *commands}}}
CertificateRequest:
  type: object
  additionalProperties: false
  required: [url]
  properties: {url: {type: string, maxLength: 500}}
Certificate:
  type: object
  required: [url, fingerprint, subject, issuer, expires, trusted]
  properties: {url: {type: string}, fingerprint: {type: string}, subject: {type: string}, issuer: {type: string}, expires: *time, trusted: {type: boolean}}
SiteRequest:
  type: object
  additionalProperties: false
  required: [name, endpoints, tokenId]
  properties:
    name: *name
    endpoints: &endpoints
      type: array
      minItems: 1
      maxItems: 32
      description: a list of 1 to 32 hosts of one Proxmox cluster
      items:
        type: object
        additionalProperties: false
        required: [url]
        properties:
          url: {type: string, maxLength: 500}
          fingerprint: {type: [string, "null"], pattern: "^[0-9A-Fa-f]{2}(:[0-9A-Fa-f]{2}){31}$", description: "the certificate's SHA-256 fingerprint as Proxmox shows it, or null to rely on the system's authorities"}
    tokenId: &tokenId {type: string, maxLength: 200, pattern: "^[A-Za-z0-9._@+-]+@[A-Za-z][A-Za-z0-9._-]+![A-Za-z][A-Za-z0-9._-]+$", description: "of the form user@realm!name"}
    tokenSecret: &tokenSecret {type: string, maxLength: 500, pattern: '^\s*(\S+=)?[A-Za-z0-9-]{8,}\s*$', description: "the token's secret, which looks like a UUID; a site keeps its stored one if this is left out"}
    fileStorage: {type: string, maxLength: 100, pattern: "^[A-Za-z][A-Za-z0-9._-]*[A-Za-z0-9]$", description: "the ID of the Proxmox storage for seeds and images"}
    mirrors: &mirrors
      type: object
      additionalProperties: false
      properties:
        imageFactory: &url {type: string, maxLength: 500, pattern: "^https?://[A-Za-z0-9.-]+(:[0-9]+)?(/[A-Za-z0-9._~%/-]*)?$", description: "an http or https URL without a user name or a query"}
        charts: *url
        kubernetesReleases: *url
        cloudImages: *url
        packages: *url
        kubernetesPackages: *url
Enrolment:
  type: object
  additionalProperties: false
  required: [name, endpoints, username, password]
  properties:
    name: *name
    endpoints: *endpoints
    mirrors: *mirrors
    username: {type: string, minLength: 1, maxLength: 64, description: "a Proxmox administrator, such as root@pam"}
    password: {type: string, maxLength: 1024}
    code: {type: string, pattern: "^[0-9]{6,8}$", description: "the digits from an authenticator app"}
    withAddonTokens: {type: boolean}
Offers:
  type: object
  description: What cannot be found out, as without internet access, is empty.
  required: [flavors, kubernetes]
  properties:
    flavors: {type: array, items: {type: object, required: [name, title, versions, extensions], properties: {name: *name, title: {type: string}, versions: &texts {type: array, items: {type: string}}, extensions: *texts}}}
    kubernetes: *texts
AddressPlan: {type: object, required: [vip, nodeRange, loadBalancerRange], properties: {vip: {type: string}, nodeRange: {type: string}, loadBalancerRange: {type: string}}}
Usage:
  type: object
  required: [hosts, nodes]
  properties:
    hosts: &loads {type: array, items: {type: object, required: [name, cpu, cores, memoryUsed, memory], properties: {name: {type: string}, cpu: {type: number, description: from 0 to 1}, cores: {type: integer}, memoryUsed: {type: integer}, memory: {type: integer}}}}
    nodes: *loads
    checked: *time
    stale: &stale {type: boolean, description: "true when this is what was last seen, because no newer answer came in time"}
Node:
  type: object
  required: [console, services, silence]
  properties:
    console: *optionalText
    silence: *optionalText
    checked: *time
    stale: *stale
    services: {type: array, items: {type: object, required: [name, state, failing, event], properties: {name: {type: string}, state: {type: string}, failing: {type: boolean}, event: {type: string}}}}
Log: {type: object, required: [lines], properties: {lines: *texts}}
AddonToken:
  type: object
  additionalProperties: false
  required: [tokenSecret]
  properties:
    tokenId: *tokenId
    tokenSecret: *tokenSecret
SecretValue:
  type: object
  additionalProperties: false
  required: [value]
  properties: {value: {type: string, minLength: 1, maxLength: 262144, description: "text of 1 byte to 256 KiB"}}
StoredSecret:
  type: object
  required: [name, version, author, updated, clusters]
  properties: {name: *name, version: {type: integer}, author: {type: string}, updated: *time, clusters: {type: array, items: *name}, replaced: &replaced {type: boolean, description: "in the answer to a PUT: there was one of that name"}}
Site:
  type: object
  required: [name, endpoints, tokenId, fileStorage, mirrors, addonTokens, clusters]
  properties: {name: *name, addonTokens: {type: object, additionalProperties: {type: object, required: [tokenId], properties: {tokenId: {type: string}}}}, endpoints: *endpoints, tokenId: {type: string}, fileStorage: {type: string}, mirrors: *mirrors, clusters: {type: array, items: *name}}
SiteCheck:
  type: object
  required: [ok, version, problems, hosts]
  properties:
    ok: {type: boolean}
    version: *optionalText
    problems: &problems {type: array, items: {$ref: "#/components/schemas/Problem"}}
    hosts:
      type: array
      items:
        type: object
        required: [name, online, cores, memory, memoryUsed, storages, bridges]
        properties:
          name: {type: string}
          online: {type: boolean}
          cores: {type: integer}
          memory: {type: integer}
          memoryUsed: {type: integer}
          storages: {type: array, items: {type: object, required: [name, content, shared, total, available], properties: {name: {type: string}, content: *texts, shared: {type: boolean}, total: {type: integer}, available: {type: integer}}}}
          bridges: {type: array, items: {type: object, required: [name, address, gateway], properties: {name: {type: string}, address: *optionalText, gateway: *optionalText}}}
    mappings:
      type: array
      items:
        type: object
        required: [kind, name, description, migratesLive, grant, hosts]
        properties:
          kind: {enum: [pci, usb]}
          name: {type: string}
          description: {type: string}
          migratesLive: {type: boolean}
          grant: {type: [string, "null"], description: "the command that lets the token use it; null once it may"}
          hosts: {type: array, items: {type: object, required: [name, devices, mediatedTypes, trouble], properties: {name: {type: string}, devices: {type: integer}, mediatedTypes: *texts, trouble: *optionalText}}}

Problem:
  type: object
  required: [severity, path, line, column, message, hint]
  properties: {severity: {enum: [error, warning]}, path: {type: string}, line: {type: integer}, column: {type: integer}, message: {type: string}, hint: {type: string}}
ValidationRequest:
  type: object
  additionalProperties: false
  required: [definition]
  properties: {definition: {type: string}, new: {type: boolean, description: "true when it is for a new cluster, so that a taken name is a problem"}}
Validation:
  type: object
  required: [problems, spec]
  properties:
    problems: *problems
    spec: {type: [object, "null"]}
    files: {type: array, items: {type: string}, description: "Those that the definition names as @NAME, attached or not."}
PlanRequest:
  type: object
  additionalProperties: false
  properties:
    operation: {type: string, enum: [apply, adopt, recreate, destroy, stop, start, restart, verify, rollback, snapshot, restore, update, renew, drain, uncordon, node-start, rebalance, host-drain, host-restore, rotate], description: "apply (the default), adopt, recreate, destroy, stop, start, restart, verify, rollback, snapshot, restore, update, renew, drain, uncordon, node-start, rebalance, host-drain, host-restore or rotate"}
    snapshot: {type: integer, minimum: 1, description: "the number of the snapshot to restore, or left out for the newest"}
    definition: {type: string, description: "YAML or JSON as text; without it the cluster's stored one is used"}
    cluster: *name
    site: *name
    host: {type: string, pattern: "^[A-Za-z0-9]([A-Za-z0-9.-]{0,61}[A-Za-z0-9])?$", description: "the name of one of the site's hosts, for host-drain and host-restore"}
    revision: {type: integer, minimum: 1, description: "the number of a stored revision to plan instead of the newest"}
    message: &message {type: string, minLength: 1, maxLength: 2000, description: "1 to 2000 characters that say why"}
    commit: &commit {type: string, pattern: "^[0-9a-f]{7,64}(-dirty)?$", description: "the hash of a Git commit"}
    baseRevision: {type: integer, minimum: 0, description: "the revision that was edited, or 0 for a new cluster; any other newest one is a conflict"}
    nodes: {type: array, maxItems: 1000, items: {type: string, maxLength: 100}, description: "the names of nodes or pools to replace (apply), start, restart, roll back, update, drain or uncordon"}
    surge: {type: boolean, description: "true to make each replaced node's successor first"}
    deleteForeignVolumes: {type: boolean, description: "true to let volumes that Slipway did not make go with a deleted VM"}
    adopt:
      type: object
      additionalProperties: false
      required: [site, flavor, clientConfig]
      properties:
        site: *name
        flavor: {type: string, description: "talos, kubeadm, or export for a cluster that Slipway has exported"}
        clientConfig: {type: string, maxLength: 1048576, description: "the text of a talosconfig with the os:admin role, of a private SSH key, or of an export's JSON, whose machine configurations may be left out"}
        sshUser: {type: string, pattern: "^[a-z_][a-z0-9_-]{0,31}$", description: "the name of a user who has sudo without a password"}
        sshPort: {type: integer, minimum: 1, maximum: 65535, description: "a port"}
        knownHosts: {type: string, maxLength: 524288, description: "the text of a known_hosts file with the nodes' Ed25519 keys"}
        address: {type: string, maxLength: 20, description: "a control-plane node's IPv4 address"}
        vmids: {type: array, maxItems: 1000, items: {type: integer, minimum: 100, maximum: 999999999, description: "a VMID"}}
        releases: {type: array, maxItems: 200, items: {type: string, maxLength: 600}, description: "the helm releases to take over, each as NAME or NAME=REPOSITORY"}
        tag: {type: string, maxLength: 200}
        pool: {type: string, maxLength: 200}
PlanSearch:
  type: object
  additionalProperties: false
  required: [author, definition]
  properties: {author: *userName, definition: {type: string}}
Change:
  type: object
  required: [action, target, destructive, summary, fields]
  properties:
    action: {enum: [create, update, restart, move, upgrade, replace, adopt, delete]}
    target: {type: string}
    destructive: {type: boolean}
    summary: {type: string}
    uuid: {type: string}
    fields:
      type: array
      items: {type: object, required: [path, from, to], properties: {path: {type: string}, from: &anyValue {type: [string, number, boolean, array, object, "null"]}, to: *anyValue, effect: {enum: [live, restart, replace]}, why: {type: string}, diff: {type: string, description: "of a document: a unified diff of the branches that differ, without secrets"}}}
Plan:
  type: object
  required: [id, cluster, operation, baseRevision, definition, definitionChanged, summary, destructive, changes, problems]
  properties:
    id: {type: [integer, "null"], description: null when an error keeps it from being approved}
    cluster: *optionalText
    site: &wholeSite {type: string, description: "only for the drain or the restore of a host; `cluster` then repeats it"}
    operation: {type: string}
    baseRevision: {type: integer}
    definition: {type: string}
    definitionChanged: {type: boolean}
    estimatedSeconds: {type: [integer, "null"], description: from earlier jobs; null when they say too little}
    secondApproval: {type: boolean}
    configurations: {type: array, description: how the rendered configurations of like nodes change, items: {type: object, required: [nodes, diff], properties: {nodes: *texts, diff: {type: string}}}}
    message: *message
    commit: *commit
    unchangedSince: {type: integer, description: "the cluster's latest job, when another would have nothing to do"}
    grants: {type: array, items: {type: string}, description: "what in it only an admin of all of Slipway can approve"}
    author: {type: string}
    approvedBy: {type: string}
    canary: {type: boolean, description: the first to approve it asked for a pause after the first node}
    window: &askedWindow {type: object, description: the maintenance window that they asked for, required: [start, length], properties: {start: {type: string}, length: {type: string}}}
    overtakenBy: &overtakenBy {type: integer, description: "the revision that was saved after the plan was made, which therefore cannot start"}
    summary: {type: string}
    destructive: {type: boolean}
    changes: &changes {type: array, items: {$ref: "#/components/schemas/Change"}}
    problems: *problems
Approval:
  type: object
  additionalProperties: false
  properties:
    message: *message
    commit: *commit
    allowDestroy: {type: boolean, description: "true for a plan that deletes or replaces nodes"}
    canary: {type: boolean, description: "true to pause an upgrade after its first node"}
    confirm: {type: string, description: "the cluster's name, to destroy, recreate or restore it, or to rotate its keys"}
    window:
      type: object
      additionalProperties: false
      required: [start, length]
      properties:
        start: {type: string, maxLength: 40, pattern: "T.*(Z|[+-][0-9]{2}:[0-9]{2})$", description: "a time with its zone, such as 2027-01-09T02:00:00Z"}
        length: {type: string, maxLength: 20, description: "a duration such as 2h"}
Appointment: &appointment
  type: [object, "null"]
  required: [state, start, end, by, summary, job, reason]
  properties: {state: {enum: [waiting, started, refused]}, start: *time, end: *time, by: {type: string}, author: {type: string}, summary: {type: string}, job: {type: [integer, "null"]}, reason: *optionalText, overtakenBy: *overtakenBy}
StartedJob:
  type: object
  required: [job]
  properties: {job: {type: [integer, "null"], description: null when it waits for a window or a second person}, scheduled: *appointment, awaiting: {$ref: "#/components/schemas/WaitingPlan"}}
WaitingPlan:
  type: object
  required: [plan, cluster, operation, summary, destructive, by, at]
  properties: {plan: {type: integer}, cluster: *name, site: *wholeSite, operation: {type: string}, summary: {type: string}, destructive: {type: boolean}, by: *userName, at: *time, window: *askedWindow, overtakenBy: *overtakenBy}

Cluster:
  type: object
  required: [name, site, created, revision, health, summary, checked, nodes, outputs, drift, problems, job]
  properties:
    name: *name
    site: *name
    created: *time
    revision: {type: integer}
    health: {enum: [healthy, degraded, down, stopped, incomplete, unknown]}
    summary: {type: string}
    outage: {type: [string, "null"], description: what is wrong and is no job's doing}
    checked: *optionalTime
    stale: *stale
    strays:
      type: array
      description: VMs with the cluster's tags, and Kubernetes Nodes, that Slipway has no record of
      items: {type: object, required: [name, vmid, host, kind], properties: {name: {type: string}, vmid: {type: [integer, "null"]}, host: *optionalText, kind: {enum: [lost, copy, foreign, unmarked, node]}}}
    flavor: {type: string}
    clientConfig: *optionalText
    abilities: {type: array, items: {type: string, description: "kubernetes, ssh, update or renew"}}
    osVersion: &running {type: [string, "null"], description: the oldest that a node runs; null until one has joined}
    kubernetesVersion: *running
    defined: {type: object, description: what the definition asks for, properties: {osVersion: {type: string}, kubernetesVersion: {type: string}}}
    outputs:
      type: object
      properties: {kubernetesApi: *optionalText, vip: {type: string}, loadBalancerRange: {type: string}, ingressAddress: {type: string}, argocdUrl: {type: string}, argocdUser: {type: string}}
    network:
      type: object
      description: as in the definition, whose JSON Schema has the other keys
      properties: {bridge: {type: string}, vlan: {type: integer}, subnet: {type: string}, gateway: {type: string}, vip: {type: string}, nodeRange: {type: string}, loadBalancerRange: {type: string, description: "Each range as FIRST-LAST, with commas between them."}, ipv6: {type: object, properties: {subnet: {type: string}}}, bgp: {type: object, properties: {asn: {type: integer}}}}
    pools: {type: array, items: {type: object, required: [name, role, count], properties: {name: *name, role: *optionalText, count: {type: integer}, autoscale: {type: object, required: [max], properties: {min: {type: integer}, max: {type: integer}}}}}}
    scheduled: *appointment
    hostLoss:
      type: array
      description: What becomes of a Kubernetes cluster if one of the site's hosts dies. Empty while that cannot be judged.
      items: {type: object, required: [host, survives, reasons], properties: {host: {type: string}, survives: {type: boolean}, reasons: {type: array, items: {type: string}}}}
    runbooks:
      type: array
      description: The parts of the manual that fit what is wrong.
      items: &runbook {type: object, required: [title, path], properties: {title: {type: string}, path: {type: string, description: on this server}}}
    lastSnapshot: *optionalTime
    nextExpiry: *time
    secretOutputs: {type: array, items: {type: string}}
    addons:
      type: array
      items: {type: object, required: [name, path, namespace, version, state], properties: {name: *name, path: {type: string}, namespace: *optionalText, version: *optionalText, state: {type: string}, reason: {type: string}}}
    drift: *changes
    problems: *problems
    job: {anyOf: [{$ref: "#/components/schemas/Job"}, {type: "null"}]}
    nodes:
      type: array
      items:
        type: object
        required: [name, hostname, pool, role, vmid, uuid, host, address, mac, state, osVersion, kubernetesVersion]
        properties:
          name: {type: string}
          hostname: {type: string}
          pool: {type: string}
          role: {enum: [controlplane, worker, machine]}
          vmid: {type: integer}
          uuid: {type: string}
          host: *optionalText
          address: {type: string}
          mac: {type: string}
          state: {enum: [ready, not-ready, starting, pending, stopped, missing, unknown]}
          osVersion: *optionalText
          kubernetesVersion: *optionalText
          canRollBack: {type: boolean}
          ipv6Address: {type: string, description: As its kubelet reports it.}
          devices: {type: array, items: {type: string}, description: "The mappings of its VM's devices, and TPM if it has one."}
          storages: {type: array, items: {type: string}}
          cordoned: {type: boolean}
          reason: *optionalText
          cores: {type: [integer, "null"]}
          memory: {type: [string, "null"], description: a size such as 4GiB}
Limits:
  type: object
  description: What is left out is not limited.
  additionalProperties: false
  properties:
    sites: {type: array, minItems: 1, maxItems: 100, items: *name, description: "a list of 1 to 100 sites"}
    bridges: {type: array, minItems: 1, maxItems: 100, items: &proxmoxId {type: string, pattern: "^[A-Za-z][A-Za-z0-9._-]{0,99}$", description: "a name as Proxmox shows it"}, description: "a list of 1 to 100 bridges or VNets"}
    vlans: {type: array, minItems: 1, maxItems: 4095, items: {type: integer, minimum: 0, maximum: 4094, description: "a VLAN tag up to 4094, or 0 for no tag"}, description: "a list of at least one VLAN tag"}
    storages: {type: array, minItems: 1, maxItems: 100, items: *proxmoxId, description: "a list of 1 to 100 storages"}
    devices: {type: array, maxItems: 100, items: *proxmoxId, description: "a list of up to 100 resource mappings"}
    cores: {type: integer, minimum: 1, maximum: 1000000, description: "a number of cores from 1 to 1000000"}
    memory: &size {type: string, maxLength: 30, description: "a size such as 64GiB"}
    disk: *size
Confirmation:
  type: object
  additionalProperties: false
  properties: {confirm: {type: string, description: "the cluster's name"}}
HostConfirmation:
  type: object
  additionalProperties: false
  properties: {confirm: {type: string, description: "the host's name"}}
Host:
  type: object
  required: [name, state, drained, cores, memory, memoryAssigned, nodes, away, abandoned]
  properties:
    name: {type: string}
    state: {type: string, enum: [online, drained, maintenance, offline, removed, lost]}
    drained: {type: boolean, description: "true until it is restored, also while it is offline"}
    cores: {type: integer}
    memory: {type: integer}
    memoryAssigned: {type: integer, description: "what all of its guests are given, in bytes"}
    nodes: {type: array, items: &occupant {type: object, required: [cluster, name, vmid], properties: {cluster: {type: string}, name: {type: string}, vmid: {type: integer}}}}
    away: {type: array, items: *occupant, description: "the nodes that a drain moved to other hosts, and that a restore brings back"}
    abandoned: {type: array, items: *occupant, description: "the VMs of nodes that were replaced or removed while the host was lost"}
AutopilotSwitch:
  type: object
  additionalProperties: false
  required: [paused]
  properties: {paused: {type: boolean, description: "true to pause it, or false to resume it"}}
Autopilot:
  type: object
  required: [paused, pausedBy, pausedAt, job, controllers, notes, deeds]
  properties:
    paused: {type: boolean}
    pausedBy: *optionalText
    pausedAt: *optionalTime
    job: {type: [integer, "null"], description: the unfinished job that it waits for}
    controllers:
      type: array
      description: what the definition turns on
      items: {type: object, required: [name, summary], properties: {name: &controller {enum: [repair, autoscale, update]}, summary: {type: string}}}
    notes:
      type: array
      description: what it waits for, and what it holds back from until a person steps in
      items: {type: object, required: [controller, held, text, since, until], properties: {controller: *controller, held: {type: boolean}, text: {type: string}, since: *time, until: *optionalTime}}
    deeds:
      type: array
      description: the last 100 jobs that it started, newest first
      items: {type: object, required: [kind, subject, text, at, job, state], properties: {kind: {enum: [start, restart, replace, grow, shrink, patch, packages]}, subject: {type: string}, text: {type: string}, at: *time, job: {type: integer}, state: {type: string}}}
Forgotten:
  type: object
  required: [vmids, nodesWithSeeds]
  properties:
    vmids: {type: array, items: {type: integer}}
    nodesWithSeeds: {type: array, items: {type: string}}
    deletedSnapshots: {type: array, items: {type: integer}}
Credential:
  type: object
  required: [kind, expires, content]
  properties: {kind: {type: string}, role: *role, expires: *time, content: {type: string}}
Output: {type: object, required: [name, value], properties: {name: {type: string}, value: {type: string}}}
Versions:
  type: object
  required: [os, kubernetes, limit]
  properties:
    os: &span {type: [object, "null"], required: [name, current, newest, furthest], properties: {name: {type: string}, current: {type: string}, newest: *optionalText, furthest: {type: string}}}
    kubernetes: *span
    limit: *optionalText
Ssh: {type: object, required: [config, knownHosts], properties: {config: {type: string}, knownHosts: {type: string}}}
Expiry:
  type: object
  required: [name, expires, state, renewal]
  properties: {name: {type: string}, expires: *time, state: {enum: [valid, expiring, expired]}, renewal: {type: string}}
Snapshot:
  type: object
  required: [id, created, reason, size, sha256, node, osVersion, kubernetesVersion, copy]
  properties: {id: {type: integer}, created: *time, reason: {enum: [manual, scheduled, upgrade]}, size: {type: integer}, sha256: {type: string}, node: {type: string}, osVersion: *optionalText, kubernetesVersion: *optionalText, copy: *optionalText}
File: {type: string, contentMediaType: application/octet-stream}
Export:
  type: object
  required: [files]
  properties: {files: {type: object, additionalProperties: {type: string}}}
Revision:
  type: object
  required: [number, author, created]
  properties: {number: {type: integer}, author: {type: string}, approvedBy: *optionalText, message: *message, commit: *commit, created: *time, definition: {type: string}, diff: {type: array, items: {type: string}}}

Step:
  type: object
  required: [id, kind, node, title, state]
  properties:
    id: {type: integer}
    kind: {type: string}
    node: *optionalText
    title: {type: string}
    state: {enum: [pending, running, done, failed, skipped, cancelled]}
    started: *time
    finished: *time
    waitingFor: {type: string}
    waitingSince: *time
    finding: {type: string}
    inapplicable: {type: boolean}
    cause: {type: string}
    hint: {type: string}
Job:
  type: object
  required: [id, cluster, kind, state, actor, revision, created, finished, summary]
  properties:
    id: {type: integer}
    cluster: *name
    site: *wholeSite
    kind: {type: string}
    state: {enum: [running, paused, cancelling, succeeded, failed, cancelled]}
    actor: {type: string, description: who approved its plan}
    author: {type: string, description: who made its plan}
    former: &former {type: boolean, description: "its cluster is gone, though another may have the name"}
    matches: {type: array, items: {type: string}, description: "in a search: the changes that have the words"}
    revision: {type: integer}
    created: *time
    finished: *optionalTime
    summary: {type: string}
    changes: *changes
    message: *message
    commit: *commit
    secondsLeft: {type: [integer, "null"]}
    runbook: *runbook
    checks:
      type: array
      items: {type: object, required: [name, title, result, detail], properties: {name: {type: string}, title: {type: string}, result: {enum: [passed, failed, not-applicable, not-run]}, detail: *optionalText}}
    steps: {type: array, items: {$ref: "#/components/schemas/Step"}}
LogEvent:
  type: object
  description: The data of a job's `log` event. That of a `step` event is a Step.
  required: [at, level, step, node, message]
  properties: {at: *time, level: {enum: [info, error]}, step: {type: [integer, "null"]}, node: *optionalText, message: {type: string}}

AuditEntry:
  type: object
  required: [id, at, actor, action, target, outcome, details]
  properties: {id: {type: integer}, at: *time, actor: {type: string}, action: {type: string}, target: {type: string}, outcome: {enum: [ok, refused]}, details: {type: object}, former: *former}
AuditVerification:
  type: object
  required: [intact, entries, problem]
  properties: {intact: {type: boolean}, entries: {type: integer}, problem: *optionalText}

Text: {type: string}
Settings:
  type: object
  description: A secret in it is shown as true.
  required: [general, oidc, backup, oidcRedirect, keyHasPassphrase]
  properties:
    general: {type: object, properties: {publicUrl: {type: string}, jobRetentionDays: {type: integer}}}
    oidc:
      type: object
      properties:
        issuer: {type: string}
        clientId: {type: string}
        clientSecret: {type: boolean}
        label: {type: string}
        scopes: {type: string}
        groupsClaim: {type: string}
        authority: {type: string}
        groups: {type: array, items: {type: object, required: [group, role], properties: {group: {type: string}, role: *role, cluster: *name}}}
    backup:
      type: object
      properties:
        every: {type: string}
        keep: {type: integer}
        passphrase: {type: boolean}
        s3: {type: object, properties: {endpoint: {type: string}, bucket: {type: string}, region: {type: string}, accessKey: {type: string}, secretKey: *name}}
    oidcRedirect: {type: string}
    keyHasPassphrase: {type: boolean}
GeneralSettings:
  type: object
  additionalProperties: false
  properties:
    publicUrl: {type: string, maxLength: 300, pattern: "^https://[A-Za-z0-9.-]+(:[0-9]+)?/?$", description: "the https address at which people reach Slipway, for links"}
    jobRetentionDays: {type: integer, minimum: 1, maximum: 36500, description: "a number of days, or left out to keep all jobs"}
OidcSettings:
  type: object
  additionalProperties: false
  required: [issuer, clientId, groups]
  properties:
    issuer: *url
    clientId: {type: string, minLength: 1, maxLength: 300, description: "the client's ID at the provider"}
    clientSecret: {type: string, maxLength: 1000, description: "empty for a public client, or left out to keep the stored one"}
    label: {type: string, maxLength: 40}
    scopes: {type: string, maxLength: 300, pattern: "(^| )openid( |$)", description: "scopes with spaces between, openid among them"}
    groupsClaim: {type: string, maxLength: 200}
    authority: &authority {type: string, maxLength: 65536, pattern: "^$|-----BEGIN CERTIFICATE-----", description: "a PEM certificate to trust instead of the system's authorities"}
    groups:
      type: array
      minItems: 1
      maxItems: 200
      description: a list of 1 to 200 rules
      items: {type: object, additionalProperties: false, required: [group, role], properties: {group: {type: string, maxLength: 300}, role: *role, cluster: *name}}
BackupSettings:
  type: object
  additionalProperties: false
  properties:
    every: {type: string, maxLength: 20}
    keep: {type: integer, minimum: 1, maximum: 1000, description: "from 1 to 1000"}
    passphrase: &passphrase {type: string, minLength: 12, maxLength: 1024, pattern: "^[^ ](.*[^ ])?$", description: "12 to 1024 characters long, with no space at either end"}
    s3:
      type: object
      additionalProperties: false
      required: [endpoint, bucket, accessKey, secretKey]
      properties:
        endpoint: *url
        bucket: &word {type: string, pattern: "^[A-Za-z0-9][A-Za-z0-9._-]{0,200}$", description: "letters, digits and . _ -"}
        region: *word
        accessKey: *word
        secretKey: *name
BackupRequest: {type: object, additionalProperties: false, properties: {passphrase: *passphrase}}
Backup:
  type: object
  required: [name, created, size, reason]
  properties: {name: {type: string}, created: *time, size: {type: integer}, reason: {enum: [manual, scheduled]}, copy: {enum: [copying, copied, failed], description: to S3}, copyError: {type: string}}
Restoration:
  type: object
  description: All but `held` is there only while that is true.
  required: [held]
  properties:
    held: {type: boolean}
    restored: *time
    made: *time
    twin: {type: object, required: [url, asked], properties: {url: {type: [string, "null"], description: where the appliance that made the backup still answers}, asked: *texts}}
    clusters: {type: array, items: {type: object, required: [name, health, summary, checked, drift, problems], properties: {name: *name, health: {type: string}, summary: {type: string}, checked: *optionalTime, drift: *changes, problems: *problems}}}
    problems: *problems
    seen: {type: string}
RestorationAcceptance: {type: object, additionalProperties: false, required: [seen], properties: {seen: {type: string, maxLength: 100, description: "the review's `seen`"}}}
Rotation: {type: object, additionalProperties: false, properties: {passphrase: *passphrase, removePassphrase: {type: boolean}}}
ChannelRequest:
  type: object
  additionalProperties: false
  required: [kind, url]
  properties:
    kind: {type: string, enum: [webhook, ntfy, email, gotify, discord, slack, telegram], description: "webhook, ntfy, email, gotify, discord, slack or telegram"}
    chat: {type: [string, integer], maxLength: 100, pattern: "^(-?[0-9]+|@[A-Za-z0-9_]+)$", description: "a Telegram chat's number, or a channel's @name"}
    url: {type: string, maxLength: 1000, pattern: "^(https?|smtps?)://[A-Za-z0-9.-]+(:[0-9]+)?(/[!-~]*)?$", description: "an http, https, smtp or smtps URL without a user name"}
    secret: {type: string, maxLength: 1000, description: "the signing key, token or password; left out to keep the stored one, or empty to remove it"}
    username: {type: string, maxLength: 300}
    tls: {type: string, enum: [auto, required, none], description: "auto, required or none"}
    from: &mailAddress {type: string, maxLength: 254, pattern: "^[A-Za-z0-9._%+-]+@[A-Za-z0-9.-]+$", description: "an e-mail address"}
    to: {type: array, maxItems: 50, items: *mailAddress}
    authority: *authority
    events: &events
      type: array
      maxItems: 20
      items:
        type: string
        enum: [job.succeeded, job.failed, job.cancelled, approval.waiting, autopilot.held, cluster.drift, cluster.unhealthy, host.returned, snapshot.failed, certificate.expiring, backup.failed]
        description: job.succeeded, job.failed, job.cancelled, approval.waiting, autopilot.held, cluster.drift, cluster.unhealthy, host.returned, snapshot.failed, certificate.expiring or backup.failed
Channel:
  type: object
  required: [name, kind, url, lastDelivery]
  properties:
    name: *name
    kind: {type: string}
    url: {type: string}
    secret: {type: boolean}
    username: {type: string}
    tls: {enum: [auto, required, none]}
    from: {type: string}
    to: *texts
    authority: {type: string}
    events: *events
    chat: {type: string}
    replaced: *replaced
    waiting: {type: integer, description: notifications that are yet to be delivered}
    lastDelivery: {type: [object, "null"], properties: {at: *time, error: *optionalText, failingSince: *time, givenUp: {type: integer}}}
