# The two libraries, for a Meson project that has this folder as subprojects/tickwheel. It asks for
# them as dependency('tickwheel') and dependency('tickwheel-uv'). The program, the tests and the
# manual are built by CMake.
project('tickwheel', 'c', version: '0.4.0', license: 'MIT', meson_version: '>= 0.60',
  default_options: ['c_std=c11'])

cc = meson.get_compiler('c')
headers = include_directories('include')
elf = host_machine.system() not in ['windows', 'cygwin', 'darwin']
shared = get_option('default_library') != 'static'

c_args = []
if shared
  c_args += ['-DTW_BUILDING_SHARED']
endif
if get_option('portable')
  c_args += ['-DTW_PORTABLE']
endif
if cc.get_id() == 'msvc'
  c_args += ['/experimental:c11atomics'] # for <stdatomic.h>
endif

# Calls inside a library are direct, and may be inlined, rather than going through the PLT.
link_args = []
if elf
  c_args += cc.get_supported_arguments('-fno-semantic-interposition')
  link_args += cc.get_supported_link_arguments('-Wl,-Bsymbolic-functions')
endif

common = {
  'include_directories': headers,
  'c_args': c_args,
  'gnu_symbol_visibility': shared ? 'hidden' : '',
  'version': meson.project_version(),
  'soversion': '1',
  'install': shared,
}
version_script = '-Wl,--version-script=' + meson.current_source_dir() / 'src/@0@.map'

# Some 32-bit processors have no 64-bit atomic instructions, so the compiler calls libatomic.
needs = [dependency('threads')]
if not cc.links(files('cmake/atomics.c'), args: c_args, name: '64-bit atomics')
  needs += cc.find_library('atomic')
endif

libtickwheel = library('tickwheel', 'src/tickwheel.c', kwargs: common, dependencies: needs,
  link_args: link_args + (elf ? [version_script.format('tickwheel')] : []))
tickwheel_dep = declare_dependency(link_with: libtickwheel, include_directories: headers,
  dependencies: needs)
meson.override_dependency('tickwheel', tickwheel_dep)

# This is the parent project's libuv, if the parent has named one.
libuv = dependency('libuv', version: '>= 1.44', required: get_option('uv'))
if not libuv.found()
  message('Building only libtickwheel: the adapter and worker threads need libuv 1.44 or later.')
  subdir_done()
endif
uv_needs = [tickwheel_dep, libuv]

# A host such as Node.js unloads an addon before the loop has called our close callbacks, so
# whichever shared object holds this code must stay loaded.
stay_loaded = elf ? ['-Wl,-z,nodelete'] : []

libtickwheel_uv = library('tickwheel-uv', 'src/tickwheel-uv.c', kwargs: common,
  dependencies: uv_needs,
  link_args: link_args + stay_loaded + (elf ? [version_script.format('tickwheel-uv')] : []))
tickwheel_uv_dep = declare_dependency(link_with: libtickwheel_uv, dependencies: uv_needs,
  link_args: shared ? [] : stay_loaded)
meson.override_dependency('tickwheel-uv', tickwheel_uv_dep)
