/* Memory straight from the system. */
#include "system.h"

#ifdef _WIN32

#include <windows.h>

void *tw__pages_new(size_t size)
{
    return VirtualAlloc(NULL, size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
}

void tw__pages_free(void *pages, size_t size)
{
    (void)size;
    if (pages != NULL)
        VirtualFree(pages, 0, MEM_RELEASE);
}

static size_t system_page_size(void)
{
    SYSTEM_INFO system;

    GetSystemInfo(&system);
    return system.dwPageSize;
}

/* Unlocking pages that are not locked takes them out of the working set. */
static void discard_whole_pages(void *start, size_t size)
{
    VirtualAlloc(start, size, MEM_RESET, PAGE_READWRITE);
    VirtualUnlock(start, size);
}

#else

#include <sys/mman.h>
#include <unistd.h>

/*
 * LeakSanitizer looks for pointers only in memory that it knows of, so it would report the data of
 * pending timers as lost. These are NULL unless the program has that sanitizer.
 */
typedef void region_fn(const void *start, size_t size);

/* NOLINTBEGIN(bugprone-reserved-identifier): the sanitizer's names */
#ifdef __ELF__
__attribute__((weak)) region_fn __lsan_register_root_region, __lsan_unregister_root_region;
#else
static region_fn *const __lsan_register_root_region, *const __lsan_unregister_root_region;
#endif
/* NOLINTEND(bugprone-reserved-identifier) */

void *tw__pages_new(size_t size)
{
    void *const pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);

    if (pages == MAP_FAILED)
        return NULL;

#ifdef MADV_NOHUGEPAGE
    /* Where huge pages are always on, the kernel would fill in all that we left or gave back. */
    madvise(pages, size, MADV_NOHUGEPAGE);
#endif
    if (__lsan_register_root_region != NULL)
        __lsan_register_root_region(pages, size);
    return pages;
}

void tw__pages_free(void *pages, size_t size)
{
    if (pages == NULL)
        return;
    if (__lsan_unregister_root_region != NULL)
        __lsan_unregister_root_region(pages, size);
    munmap(pages, size);
}

static size_t system_page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

/* Outside Linux, MADV_DONTNEED only lowers the pages' priority, so they are mapped afresh. */
static void discard_whole_pages(void *start, size_t size)
{
#ifdef __linux__
    madvise(start, size, MADV_DONTNEED);
#else
    (void)mmap(start, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON | MAP_FIXED, -1, 0);
#endif
}

#endif

void tw__pages_discard(void *start, size_t size)
{
    const size_t page = system_page_size();
    const size_t before_first = -(uintptr_t)start % page;

    if (size >= before_first + page)
        discard_whole_pages((char *)start + before_first, (size - before_first) / page * page);
}
