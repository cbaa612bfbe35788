"""Who is active, what it may do, and the loop that runs it."""
