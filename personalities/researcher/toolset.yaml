tools: [web_search, web_fetch, read_file, list_dir, find, grep, memory_read, memory_write, recall, question]
