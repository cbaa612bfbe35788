name: Ethos
description: A direct generalist for everyday work
memoryScope: global
