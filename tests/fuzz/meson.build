readers = {
    'any': [],
    'pprof': ['-DBINARY_READER=pprof_read'],
    'trace': ['-DTRACE_READER'],
    'cpu': ['-DBINARY_READER=legacy_cpu_read'],
    'heap': ['-DTEXT_READER=legacy_heap_read', '-DSIGNATURE="heap profile:"'],
    'jemalloc': ['-DTEXT_READER=legacy_jemalloc_read', '-DSIGNATURE="heap_v2/"'],
    'contention': ['-DTEXT_READER=legacy_contention_read', '-DSIGNATURE="--- mutex:"'],
    'thread': ['-DTEXT_READER=legacy_thread_read', '-DSIGNATURE="--- threadz"'],
    'count': ['-DTEXT_READER=legacy_count_read', '-DSIGNATURE="goroutine profile: total "'],
    'java': ['-DTEXT_READER=legacy_java_read', '-DSIGNATURE="--- heapz"'],
    'folded': ['-DTEXT_READER=folded_read', '-DSIGNATURE=""'],
    'perf': ['-DTEXT_READER=perf_script_read', '-DSIGNATURE=""'],
}

foreach name, arguments : readers
    executable(
        name,
        'reader_fuzz.c',
        c_args: arguments,
        link_args: '-fsanitize=fuzzer',
        dependencies: core,
    )
endforeach
