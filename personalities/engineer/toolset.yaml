tools: all
spawn: [reviewer, explore_workspace, run_tests, edit_files]
