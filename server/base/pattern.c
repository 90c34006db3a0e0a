/* Regular expressions. All patterns are Slipway's own, so there are few, and each is compiled once. */
#include "slipway/base.h"

#include <pthread.h>
#include <regex.h>

enum { BUCKETS = 256, USES = 2000 };

typedef struct Pattern {
    struct Pattern *next;
    pthread_mutex_t lock;
    regex_t compiled;
    int uses_left;
    char text[];
} Pattern;

static Pattern *patterns[BUCKETS];
static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;

static Pattern *pattern_for(const char *text)
{
    size_t hash = 0, size = 0;
    for (; text[size]; size++)
        hash = hash * 31 + (unsigned char)text[size];
    pthread_mutex_lock(&table_lock);
    Pattern **place = &patterns[hash % BUCKETS];
    while (*place && !str_eq((*place)->text, text))
        place = &(*place)->next;
    if (!*place) {
        if (!(*place = calloc(1, sizeof(Pattern) + size + 1)))
            abort();
        pthread_mutex_init(&(*place)->lock, NULL);
        memcpy((*place)->text, text, size + 1);
    }
    Pattern *found = *place;
    pthread_mutex_unlock(&table_lock);
    return found;
}

bool str_matches(const char *text, const char *extended_regex)
{
    if (!text)
        return false;
    Pattern *pattern = pattern_for(extended_regex);
    pthread_mutex_lock(&pattern->lock);
    if (!pattern->uses_left && regcomp(&pattern->compiled, extended_regex, REG_EXTENDED | REG_NOSUB) != 0)
        abort();
    pattern->uses_left = pattern->uses_left ? pattern->uses_left : USES;
    bool matches = regexec(&pattern->compiled, text, 0, NULL, 0) == 0;
    /* glibc keeps every state that it has been through, so a pattern that lived on would only grow. */
    if (!--pattern->uses_left)
        regfree(&pattern->compiled);
    pthread_mutex_unlock(&pattern->lock);
    return matches;
}

void patterns_forget(void)
{
    pthread_mutex_lock(&table_lock);
    for (size_t i = 0; i < BUCKETS; i++) {
        for (Pattern *pattern = patterns[i]; pattern; pattern = pattern->next) {
            pthread_mutex_lock(&pattern->lock);
            if (pattern->uses_left)
                regfree(&pattern->compiled);
            pattern->uses_left = 0;
            pthread_mutex_unlock(&pattern->lock);
        }
    }
    pthread_mutex_unlock(&table_lock);
}
