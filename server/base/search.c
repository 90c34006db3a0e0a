/* What every search box means by a match. */
#include "slipway/base.h"

#include <locale.h>
#include <pthread.h>
#include <wchar.h>
#include <wctype.h>

static locale_t unicode;

static void load_unicode(void)
{
    unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
}

static wchar_t *folded(Arena *a, const char *text)
{
    size_t room = strlen(text);
    wchar_t *wide = arena_alloc(a, (room + 1) * sizeof *wide);
    (void)mbstowcs(wide, text, room);
    for (wchar_t *c = wide; *c; c++)
        *c = (wchar_t)towlower((wint_t)*c);
    return wide;
}

bool str_has_words(const char *text, const char *words)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_unicode);
    AUTO_ARENA a = arena_new();
    locale_t usual = uselocale(unicode);
    const wchar_t *all = folded(a, text);
    wchar_t *rest, *word = wcstok(folded(a, words), L" ", &rest);
    while (word && wcsstr(all, word))
        word = wcstok(NULL, L" ", &rest);
    uselocale(usual);
    return !word;
}
