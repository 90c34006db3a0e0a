/* Plans new keys for a running cluster: trust both, switch, drop the old. A plan that finds a rotation under way
   finishes it. */
#include "internal.h"

enum { WORKERS_AT_ONCE = 10 };

static const struct {
    const char *title, *node_title;
    bool needs_kubernetes, workers_first;
} phases[ROTATION_PHASE_COUNT] = {
    [ROTATION_TRUST] = {.title = "Make the new keys", .node_title = "Have it trust the old keys and the new"},
    [ROTATION_RESTART] = {"Check that pods get both authorities", "Check its keys", .needs_kubernetes = true},
    [ROTATION_SWITCH] = {.title = "Switch to the new keys", .node_title = "Have it use the new keys"},
    /* A kubelet gets its new certificate from a control plane that still accepts its old one. */
    [ROTATION_DROP_KUBERNETES] = {"Give up the old Kubernetes authority", "Have it refuse the old authority",
                                  .needs_kubernetes = true, .workers_first = true},
    [ROTATION_DROP_SYSTEM] = {.title = "Give up the old key to the nodes", .node_title = "Have it refuse the old key"},
};

/* Whether the node has yet to get through that phase. */
static bool is_due(const Planner *planner, const NodeAction *action, RotationPhase phase)
{
    const Rotation *rotation = &planner->inputs->ledger->state.rotation;
    return action->record && (planner->spec->kubernetes || !phases[phase].needs_kubernetes) &&
           (phase > rotation->phase ||
            (phase == rotation->phase && !strings_have(rotation->done, action->record->uuid)));
}

static void check_node(Planner *planner, const NodeAction *action)
{
    const char *name = action->record ? action->record->name : action->node->name,
               *path = str_format(planner->arena, "nodes.%s", name);
    bool begun = planner->inputs->ledger->state.rotation.phase;
    if (begun && action->record && (!action->node || !is_running(action->facts)))
        problem_error(planner->problems, path,
                      "Start it. If it is beyond repair, remove it with `enabled: false`, and add it again afterwards.",
                      "%s does not run, and would be locked out.", name);
    else if (!begun && action->record && !is_fit(planner, action))
        return;
    else if (!begun && action->record && planner->spec->kubernetes && !kube_node_is_ready(action->facts->kube))
        problem_error(planner->problems, path, "Repair it, or replace it.", "%s is not Ready.", name);
    else if (!begun && (action->kind != NODE_KEEP || action->settings.count))
        problem_error(planner->problems, path, "Apply the definition first.", "%s is not as the definition has it.",
                      name);
}

static void describe_rotation(Planner *planner)
{
    Arena *a = planner->arena;
    bool kubernetes = planner->spec->kubernetes, adopted = false;
    Fields fields = {0};
    for (const RotatedPart *part = planner->flavor->rotated; part->key; part++)
        if (part->title)
            fields_add_text(a, &fields, part->title, "old", "new", EFFECT_NONE, NULL);
    push(a, planner->plan->changes,
         (Change){ACTION_UPDATE, TARGET_CLUSTER,
                  kubernetes ? "Replace its keys, and delete all other join tokens. Every credential that was "
                               "downloaded or exported so far stops working."
                             : "Replace Slipway's key. The one in earlier exports stops working.",
                  .fields = fields});
    each(action, planner->actions) {
        adopted = adopted || (action->record && action->record->adopted);
        if (is_due(planner, action, ROTATION_RESTART))
            push(a, planner->plan->changes,
                 (Change){ACTION_RESTART, action->record->name,
                          .summary = "Drain and restart it. All its pods restart, since a pod reads the authority "
                                     "only as it starts."});
    }
    problem_warning(planner->problems, "",
                    kubernetes
                        ? "An admin of the cluster may have copied those. To shut that admin out, recreate the cluster."
                        : NULL,
                    "This does not replace %s.", planner->flavor->unrotated);
    problem_warning(planner->problems, "", "Make new ones afterwards.",
                    "Earlier backups of Slipway, and earlier exports, will no longer reach this cluster.");
    if (adopted && planner->flavor->configures_after_boot && !planner->inputs->ledger->state.rotation.ended)
        problem_warning(planner->problems, "ssh.authorizedKeys",
                        "If it is your own, list it there and apply that first.",
                        "The SSH key that the cluster was adopted with is taken off the nodes.");
}

