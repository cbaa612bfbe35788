tools: [read_file, list_dir, find, grep, write_file, edit_file, run_shell, process, memory_read, memory_write, recall]
# Commands run on the host, so that ssh and kubectl work. Each one asks.
sandbox: false
