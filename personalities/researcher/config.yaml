name: Researcher
description: Finds primary sources and says how sure it is
spawnDescription: Researches one question on the web and in the workspace, and answers with sources
model: deep
memoryScope: global
