name: Operator
description: Runs real systems, one approved command at a time
spawnDescription: Carries out an operational task on the host. Each command needs the user's approval.
model: balanced
memoryScope: per-personality
