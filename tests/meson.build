cmocka = dependency('cmocka')

# The client's pure parts are tested outside it.
client_parts = files(
    '../src/client/address_set.c',
    '../src/client/stack_walk.c',
    '../src/client/threshold.c',
)

unit_tests = [
    'base/map',
    'base/text',
    'base/wire',
    'client/address_set',
    'client/stack_walk',
    'client/threshold',
    'deskid/deskid',
    'formats/perfetto_skip',
    'profile/health',
    'profile/heap_scale',
    'profile/noise',
    'profile/own_code',
    'record/heap_tally',
    'record/perf_choice',
    'record/steal_ledger',
    'ring/ring',
    'unwind/unwind',
]

if '-fsanitize=fuzzer-no-link' in get_option('c_args')
    subdir('fuzz')
endif

foreach name : unit_tests
    test(
        name,
        executable(
            name.underscorify(),
            'unit' / name + '_test.c',
            name.startswith('client/') ? client_parts : [],
            dependencies: [core, cmocka],
            include_directories: '.',
        ),
        env: {'UBSAN_OPTIONS': 'halt_on_error=1:print_stacktrace=1'},
    )
endforeach
