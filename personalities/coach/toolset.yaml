tools: [web_search, web_fetch, memory_read, memory_write, recall, question]
