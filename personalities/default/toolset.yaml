tools: all
disable: [spawn]
