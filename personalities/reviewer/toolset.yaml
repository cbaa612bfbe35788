tools: [read_file, list_dir, find, grep, run_shell, process, memory_read, memory_write, recall]
write: false
