#include "slipway/base.h"

#include <curl/curl.h>
#include <malloc.h>
#include <signal.h>

/* One malloc per allocation, so that AddressSanitizer still sees every overrun. */
typedef struct Block {
    struct Block *next;
    void (*release)(void *);
    void *object;
    size_t size;
    max_align_t data[];
} Block;

struct Arena {
    _Atomic(Block *) newest;
};

static void *allocate(size_t size)
{
    void *memory = calloc(1, size);
    if (!memory)
        abort();
    return memory;
}

static void wipe_and_free(void *memory)
{
    if (memory)
        explicit_bzero(memory, malloc_usable_size(memory));
    free(memory);
}

void base_init(void)
{
    /* Secrets pass through JSON values. */
    json_set_alloc_funcs(allocate, wipe_and_free);
    signal(SIGPIPE, SIG_IGN);
    /* By default each thread gets a heap of its own, and each keeps what it once needed. */
    mallopt(M_ARENA_MAX, 4);
    /* Left to adapt, this rises to Argon2's 19 MiB after one sign-in, and each heap then keeps that much. */
    mallopt(M_MMAP_THRESHOLD, 256 * KIB);
    /* Small blocks that are kept apart are merged again at each large allocation, which costs more than it saves. */
    mallopt(M_MXFAST, 0);
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        abort();
}

void base_rest(void)
{
    patterns_forget();
    malloc_trim(0);
}

Arena *arena_new(void)
{
    return allocate(sizeof(Arena));
}

/* The block is whole before another thread can see it. */
static Block *add_block(Arena *a, size_t size, void (*release)(void *), void *object)
{
    Block *block = allocate(sizeof(Block) + size), *newest = a->newest;
    *block = (Block){.release = release, .object = object, .size = size};
    do
        block->next = newest;
    while (!atomic_compare_exchange_weak(&a->newest, &newest, block));
    return block;
}

void *arena_alloc(Arena *a, size_t size)
{
    return add_block(a, size, NULL, NULL)->data;
}

void arena_defer(Arena *a, void (*release)(void *), void *object)
{
    add_block(a, 0, release, object);
}

void *arena_grow(Arena *a, void *items, size_t count, size_t *capacity, size_t item_size)
{
    if (count < *capacity)
        return items;
    *capacity = count < 4 ? 8 : count * 2;
    void *larger = arena_alloc(a, *capacity * item_size);
    if (count)
        memcpy(larger, items, count * item_size);
    return larger;
}

void arena_free(Arena *a)
{
    if (!a)
        return;
    /* Deferred calls first: they may still read memory that was allocated after them. */
    for (Block *block = a->newest; block; block = block->next)
        if (block->release)
            block->release(block->object);
    for (Block *block = a->newest, *next; block; block = next) {
        next = block->next;
        explicit_bzero(block->data, block->size);
        free(block);
    }
    free(a);
}

void arena_release(Arena **a)
{
    arena_free(*a);
    *a = NULL;
}

const Secret *secret_new(Arena *a, const char *text)
{
    return (const Secret *)str_copy(a, text);
}

const char *secret_reveal(const Secret *secret)
{
    return (const char *)secret;
}
