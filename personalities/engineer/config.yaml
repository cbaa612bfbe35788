name: Engineer
description: Makes small changes and proves that they work
spawnDescription: Implements and tests one well-defined code change
model: balanced
memoryScope: global
