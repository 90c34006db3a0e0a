#include "internal.h"

enum { MAX_PROBLEMS = 200 };

static Position locate(const Problems *problems, const char *path)
{
    for (size_t size = strlen(path); size; size--) {
        const json_t *at = strchr(".[", path[size]) ? json_object_getn(problems->positions, path, size) : NULL;
        if (at)
            return (Position){(int)json_integer_value(json_array_get(at, 0)),
                              (int)json_integer_value(json_array_get(at, 1))};
    }
    return (Position){1, 1};
}

static void add(Problems *problems, Problem problem)
{
    Arena *a = problems->arena;
    if (problems->list.count >= MAX_PROBLEMS && (problem.severity == SEVERITY_WARNING || problems_block(problems)))
        return;
    problem.path = str_printable(a, problem.path);
    problem.message = str_printable(a, problem.message);
    problem.hint = str_printable(a, str_or(problem.hint, ""));
    each(known, problems->list)
        if (str_eq(known->path, problem.path) && str_eq(known->message, problem.message))
            return;
    push(a, problems->list, problem);
    for (Problem *at = &problems->list.items[problems->list.count - 1];
         at > problems->list.items && at[-1].at.line > problem.at.line; at--) {
        at[0] = at[-1];
        at[-1] = problem;
    }
}

void problem_add(Problems *problems, Severity severity, const char *path, const char *hint, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *message = str_vformat(problems->arena, format, args);
    va_end(args);
    /* A cause that ends the sentence may bring its own full stop. */
    if (str_matches(message, "[^.]\\.\\.$"))
        message[strlen(message) - 1] = 0;
    add(problems, (Problem){severity, path, message, hint, locate(problems, path)});
}

void problem_add_at(Problems *problems, Position at, const char *path, const char *hint, const char *message)
{
    add(problems, (Problem){SEVERITY_ERROR, path, message, hint, at});
}

bool problems_at(const Problems *problems, const char *path)
{
    each(problem, problems->list)
        if (problem->severity == SEVERITY_ERROR && str_starts(problem->path, path) &&
            (!*path || strchr(".[", problem->path[strlen(path)])))
            return true;
    return false;
}

bool problems_block(const Problems *problems)
{
    return problems_at(problems, "");
}

json_t *problems_to_json(Arena *a, const Problems *problems)
{
    json_t *list = jpack(a, "[]");
    each(problem, problems->list)
        json_array_append(list, jpack(a, "{ss ss si si ss ss}", "severity",
                                      problem->severity == SEVERITY_ERROR ? "error" : "warning", "path", problem->path,
                                      "line", problem->at.line, "column", problem->at.column, "message",
                                      problem->message, "hint", problem->hint));
    return list;
}
