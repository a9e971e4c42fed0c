project(
    'trueprof',
    'c',
    version: '0.1.0',
    license: 'MIT',
    meson_version: '>=1.0',
    default_options: ['c_std=gnu17', 'buildtype=debugoptimized', 'warning_level=2'],
)

if host_machine.system() != 'linux' or host_machine.cpu_family() != 'x86_64'
    error('trueprof needs Linux on x86-64')
endif

cc = meson.get_compiler('c')
add_project_arguments(
    '-D_GNU_SOURCE',
    '-Wshadow',
    '-Wformat=2',
    '-Wmissing-prototypes',
    '-Wstrict-prototypes',
    '-Wvla',
    language: 'c',
)
includes = include_directories('src', 'include')

# Where the preloaded libraries are installed, relative to the program, so a prefix can be moved.
client_folder = '..' / 'lib' / 'trueprof'

subdir('src')

program = executable(
    'trueprof',
    cli_sources,
    dependencies: core,
    c_args: [
        '-DTRUEPROF_VERSION="@0@"'.format(meson.project_version()),
        '-DTRUEPROF_CLIENT_FOLDER="@0@"'.format(client_folder),
    ],
    install: true,
)

# These run inside other programs: libc alone, no sanitizer, and every symbol bound at load, so
# that no hook ever enters the loader's resolver.
client_options = {
    'include_directories': includes,
    'gnu_symbol_visibility': 'hidden',
    'override_options': ['b_sanitize=none', 'optimization=2'],
}
client_flags = ['-fno-builtin', '-fno-plt', '-mprfchw', '-fasynchronous-unwind-tables', '-U_FORTIFY_SOURCE']
foreach name, sources : client_libraries
    shared_library(
        name,
        sources,
        kwargs: client_options,
        c_args: client_flags + ['-DATTACH_GATE=@0@_gate'.format(name.underscorify())],
        link_args: ['-Wl,-z,now', '-Wl,-z,nodelete', '-Wl,--build-id'],
        install: true,
        install_dir: get_option('bindir') / client_folder,
    )
endforeach

# Named heaps: idle functions for a dynamic program, and a whole client for a static one, in which
# none of our own names may be left for the program's to clash with.
shared_library(
    'trueprof-heap',
    'src/api/heap_idle.c',
    kwargs: client_options,
    link_args: ['-Wl,-z,nodelete'],
    version: meson.project_version(),
    install: true,
)
custom_target(
    input: static_library('linked-in', linked_in_sources, kwargs: client_options, c_args: client_flags, pic: true),
    output: 'libtrueprof-heap.a',
    command: [
        'sh',
        '-c',
        'ld -r --whole-archive "$0" -o "$1.o" && objcopy --localize-hidden "$1.o" && rm -f "$1" && ar rcs "$1" "$1.o"',
        '@INPUT@',
        '@OUTPUT@',
    ],
    install: true,
    install_dir: get_option('libdir'),
)
import('pkgconfig').generate(
    name: 'trueprof-heap',
    description: 'Shows the blocks of custom allocators to trueprof',
    libraries: ['-L${libdir}', '-ltrueprof-heap'],
)

builder_library = shared_library(
    'trueprof-profile',
    builder_sources,
    include_directories: includes,
    dependencies: [dependency('libdeflate'), dependency('zlib'), cc.find_library('m')],
    gnu_symbol_visibility: 'hidden',
    c_args: ['-ffunction-sections'],
    link_args: ['-Wl,--gc-sections'],
    version: meson.project_version(),
    install: true,
)
import('pkgconfig').generate(
    name: 'trueprof-profile',
    description: 'Builds pprof files from the samples of a language runtime',
    libraries: ['-L${libdir}', '-ltrueprof-profile'],
)
install_subdir('include/trueprof', install_dir: get_option('includedir'))

subdir('packaging')

if get_option('tests')
    subdir('tests')
    subdir('bench')
endif
