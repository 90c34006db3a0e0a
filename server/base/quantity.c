#include "slipway/base.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <time.h>

bool size_parse(const char *text, int64_t *bytes)
{
    if (!str_matches(text, "^[0-9]{1,13}(\\.[0-9]{1,2})? *[KMGTkmgt]([iI]?[Bb]?)$"))
        return false;
    char *unit;
    double number = strtod(text, &unit);
    unit += strspn(unit, " ");
    static const char units[] = "KMGT";
    number *= (double)(KIB << (10 * (strchr(units, toupper((unsigned char)*unit)) - units)));
    if (number > (double)(GIB * MIB))
        return false;
    /* Up to what can be written without a fraction, and that Proxmox can give. */
    int64_t grain = toupper((unsigned char)*unit) == 'K' ? KIB : MIB;
    *bytes = ((int64_t)number + grain - 1) / grain * grain;
    return true;
}

char *size_format(Arena *a, int64_t bytes)
{
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB"};
    int64_t number = bytes / KIB;
    size_t unit = 0;
    for (; number && number % KIB == 0 && unit + 1 < COUNT(units); unit++)
        number /= KIB;
    return str_format(a, "%" PRId64 "%s", number, units[unit]);
}

char *size_approximate(Arena *a, int64_t bytes)
{
    if (bytes < 0)
        bytes = 0;
    if (bytes && bytes < GIB)
        return str_format(a, "%.1fMiB", (double)bytes / (double)MIB);
    if (bytes >= KIB * GIB)
        return str_format(a, "%.1fTiB", (double)bytes / (double)(KIB * GIB));
    return str_format(a, bytes % GIB ? "%.1fGiB" : "%.0fGiB", (double)bytes / (double)GIB);
}

bool duration_parse(const char *text, int64_t *milliseconds)
{
    if (!str_matches(text, "^([0-9]{1,6} *[smhd] *){1,4}$"))
        return false;
    *milliseconds = 0;
    while (*text) {
        char *unit;
        int64_t number = strtoll(text, &unit, 10);
        unit += strspn(unit, " ");
        *milliseconds += number * (*unit == 's' ? SECOND : *unit == 'm' ? MINUTE : *unit == 'h' ? HOUR : DAY);
        text = unit + 1 + strspn(unit + 1, " ");
    }
    return true;
}

char *duration_format(Arena *a, int64_t milliseconds)
{
    long long hours = milliseconds / HOUR, minutes = milliseconds / MINUTE % 60, seconds = milliseconds / SECOND % 60;
    return str_format(a, "%s%s%s", hours ? str_format(a, "%lldh", hours) : "",
                      minutes ? str_format(a, "%lldm", minutes) : "",
                      seconds || (!hours && !minutes) ? str_format(a, "%llds", seconds) : "");
}

bool version_parse(const char *text, Version *version)
{
    if (!str_matches(text, "^v?[0-9]{1,4}\\.[0-9]{1,4}\\.[0-9]{1,4}$"))
        return false;
    char *end;
    version->major = (int)strtol(text + (*text == 'v'), &end, 10);
    version->minor = (int)strtol(end + 1, &end, 10);
    version->patch = (int)strtol(end + 1, &end, 10);
    return true;
}

static int64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND + now.tv_nsec / 1000000;
}

int64_t time_now(void)
{
    return read_clock(CLOCK_REALTIME);
}

int64_t time_steady(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

char *time_format(Arena *a, int64_t milliseconds)
{
    time_t seconds = milliseconds / SECOND;
    struct tm parts;
    gmtime_r(&seconds, &parts);
    char *text = arena_alloc(a, 32);
    strftime(text, 32, "%Y-%m-%dT%H:%M:%SZ", &parts);
    return text;
}

void time_sleep(int64_t milliseconds)
{
    struct timespec left = {milliseconds / SECOND, milliseconds % SECOND * 1000000};
    while (nanosleep(&left, &left) < 0 && errno == EINTR)
        continue;
}

int version_compare(const char *left, const char *right)
{
    Version first = {-1, 0, 0}, second = first;
    version_parse(left, &first);
    version_parse(right, &second);
    return first.major != second.major   ? first.major - second.major
           : first.minor != second.minor ? first.minor - second.minor
                                         : first.patch - second.patch;
}

int version_minor(const char *text)
{
    Version version;
    return version_parse(text, &version) ? version.minor : -1;
}

bool time_parse(const char *text, int64_t *milliseconds)
{
    if (!str_matches(text, "^[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:[0-9]{2}(:[0-9]{2})?(Z|[+-][0-9]{2}:[0-9]{2})?$"))
        return false;
    struct tm parts = {.tm_isdst = -1};
    const char *rest = strptime(text, "%Y-%m-%d", &parts);
    rest = rest ? strptime(rest + 1, rest[6] == ':' ? "%H:%M:%S" : "%H:%M", &parts) : NULL;
    bool zoned = rest && *rest;
    if (!rest || (zoned && !strptime(rest, "%z", &parts)))
        return false;
    int day = parts.tm_mday;
    long offset = parts.tm_gmtoff;
    *milliseconds = (zoned ? timegm(&parts) - offset : mktime(&parts)) * SECOND;
    /* The 31st of a short month would have become another day. */
    return parts.tm_mday == day;
}
