data = get_option('datadir')
documents = data / 'doc' / 'trueprof'

custom_target(
    input: 'manual.sh',
    output: 'trueprof.1',
    command: ['sh', '@INPUT@', program],
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man1',
)
install_data('trueprof.bash', rename: 'trueprof', install_dir: data / 'bash-completion' / 'completions')
# Debian's zsh looks in site-functions only under /usr/local.
install_data(
    '_trueprof',
    install_dir: data / 'zsh' / (get_option('prefix') == '/usr' ? 'vendor-completions' : 'site-functions'),
)
install_data('trueprof-push@.service', install_dir: documents / 'packaging')
install_data('../README.md', '../LICENSE', '../NOTICES.md', install_dir: documents)
install_subdir('../docs', exclude_files: ['screenshot.py'], install_dir: documents)