static void run_node(Run *run, RotationPhase phase)
{
    run_step(run, STEP_ROTATION_NODE, phases[phase].node_title, NULL, run->planner->spec->ready_timeout);
}

/* Control-plane nodes go one by one, and so does a first worker. */
static void roll_role(Run *all, RotationPhase phase, bool controlplane)
{
    Planner *planner = all->planner;
    bool alone = true;
    each(action, planner->actions) {
        if (!is_due(planner, action, phase) || action->record->controlplane != controlplane)
            continue;
        Run run = run_for(planner, action->record, all->last);
        if (alone)
            run_await_all(&run, all->after);
        if (phase == ROTATION_RESTART)
            run_restart(&run, action, false, (Versions){0});
        run_node(&run, phase);
        if (alone) {
            *all = run_for(planner, NULL, run.last);
        } else {
            plan_hold_lane(planner->plan, run.last,
                           (Lane){str_format(planner->arena, "rotate/%s", planner->spec->name), WORKERS_AT_ONCE, 0});
            run_await(all, run.last);
        }
        alone = controlplane || phase == ROTATION_RESTART;
    }
}

/* On all nodes before the first restarts. A worker with the old token cannot renew the certificate that Slipway
   reaches it by, and then needs no more than a restart. */
static void stage_tokens(Run *all)
{
    Planner *planner = all->planner;
    const Rotation *rotation = &planner->inputs->ledger->state.rotation;
    each(action, planner->actions) {
        if (!is_due(planner, action, ROTATION_RESTART) || strings_have(rotation->staged, action->record->uuid))
            continue;
        Run run = run_for(planner, action->record, all->last);
        run_await(all, run_step(&run, STEP_ROTATION_STAGE, "Prepare its restart", NULL, planner->spec->ready_timeout));
    }
}

void plan_rotate(Planner *planner)
{
    const LedgerState *state = &planner->inputs->ledger->state;
    write_ledger(planner);
    if (!is_bootstrapped(planner->inputs) || state->restoring || state->dismantling) {
        problem_error(planner->problems, "name", "Finish the job that built or restored it first.",
                      "The cluster is not whole.");
        return;
    }
    each(action, planner->actions)
        check_node(planner, action);
    if (problems_block(planner->problems))
        return;
    describe_rotation(planner);
    Run all = run_for(planner, NULL, 0);
    if (!state->rotation.phase && planner->spec->kubernetes)
        run_snapshot(&all, SNAPSHOT_UPGRADE);
    for (RotationPhase phase = ROTATION_TRUST; phase < ROTATION_PHASE_COUNT; phase++) {
        if (phase < state->rotation.phase || (phases[phase].needs_kubernetes && !planner->spec->kubernetes))
            continue;
        run_step(&all, STEP_ROTATION_ENTER, phases[phase].title, &(StepArgs){.phase = phase}, 0);
        if (phase == ROTATION_RESTART)
            stage_tokens(&all);
        roll_role(&all, phase, !phases[phase].workers_first);
        roll_role(&all, phase, phases[phase].workers_first);
    }
    run_step(&all, STEP_ROTATION_ENTER, "Forget the old keys", NULL, 0);
}

/* A node that got its configuration now would be in another phase than its record says. */
void check_rotation(Planner *planner)
{
    const Inputs *inputs = planner->inputs;
    const OperationTraits *traits = traits_of(inputs->operation);
    if (!inputs->ledger->state.rotation.phase || traits->dismantles || inputs->operation == OPERATION_ROTATE ||
        inputs->operation == OPERATION_RESTORE)
        return;
    const char *hint = str_format(planner->arena, "Finish it with `slipway cluster rotate %s`.", inputs->spec->name);
    each(step, planner->plan->steps)
        if (step->kind == STEP_NODE_SEED || step->kind == STEP_NODE_CONFIGURE || step->kind == STEP_NODE_UPGRADE ||
            step->kind == STEP_NODE_KUBERNETES || step->kind == STEP_NODE_RENEW) {
            problem_error(planner->problems, "name", hint,
                          "The rotation of the cluster's keys is not finished. Until it is, nodes can be removed, but "
                          "not made or configured.");
            return;
        }
    problem_warning(planner->problems, "name", hint, "The rotation of the cluster's keys is not finished.");
}
