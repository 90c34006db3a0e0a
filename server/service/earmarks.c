/* The VMIDs and addresses in each cluster's newest plan. Plans of other clusters pass them over where they can, so
   plans that are made side by side can all be approved. They bind nobody, and are kept only in memory. */
#include "internal.h"

static const int64_t earmark_life = HOUR;

struct Earmark {
    Earmark *next;
    Arena *arena;
    const char *cluster, *site;
    int64_t expires;
    Claims claims;
};

static void drop(App *app, const char *cluster, int64_t now)
{
    for (Earmark **link = &app->earmarks, *earmark; (earmark = *link);) {
        if (earmark->expires > now && !str_eq(earmark->cluster, cluster)) {
            link = &earmark->next;
            continue;
        }
        *link = earmark->next;
        arena_free(earmark->arena);
    }
}

static Claims of_others(const App *app, Arena *a, const char *cluster, const char *site)
{
    Claims claims = {0};
    for (const Earmark *earmark = app->earmarks; earmark; earmark = earmark->next)
        each(claim, earmark->claims)
            if (!str_eq(earmark->cluster, cluster) && (claim->kind == CLAIM_ADDRESS || str_eq(earmark->site, site)))
                push(a, claims, *claim);
    return claims;
}

Claims earmarks_of_others(App *app, Arena *a, const char *cluster, const char *site)
{
    pthread_mutex_lock(&app->lock);
    drop(app, NULL, time_steady());
    Claims claims = of_others(app, a, cluster, site);
    pthread_mutex_unlock(&app->lock);
    return claims;
}

bool earmark(App *app, const Draft *draft)
{
    AUTO_ARENA scratch = arena_new();
    if (!draft->world || problems_block(&draft->plan.problems))
        return true;
    Arena *a = arena_new();
    Earmark *own = NEW(a, Earmark);
    *own = (Earmark){
        NULL, a, str_copy(a, draft->cluster), str_copy(a, draft->inputs.site->name), time_steady() + earmark_life, {0}};
    Allotments allotments = changes_allotments(scratch, draft->plan.changes);
    each(allotment, allotments) {
        push(a, own->claims, (Claim){CLAIM_VMID, .range = {(Address)allotment->vmid, (Address)allotment->vmid}});
        push(a, own->claims, (Claim){CLAIM_ADDRESS, .range = {allotment->address, allotment->address}});
    }
    pthread_mutex_lock(&app->lock);
    Claims others = of_others(app, scratch, own->cluster, own->site);
    bool overtaken = false;
    each(claim, own->claims)
        overtaken = overtaken || (claim_on(others, claim->kind, claim->range) &&
                                  !claim_on(draft->inputs.earmarked, claim->kind, claim->range));
    if (overtaken) {
        arena_free(a);
    } else {
        drop(app, own->cluster, time_steady());
        own->next = app->earmarks;
        app->earmarks = own;
    }
    pthread_mutex_unlock(&app->lock);
    return !overtaken;
}

void earmarks_close(void *app)
{
    drop(app, NULL, INT64_MAX);
}
