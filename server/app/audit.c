#include "internal.h"

static bool record(Call *call, const char *target, const char *outcome, json_t *details, Error *error)
{
    json_t *all = jpack(call->arena, "{ss ss*}", "from", call->peer, "token",
                        call->caller.kind == CREDENTIAL_TOKEN ? call->caller.name : NULL);
    jmerge(all, details);
    return audit_add(call->app->store,
                     &(AuditEntry){str_or(call->caller.user, "-"), call->action, str_or(target, "-"), outcome, all},
                     error);
}

bool call_audit(Call *call, const char *target, json_t *details)
{
    return record(call, target, "ok", details, &call->error);
}

json_t *call_commit(Call *call, Transaction *transaction, const char *target, json_t *details, json_t *answer)
{
    return answer && call_audit(call, target, details) && transaction_commit(transaction, &call->error) ? answer : NULL;
}

void call_record_refusal(Call *call)
{
    AUTO_ERROR error = {0};
    const char *target = str_or(call->target, str_matches(call->name, rule_name.pattern) ? call->name : NULL);
    if (!record(call, target, "refused", jpack(call->arena, "{ss?}", "reason", call->error.message), &error))
        log_line("a refusal was not audited: %s", error.message);
}

void call_set_code(Call *call, const char *code)
{
    call->error_details = jpack(call->arena, "{ss}", "code", code);
}

int64_t call_limit(const Call *call)
{
    int64_t limit = jint(call->query, "limit");
    return limit < 1 ? 100 : limit > 1000 ? 1000 : limit;
}

json_t *list_audit(Call *call)
{
    return audit_list(call->arena, call->app->store, jint(call->query, "before"), call_limit(call), &call->error);
}

json_t *verify_audit(Call *call)
{
    return audit_verify(call->arena, call->app->store, &call->error);
}
