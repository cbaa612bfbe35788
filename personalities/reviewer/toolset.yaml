tools: [read_file, list_dir, find, grep, run_shell, memory_read, memory_write]
write: false
