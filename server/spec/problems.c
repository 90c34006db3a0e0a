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

void problem_report_at(Problems *problems, Problem problem)
{
    Arena *a = problems->arena;
    if (problems->list.count >= MAX_PROBLEMS && (problem.severity == SEVERITY_WARNING || problems_block(problems)))
        return;
    /* A repeat, which each of a thousand nodes may raise, takes no memory. */
    AUTO_ARENA scratch = arena_new();
    const char *path = str_printable(scratch, problem.path), *message = str_printable(scratch, problem.message);
    each(known, problems->list)
        if (str_eq(known->path, path) && str_eq(known->message, message))
            return;
    problem.path = str_copy(a, path);
    problem.message = str_copy(a, message);
    problem.hint = str_printable(a, str_or(problem.hint, ""));
    push(a, problems->list, problem);
    for (Problem *at = &problems->list.items[problems->list.count - 1];
         at > problems->list.items && at[-1].at.line > problem.at.line; at--) {
        at[0] = at[-1];
        at[-1] = problem;
    }
}

void problem_add(Problems *problems, Severity severity, const char *path, const char *hint, const char *format, ...)
{
    AUTO_ARENA scratch = arena_new();
    va_list args;
    va_start(args, format);
    char *message = str_vformat(scratch, format, args);
    va_end(args);
    /* A cause that ends the sentence may bring its own full stop. */
    if (str_matches(message, "[^.]\\.\\.$"))
        message[strlen(message) - 1] = 0;
    problem_report_at(problems, (Problem){severity, path, message, hint, locate(problems, path)});
}

void problem_add_at(Problems *problems, Position at, const char *path, const char *hint, const char *message)
{
    problem_report_at(problems, (Problem){SEVERITY_ERROR, path, message, hint, at});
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

static const char *severity_name(unsigned severity)
{
    static const char *const names[] = {[SEVERITY_WARNING] = "warning", [SEVERITY_ERROR] = "error"};
    return severity < COUNT(names) ? names[severity] : NULL;
}

static const Codec severity_codec = ENUM_CODEC(severity_name);

/* clang-format off */
static const Codec problem_codec = STRUCT_CODEC(Problem,
    MEMBER_AS(Problem, severity, "severity", &severity_codec, .required = true),
    MEMBER(Problem, path, "path", .always = true),
    MEMBER(Problem, at.line, "line", .always = true),
    MEMBER(Problem, at.column, "column", .always = true),
    MEMBER(Problem, message, "message", .required = true),
    MEMBER(Problem, hint, "hint", .always = true));
/* clang-format on */

const Codec problem_list_codec = LIST_CODEC(&problem_codec);

json_t *problems_to_json(Arena *a, const Problems *problems)
{
    return encode(a, &problem_list_codec, &problems->list);
}
