/*
 * TW_API marks each function that a shared library exports.
 *
 * Only the build of a shared library defines TW_BUILDING_SHARED. Its users define nothing, since a
 * call needs no import mark, even into a DLL, and nor do static builds and copies of the sources.
 */
#ifndef TICKWHEEL_EXPORT_H
#define TICKWHEEL_EXPORT_H

#if defined(TW_BUILDING_SHARED) && (defined(_WIN32) || defined(__CYGWIN__))
#define TW_API __declspec(dllexport)
#elif defined(TW_BUILDING_SHARED) && defined(__GNUC__)
#define TW_API __attribute__((visibility("default")))
#else
#define TW_API
#endif

#endif
