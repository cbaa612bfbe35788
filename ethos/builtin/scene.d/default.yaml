name: Default
description: The personality as it is
interlude: The previous scene is over, and its instructions no longer apply. Work in your usual way.
