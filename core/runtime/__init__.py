"""How work gets done: content digests, the cache, stored state, threads and clusters."""
